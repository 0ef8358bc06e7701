#include "storage/log/rewrite.h"

#define SPOOL_SIZE (512 * KIB)

/* So that neither the appends' syncs nor a shutdown ever wait behind much of it. */
#define UNSYNCED_MAX ((int64_t)(16 * MIB))

/* After a failed sync the file is given up, so nothing is spoiled. Reads bypass the page cache. */
static bool spool_sync(struct spool *spool, struct error *err)
{
    if (!file_sync(spool->file, err)) {
        return false;
    }
    file_drop_cache(spool->file, 0, spool->position);
    spool->synced_position = spool->position;
    return true;
}

static bool spool_drain(struct spool *spool, size_t least_size, struct error *err)
{
    const struct bytes pending = buffer_bytes(&spool->pending);
    if (pending.size < least_size) {
        return true;
    }
    if (!file_write(spool->file, spool->position, &pending, 1, err)) {
        return false;
    }
    spool->position += (int64_t)pending.size;
    spool->pending.size = 0;
    return spool->position - spool->synced_position < UNSYNCED_MAX || spool_sync(spool, err);
}

static bool spool_finish(struct spool *spool, struct error *err)
{
    return spool_drain(spool, 1, err) && spool_sync(spool, err);
}

static bool spool_init(struct spool *spool, const struct swap *swap, struct segment_name name,
                       const char *suffix, struct error *err)
{
    spool->file = file_open(name.root, swap_path(swap, name.folder, suffix).text,
                            FILE_CREATE | FILE_EMPTY, err);
    return spool->file != NULL;
}

static void spool_deinit(struct spool *spool)
{
    file_close(&spool->file);
    buffer_deinit(&spool->pending);
}

bool rewrite_init(struct rewrite *rewrite, struct segment_name name, uint64_t tag,
                  int32_t index_interval_bytes, struct error *err)
{
    *rewrite = (struct rewrite){
        .swap = {.tag = tag, .segment = {.base_offset = name.base_offset, .max_timestamp_ms = -1}},
        .index_interval_bytes = index_interval_bytes,
    };
    return spool_init(&rewrite->batches, &rewrite->swap, name, SEGMENT_SUFFIX, err) &&
           spool_init(&rewrite->index, &rewrite->swap, name, INDEX_SUFFIX, err);
}

void rewrite_deinit(struct rewrite *rewrite)
{
    spool_deinit(&rewrite->batches);
    spool_deinit(&rewrite->index);
}

static void put(struct rewrite *rewrite, const struct batch *batch)
{
    struct swap *swap = &rewrite->swap;
    struct index_entry entry;
    if (segment_note(&swap->segment, &batch->header, rewrite->index_interval_bytes,
                     &rewrite->indexed_position, &entry)) {
        index_entry_put(&rewrite->index.pending, entry);
        swap->segment.index_count++;
    }
    buffer_put(&rewrite->batches.pending, batch->bytes);
    swap->end_offset = batch->header.end_offset;
    if (batch_is_thinned(&batch->header)) {
        swap->thinned_end = batch->header.end_offset;
    }
}

static bool has_gap(const struct rewrite *rewrite)
{
    return rewrite->gap.end_offset > rewrite->gap.base_offset;
}

static void close_gap(struct rewrite *rewrite)
{
    if (has_gap(rewrite)) {
        uint8_t data[BATCH_HEADER_SIZE];
        const struct batch empty = batch_make_empty(&rewrite->gap, data);
        put(rewrite, &empty);
        rewrite->gap = (struct batch_header){0};
    }
}

static bool widens_gap(const struct rewrite *rewrite, const struct batch_header *header)
{
    const struct batch_header *gap = &rewrite->gap;
    return has_gap(rewrite) && header->record_count == 0 && header->producer_id < 0 &&
           gap->producer_id < 0 && header->leader_epoch == gap->leader_epoch &&
           header->end_offset - gap->base_offset <= INT32_MAX;
}

bool rewrite_add(struct rewrite *rewrite, const struct batch *batch, struct error *err)
{
    if (widens_gap(rewrite, &batch->header)) {
        rewrite->gap.end_offset = batch->header.end_offset;
        return true;
    }
    close_gap(rewrite);
    if (batch->header.record_count == 0) {
        rewrite->gap = batch->header;
    } else {
        put(rewrite, batch);
    }
    return spool_drain(&rewrite->batches, SPOOL_SIZE, err) &&
           spool_drain(&rewrite->index, SPOOL_SIZE, err);
}

int64_t rewrite_size(const struct rewrite *rewrite)
{
    return rewrite->swap.segment.size + (has_gap(rewrite) ? (int64_t)BATCH_HEADER_SIZE : 0);
}

bool rewrite_finish(struct rewrite *rewrite, struct error *err)
{
    close_gap(rewrite);
    return spool_finish(&rewrite->batches, err) && spool_finish(&rewrite->index, err);
}
