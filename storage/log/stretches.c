#include "storage/log/stretches.h"

#define STRETCH_BYTES ((int64_t)(256 * KIB))

/* Enough for 16 GiB, in 7 MiB. What follows is read twice. */
#define STRETCHES_MAX ((size_t)65536)

static bool goes_on_with(const struct stretch *stretch, const struct batch_header *header)
{
    return stretch->size < STRETCH_BYTES && header->base_offset == stretch->gap.end_offset &&
           header->leader_epoch == stretch->gap.leader_epoch &&
           header->end_offset - stretch->gap.base_offset <= INT32_MAX;
}

void stretches_add(struct stretches *stretches, const struct batch_header *header,
                   bool starts_segment)
{
    if (starts_segment || stretches->count == 0 || !goes_on_with(&ARRAY_LAST(*stretches), header)) {
        if (stretches->count == STRETCHES_MAX) {
            return;
        }
        struct stretch first = {.gap = *header};
        first.gap.record_count = 0;
        first.gap.producer_id = -1;
        ARRAY_PUSH(*stretches, first);
    }
    struct stretch *last = &ARRAY_LAST(*stretches);
    last->gap.end_offset = header->end_offset;
    last->size += (int64_t)header->size;
    last->record_count += (size_t)header->record_count;
}

const struct stretch *stretches_at(struct stretches *stretches, int64_t offset)
{
    for (; stretches->passed < stretches->count; stretches->passed++) {
        const struct stretch *stretch = &stretches->items[stretches->passed];
        if (stretch->gap.base_offset >= offset) {
            return stretch->gap.base_offset == offset ? stretch : NULL;
        }
    }
    return NULL;
}
