#include "storage/log/summary.h"

#include "storage/log/plausibility.h"

bool segment_note(struct segment *segment, const struct batch_header *batch,
                  int32_t index_interval_bytes, int64_t *indexed_position,
                  struct index_entry *entry)
{
    *entry = (struct index_entry){batch->base_offset, segment->size, segment->max_timestamp_ms};
    segment->size += (int64_t)batch->size;
    segment->max_timestamp_ms = MAX(segment->max_timestamp_ms, batch->max_timestamp_ms);

    /* Compressing again can make a segment longer than an entry can say. */
    if (entry->position - *indexed_position <= index_interval_bytes ||
        entry->position > INT32_MAX) {
        return false;
    }
    *indexed_position = entry->position;
    return true;
}

void segment_encode(const struct segment *segment, struct buffer *out)
{
    buffer_put_int64(out, segment->base_offset);
    buffer_put_int64(out, segment->size);
    buffer_put_int64(out, segment->max_timestamp_ms);
    buffer_put_int64(out, segment->first_append_wall_ms);
    buffer_put_int64(out, segment->last_append_wall_ms);
    buffer_put_int64(out, segment->index_count);
}

struct segment segment_decode(struct cursor *in)
{
    struct segment segment = {.base_offset = cursor_int64(in)};
    segment.size = cursor_int64(in);
    segment.max_timestamp_ms = cursor_int64(in);
    segment.first_append_wall_ms = cursor_int64(in);
    segment.last_append_wall_ms = cursor_int64(in);
    segment.index_count = cursor_int64(in);
    return segment;
}

static void add_segment(struct summary *summary)
{
    ARRAY_PUSH(summary->segments,
               (struct segment){.base_offset = summary->end_offset, .max_timestamp_ms = -1});
    summary->indexed_position = 0;
}

void summary_init(struct summary *summary, int64_t offset)
{
    *summary = (struct summary){.end_offset = offset, .high_watermark = offset, .flaw_offset = -1};
    add_segment(summary);
}

void summary_deinit(struct summary *summary)
{
    ARRAY_DEINIT(summary->segments);
    ARRAY_DEINIT(summary->cleanliness.graves);
    ARRAY_DEINIT(summary->epochs);
    ARRAY_DEINIT(summary->unfiled);
    producers_deinit(&summary->producers);
    ARRAY_DEINIT(summary->endings);
    aborts_deinit(&summary->aborts);
}

