#include "storage/log/segment_reader.h"

#include <inttypes.h>

bool segment_reader_init(struct segment_reader *reader, struct segment_name segment,
                         struct index_entry from, int64_t limit, size_t read_ahead,
                         struct error *err)
{
    *reader = (struct segment_reader){
        .file =
            file_open(segment.root, segment_path(segment, SEGMENT_SUFFIX).text, FILE_DIRECT, err),
        .at = from,
        .limit = limit,
        .read_ahead = read_ahead,
    };
    return reader->file != NULL;
}

void segment_reader_deinit(struct segment_reader *reader)
{
    file_close(&reader->file);
    blob_release(&reader->window);
}

static struct bytes buffered(const struct segment_reader *reader)
{
    const size_t skipped = (size_t)(reader->at.position - reader->window_position);
    if (reader->window == NULL || skipped >= reader->window_size) {
        return BYTES("");
    }
    return bytes_at(reader->window->data + skipped, reader->window_size - skipped);
}

/* Moves the window on, with room for `size` bytes. Returns how many it has already, in blocks. */
static size_t slide(struct segment_reader *reader, int64_t position, size_t size)
{
    struct blob *old = reader->window;
    const size_t passed = (size_t)(position - reader->window_position);
    const size_t held = reader->window_size - reader->window_size % FILE_BLOCK_SIZE;
    const size_t kept = old != NULL && passed < held ? held - passed : 0;
    reader->window = old != NULL && old->size >= size && old->references == 1
                         ? blob_retain(old)
                         : blob_adopt(memory_aligned(FILE_BLOCK_SIZE, size), size);
    reader->window_position = position;
    if (kept > 0) {
        memmove(reader->window->data, old->data + passed, kept);
    }
    blob_release(&old);
    return kept;
}

/* Buffers the next `needed` bytes, unless they would pass the limit or the file's end. */
static bool fill(struct segment_reader *reader, size_t needed, struct error *err)
{
    const size_t left = (size_t)(reader->limit - reader->at.position);
    if (buffered(reader).size >= needed || needed > left) {
        return true;
    }
    const size_t skipped = (size_t)reader->at.position % FILE_BLOCK_SIZE;
    const size_t wanted = skipped + MIN(MAX(needed, reader->read_ahead), left);
    const size_t size = roundup(wanted, FILE_BLOCK_SIZE);
    const size_t kept = slide(reader, reader->at.position - (int64_t)skipped, size);
    size_t got = 0;
    const bool ok = file_read(reader->file, reader->window_position + (int64_t)kept,
                              reader->window->data + kept, size - kept, &got, err);
    reader->window_size = ok ? MIN(kept + got, wanted) : 0;
    return ok;
}

enum scan_status segment_reader_next(struct segment_reader *reader, struct batch *batch,
                                     struct error *err)
{
    struct index_entry *at = &reader->at;
    if (at->position >= reader->limit) {
        return SCAN_END;
    }
    if (!fill(reader, BATCH_HEADER_SIZE, err)) {
        return SCAN_FAILED;
    }
    const bool has_header = batch_parse_header(buffered(reader), &batch->header) == BATCH_OK &&
                            batch->header.base_offset == at->offset &&
                            (reader->epochs == NULL ||
                             batch->header.leader_epoch == epochs_at(reader->epochs, at->offset));
    if (has_header && !fill(reader, batch->header.size, err)) {
        return SCAN_FAILED;
    }
    struct bytes rest = buffered(reader);
    if (!has_header || batch_take(&rest, batch) != BATCH_OK || !batch_crc_holds(batch)) {
        error_set(err, "the batch at offset %" PRId64 ", position %" PRId64 ", is damaged",
                  at->offset, at->position);
        return SCAN_BAD;
    }
    at->offset = batch->header.end_offset;
    at->position += (int64_t)batch->header.size;
    at->max_timestamp_ms = MAX(at->max_timestamp_ms, batch->header.max_timestamp_ms);
    return SCAN_BATCH;
}

bool segment_reader_has_next(const struct segment_reader *reader)
{
    struct bytes rest = buffered(reader);
    struct batch batch;
    return batch_take(&rest, &batch) == BATCH_OK;
}
