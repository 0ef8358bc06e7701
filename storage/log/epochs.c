#include "storage/log/epochs.h"

void epochs_note(struct epochs *epochs, const struct batch_header *batch)
{
    if (batch->leader_epoch > epochs_last(epochs)) {
        ARRAY_PUSH(*epochs, (struct epoch_start){batch->leader_epoch, batch->base_offset});
    }
}

int32_t epochs_last(const struct epochs *epochs)
{
    return epochs->count > 0 ? ARRAY_LAST(*epochs).epoch : -1;
}

/* Callers ask about recent epochs, so these searches go backwards. */
static size_t count_starting_before(const struct epochs *epochs, int64_t offset)
{
    size_t count = epochs->count;
    while (count > 0 && epochs->items[count - 1].offset >= offset) {
        count--;
    }
    return count;
}

int32_t epochs_at(const struct epochs *epochs, int64_t offset)
{
    const size_t count = count_starting_before(epochs, offset + 1);
    return count > 0 ? epochs->items[count - 1].epoch : -1;
}

struct epoch_end epochs_end(const struct epochs *epochs, int32_t epoch, int64_t log_end)
{
    size_t count = epochs->count;
    while (count > 0 && epochs->items[count - 1].epoch > epoch) {
        count--;
    }
    return (struct epoch_end){
        .epoch = count > 0 ? epochs->items[count - 1].epoch : -1,
        .end_offset = count < epochs->count ? epochs->items[count].offset : log_end,
    };
}

void epochs_copy_part(const struct epochs *epochs, int64_t from, int64_t to, struct epochs *part)
{
    const size_t end = count_starting_before(epochs, to);
    for (size_t i = MAX(count_starting_before(epochs, from + 1), 1) - 1; i < end; i++) {
        ARRAY_PUSH(*part, epochs->items[i]);
    }
}

void epochs_cut(struct epochs *epochs, int64_t offset)
{
    epochs->count = count_starting_before(epochs, offset);
}

void epochs_drop_before(struct epochs *epochs, int64_t offset)
{
    const size_t count = count_starting_before(epochs, offset);
    if (count > 1) {
        ARRAY_REMOVE(*epochs, 0, count - 1);
    }
}

void epochs_encode(const struct epochs *epochs, struct buffer *out)
{
    buffer_put_int32(out, (int32_t)epochs->count);
    EACH (start, *epochs) {
        buffer_put_int32(out, start->epoch);
        buffer_put_int64(out, start->offset);
    }
}

void epochs_decode(struct epochs *epochs, struct cursor *in)
{
    for (int32_t left = cursor_int32(in); left > 0 && !in->failed; left--) {
        const int32_t epoch = cursor_int32(in);
        ARRAY_PUSH(*epochs, (struct epoch_start){epoch, cursor_int64(in)});
    }
}