struct segment *summary_segment_at(const struct summary *summary, int64_t offset)
{
    size_t low = 0;
    for (size_t high = summary->segments.count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (summary->segments.items[middle].base_offset <= offset) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return &summary->segments.items[low];
}

int64_t summary_segment_end(const struct summary *summary, const struct segment *segment)
{
    return segment == summary_active(summary) ? summary->end_offset : segment[1].base_offset;
}

static void note_marker(struct summary *summary, const struct marker *marker, int64_t offset,
                        int64_t wall_ms)
{
    struct ending ending = {.offset = offset,
                            .producer_id = marker->producer_id,
                            .wall_ms = wall_ms,
                            .oldest_open_offset = producers_open_offset(&summary->producers)};
    ending.ended = producers_note_marker(&summary->producers, marker, offset, wall_ms);
    endings_add(&summary->endings, ending, summary->high_watermark);
    if (!marker->is_commit && ending.ended.open_offset >= 0) {
        ARRAY_PUSH(
            summary->aborts.unfiled,
            (struct aborted_transaction){marker->producer_id, ending.ended.open_offset, offset});
    }
}

void summary_note_producer(struct summary *summary, const struct batch *batch, int64_t wall_ms)
{
    struct marker marker;
    if (!batch->header.is_control) {
        producers_note(&summary->producers, &batch->header, wall_ms);
    } else if (marker_read(batch, &marker)) {
        note_marker(summary, &marker, batch->header.base_offset, wall_ms);
    }
}

int64_t summary_stable_offset(const struct summary *summary)
{
    const int64_t high_watermark = MIN(summary->high_watermark, summary->end_offset);
    return MAX(endings_stable_offset(&summary->endings, &summary->producers, high_watermark),
               summary_start(summary));
}

bool summary_file_aborts(struct summary *summary, struct dir *root, const char *folder)
{
    return aborts_file_due(&summary->aborts, summary->endings.settled_end, root, folder);
}

void summary_trade_producers(struct summary *summary, struct summary *other)
{
    const struct summary was = *summary;
    summary->producers = other->producers;
    summary->endings = other->endings;
    summary->aborts = other->aborts;
    other->producers = was.producers;
    other->endings = was.endings;
    other->aborts = was.aborts;
}

void summary_note(struct summary *summary, const struct batch *batch, int64_t wall_ms,
                  int32_t index_interval_bytes)
{
    const struct batch_header *header = &batch->header;
    struct segment *active = summary_active(summary);
    if (active->size == 0) {
        active->first_append_wall_ms = wall_ms;
    }
    struct index_entry entry;
    if (segment_note(active, header, index_interval_bytes, &summary->indexed_position, &entry)) {
        ARRAY_PUSH(summary->unfiled, entry);
    }
    active->last_append_wall_ms = wall_ms;
    summary->size += (int64_t)header->size;
    summary->end_offset = header->end_offset;
    if (summary->end_offset >= summary->lost_end) {
        summary->lost_end = 0;
    }
    cleanliness_note(&summary->cleanliness, header);
    epochs_note(&summary->epochs, header);
    summary_note_producer(summary, batch, wall_ms);
}

void summary_roll(struct summary *summary)
{
    ASSERT(summary_active(summary)->size > 0);
    add_segment(summary);
}

void summary_cut(struct summary *summary, struct segment *segment, struct index_entry end,
                 int64_t index_count)
{
    ASSERT(summary->unfiled.count == 0);
    for (; summary_active(summary) != segment; summary->segments.count--) {
        summary->size -= summary_active(summary)->size;
    }
    summary->size -= segment->size - end.position;
    segment->size = end.position;
    segment->max_timestamp_ms = end.max_timestamp_ms;
    segment->index_count = index_count;
    summary->indexed_position = end.position;
    summary->end_offset = end.offset;
    summary->high_watermark = MIN(summary->high_watermark, end.offset);
    summary->distrusted_end = MIN(summary->distrusted_end, end.offset);
    if (summary->flaw_offset >= end.offset) {
        summary->distrusted_end = 0;
        summary->flaw_offset = -1;
    }
    cleanliness_cut(&summary->cleanliness, end.offset);
    epochs_cut(&summary->epochs, end.offset);
    endings_cut(&summary->endings, &summary->producers, end.offset);
    producers_cut(&summary->producers, end.offset);
    aborts_cut(&summary->aborts, end.offset);
}

void summary_drop_before(struct summary *summary, int64_t offset)
{
    const size_t count = (size_t)(summary_segment_at(summary, offset) - summary->segments.items);
    for (size_t i = 0; i < count; i++) {
        summary->size -= summary->segments.items[i].size;
    }
    ARRAY_REMOVE(summary->segments, 0, count);
    summary->high_watermark = MAX(summary->high_watermark, summary_start(summary));
    if (summary->flaw_offset < summary_start(summary)) {
        summary->flaw_offset =
            summary_start(summary) < summary->distrusted_end ? summary_start(summary) : -1;
    }
    cleanliness_drop_graves(&summary->cleanliness, summary_start(summary));
    epochs_drop_before(&summary->epochs, summary_start(summary));
    aborts_drop_before(&summary->aborts, summary_start(summary));
}

void summary_encode(const struct summary *summary, struct buffer *out)
{
    buffer_put_int64(out, summary->end_offset);
    buffer_put_int64(out, summary->high_watermark);
    buffer_put_int64(out, summary->lost_end);
    buffer_put_int64(out, summary->flaw_offset);
    buffer_put_int64(out, summary->distrusted_end);
    buffer_put_int64(out, summary->deleted_end);
    cleanliness_encode(&summary->cleanliness, out);
    buffer_put_int32(out, (int32_t)summary->segments.count);
    EACH (segment, summary->segments) {
        segment_encode(segment, out);
    }
    epochs_encode(&summary->epochs, out);
    producers_encode(&summary->producers, out);
    endings_encode(&summary->endings, out);
    aborts_encode(&summary->aborts, out);
}

bool summary_decode(struct summary *summary, struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    *summary = (struct summary){.end_offset = cursor_int64(&in)};
    summary->high_watermark = cursor_int64(&in);
    summary->lost_end = cursor_int64(&in);
    summary->flaw_offset = cursor_int64(&in);
    summary->distrusted_end = cursor_int64(&in);
    summary->deleted_end = cursor_int64(&in);
    cleanliness_decode(&summary->cleanliness, &in);
    for (int32_t left = cursor_int32(&in); left > 0 && !in.failed; left--) {
        ARRAY_PUSH(summary->segments, segment_decode(&in));
    }
    epochs_decode(&summary->epochs, &in);
    producers_decode(&summary->producers, &in);
    endings_decode(&summary->endings, &in);
    aborts_decode(&summary->aborts, &in);
    if (in.failed || !summary_is_plausible(summary)) {
        summary_deinit(summary);
        return false;
    }
    EACH (segment, summary->segments) {
        summary->size += segment->size;
    }
    return true;
}
