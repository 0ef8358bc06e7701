#include "storage/log/endings.h"

static size_t count_below(const struct endings *endings, int64_t offset)
{
    size_t low = 0;
    for (size_t high = endings->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (endings->items[middle].offset < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void settle_oldest(struct endings *endings, size_t count, int64_t high_watermark)
{
    /* A transaction that was not open at the first of them began after it. */
    const int64_t open_offset = MIN(endings->items[0].oldest_open_offset, endings->items[0].offset);
    endings->early_open_offset = high_watermark < endings->settled_end
                                     ? MIN(endings->early_open_offset, open_offset)
                                     : open_offset;
    endings->settled_end = endings->items[count - 1].offset + 1;
    ARRAY_REMOVE(*endings, 0, count);
}

void endings_settle(struct endings *endings, int64_t high_watermark)
{
    const size_t count = count_below(endings, high_watermark);
    if (count == 0) {
        return;
    }
    settle_oldest(endings, count, high_watermark);
    if (endings->count == 0) {
        memory_free(endings->items);
        endings->items = NULL;
        endings->capacity = 0;
    }
}

void endings_add(struct endings *endings, struct ending ending, int64_t high_watermark)
{
    ARRAY_PUSH(*endings, ending);
    endings_settle(endings, high_watermark);
    if (endings->count > ENDINGS_MAX) {
        settle_oldest(endings, ENDINGS_MAX / 2, high_watermark);
    }
}

/* A transaction that began after the first marker at or above the watermark lies above it too. */
int64_t endings_stable_offset(const struct endings *endings, const struct producers *producers,
                              int64_t high_watermark)
{
    if (high_watermark < endings->settled_end) {
        return MIN(high_watermark, endings->early_open_offset);
    }
    const size_t count = count_below(endings, high_watermark);
    return MIN(high_watermark, count < endings->count ? endings->items[count].oldest_open_offset
                                                      : producers_open_offset(producers));
}

void endings_cut(struct endings *endings, struct producers *producers, int64_t offset)
{
    for (; endings->count > 0 && ARRAY_LAST(*endings).offset >= offset; endings->count--) {
        const struct ending *last = &ARRAY_LAST(*endings);
        producers_undo_marker(producers, last->producer_id, last->ended, last->wall_ms);
    }
}

void endings_encode(const struct endings *endings, struct buffer *out)
{
    buffer_put_int64(out, endings->settled_end);
    buffer_put_int64(out, endings->early_open_offset);
    buffer_put_int32(out, (int32_t)endings->count);
    EACH (ending, *endings) {
        buffer_put_int64(out, ending->offset);
        buffer_put_int64(out, ending->producer_id);
        buffer_put_int64(out, ending->wall_ms);
        buffer_put_int64(out, ending->oldest_open_offset);
        producer_phase_encode(&ending->ended, out);
    }
}

void endings_decode(struct endings *endings, struct cursor *in)
{
    endings->settled_end = cursor_int64(in);
    endings->early_open_offset = cursor_int64(in);
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        struct ending ending = {.offset = cursor_int64(in)};
        ending.producer_id = cursor_int64(in);
        ending.wall_ms = cursor_int64(in);
        ending.oldest_open_offset = cursor_int64(in);
        ending.ended = producer_phase_decode(in);
        ARRAY_PUSH(*endings, ending);
    }
}
