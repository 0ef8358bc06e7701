#include "storage/log/scan.h"

#include "storage/log/segment_reader.h"

#define SCAN_READ_AHEAD MIB

struct scan scan_into(struct summary *summary)
{
    return (struct scan){summary, .last_offset = -1, .sound_end = INT64_MAX};
}

/* Replay has just written these batches, so there is no need to read them back. */
static void note_journaled(const struct log_recovery *recovery, struct summary *summary,
                           const struct journaled_run *run)
{
    const int64_t wall_ms = loop_wall_ms(recovery->loop);
    EACH (part, run->parts) {
        struct bytes rest = *part;
        for (struct batch batch; batch_take(&rest, &batch) == BATCH_OK;) {
            if (batch.header.base_offset != summary->end_offset) {
                return;
            }
            summary_note(summary, &batch, wall_ms, recovery->index_interval_bytes);
        }
    }
}

/* Where the epoch falls, the wrong one is this batch's, or that of a lone batch before it. */
static bool keeps_order(struct scan *scan, const struct batch_header *batch)
{
    const struct epochs *epochs = &scan->summary->epochs;
    if (epochs->count > 0 && batch->leader_epoch < epochs_last(epochs)) {
        const bool was_lone = ARRAY_LAST(*epochs).offset == scan->last_offset;
        scan->sound_end = was_lone ? scan->last_offset : batch->base_offset;
    }
    scan->last_offset = batch->base_offset;
    return batch->base_offset < scan->sound_end;
}

static bool note_stored(const struct log_recovery *recovery, struct scan *scan, int64_t limit,
                        struct error *err)
{
    struct summary *summary = scan->summary;
    const struct segment *active = summary_active(summary);
    const struct index_entry from = {summary->end_offset, active->size, active->max_timestamp_ms};
    const int64_t wall_ms = loop_wall_ms(recovery->loop);
    struct segment_reader reader;
    enum scan_status status = SCAN_FAILED;
    if (segment_reader_init(&reader, log_recovery_segment(recovery, active->base_offset), from,
                            limit, SCAN_READ_AHEAD, err)) {
        struct batch batch;
        while ((status = segment_reader_next(&reader, &batch, err)) == SCAN_BATCH &&
               keeps_order(scan, &batch.header)) {
            summary_note(summary, &batch, wall_ms, recovery->index_interval_bytes);
            if (scan->files_aborts && summary->aborts.unfiled.count > ABORTS_PER_FILE) {
                scan->files_aborts = summary_file_aborts(summary, recovery->root, recovery->folder);
            }
        }
    }
    segment_reader_deinit(&reader);
    return status != SCAN_FAILED;
}

bool scan_active(const struct log_recovery *recovery, struct scan *scan, int64_t limit,
                 struct error *err)
{
    struct summary *summary = scan->summary;
    struct segment *active = summary_active(summary);
    EACH (run, recovery->history->runs) {
        if (run->base_offset == active->base_offset && run->position == active->size &&
            run->position + run->size <= limit) {
            note_journaled(recovery, summary, run);
        }
    }
    if (active->size < limit && !note_stored(recovery, scan, limit, err)) {
        return false;
    }
    const struct segment_name name = log_recovery_segment(recovery, active->base_offset);
    struct index_entries *unfiled = &summary->unfiled;
    const bool ok = (active->index_count > 0 ||
                     folder_erase(name.root, segment_path(name, INDEX_SUFFIX).text, false, err)) &&
                    (unfiled->count == 0 ||
                     index_append(name, active->index_count, unfiled->items, unfiled->count, err));
    active->index_count += (int64_t)unfiled->count;
    ARRAY_DEINIT(*unfiled);
    return ok;
}
