#include "storage/log/cleanliness.h"

#define GRAVES_MAX 16

void cleanliness_note(struct cleanliness *cleanliness, const struct batch_header *batch)
{
    if (batch_is_thinned(batch)) {
        cleanliness->thinned_end = cleanliness->purged_end = batch->end_offset;
    }
}

/* The oldest is never put off, so it comes due however often the log is cleaned. */
static void join_closest(struct cleanliness *cleanliness)
{
    struct grave *graves = cleanliness->graves.items;
    size_t closest = 1;
    for (size_t i = 2; i + 1 < cleanliness->graves.count; i++) {
        if (graves[i + 1].wall_ms - graves[i - 1].wall_ms <
            graves[closest + 1].wall_ms - graves[closest - 1].wall_ms) {
            closest = i;
        }
    }
    graves[closest + 1].from = graves[closest].from;
    graves[closest + 1].wall_ms = MAX(graves[closest].wall_ms, graves[closest + 1].wall_ms);
    ARRAY_REMOVE(cleanliness->graves, closest, closest + 1);
}

void cleanliness_add_grave(struct cleanliness *cleanliness, struct grave grave)
{
    ARRAY_PUSH(cleanliness->graves, grave);
    if (cleanliness->graves.count > GRAVES_MAX) {
        join_closest(cleanliness);
    }
}

void cleanliness_drop_graves(struct cleanliness *cleanliness, int64_t offset)
{
    while (cleanliness->graves.count > 0 && cleanliness->graves.items[0].to <= offset) {
        ARRAY_REMOVE(cleanliness->graves, 0, 1);
    }
}

void cleanliness_cut(struct cleanliness *cleanliness, int64_t offset)
{
    cleanliness->clean_end = MIN(cleanliness->clean_end, offset);
    cleanliness->thinned_end = MIN(cleanliness->thinned_end, offset);
    cleanliness->purged_end = MIN(cleanliness->purged_end, offset);
    cleanliness->copied_clean_end = MIN(cleanliness->copied_clean_end, offset);
    while (cleanliness->graves.count > 0 && ARRAY_LAST(cleanliness->graves).from >= offset) {
        cleanliness->graves.count--;
    }
    EACH (grave, cleanliness->graves) {
        grave->to = MIN(grave->to, offset);
    }
}

void cleanliness_encode(const struct cleanliness *cleanliness, struct buffer *out)
{
    buffer_put_int64(out, cleanliness->clean_end);
    buffer_put_int64(out, cleanliness->thinned_end);
    buffer_put_int64(out, cleanliness->purged_end);
    buffer_put_int64(out, cleanliness->copied_clean_end);
    buffer_put_int32(out, (int32_t)cleanliness->graves.count);
    EACH (grave, cleanliness->graves) {
        buffer_put_int64(out, grave->from);
        buffer_put_int64(out, grave->to);
        buffer_put_int64(out, grave->wall_ms);
    }
}

void cleanliness_decode(struct cleanliness *cleanliness, struct cursor *in)
{
    cleanliness->clean_end = cursor_int64(in);
    cleanliness->thinned_end = cursor_int64(in);
    cleanliness->purged_end = cursor_int64(in);
    cleanliness->copied_clean_end = cursor_int64(in);
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        struct grave grave = {.from = cursor_int64(in)};
        grave.to = cursor_int64(in);
        grave.wall_ms = cursor_int64(in);
        ARRAY_PUSH(cleanliness->graves, grave);
    }
}
