#include "storage/log/rescan.h"

#include "storage/log/failure.h"
#include "storage/log/segment_reader.h"

#define READ_AHEAD MIB
#define STEP_SIZE (16 * MIB)

struct rescan *rescan_open(const struct summary *summary, int64_t to)
{
    struct rescan *rescan = NEW(struct rescan);
    summary_init(&rescan->summary, summary_start(summary));
    rescan->summary.high_watermark = MIN(summary->high_watermark, to);
    rescan->to = to;
    return rescan;
}

void rescan_close(struct rescan **rescan)
{
    if (*rescan != NULL) {
        summary_deinit(&(*rescan)->summary);
    }
    memory_free(*rescan);
    *rescan = NULL;
}

static bool note_batches(struct rescan *rescan, struct segment_reader *reader, int64_t wall_ms,
                         struct error *err)
{
    for (size_t size = 0; size < STEP_SIZE && rescan_reached(rescan) < rescan->to;) {
        struct batch batch;
        const enum scan_status status = segment_reader_next(reader, &batch, err);
        if (status != SCAN_BATCH) {
            return status == SCAN_END && (size > 0 || error_set(err, "a segment ends too soon"));
        }
        if (batch.header.end_offset > rescan_reached(rescan)) {
            summary_note_producer(&rescan->summary, &batch, wall_ms);
            rescan->summary.end_offset = batch.header.end_offset;
            size += batch.header.size;
        }
    }
    return true;
}

bool rescan_step(struct rescan *rescan, struct segment_name segment, int64_t size,
                 int64_t end_offset, int64_t wall_ms, struct error *err)
{
    struct index_match from;
    if (!index_find(segment, INDEX_KEY_AT(rescan_reached(rescan)), &from, err) &&
        !failure_means_loss(err)) {
        return false;
    }
    struct segment_reader reader;
    const bool is_open = segment_reader_init(&reader, segment, from.entry, size, READ_AHEAD, err);
    segment_reader_expect(&reader, end_offset, NULL);
    const bool ok = is_open && note_batches(rescan, &reader, wall_ms, err);
    segment_reader_deinit(&reader);
    summary_file_aborts(&rescan->summary, segment.root, segment.folder);
    return ok;
}
