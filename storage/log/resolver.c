#include "storage/log/resolver.h"

#include "storage/log/aborted.h"

/* Each aborted transaction takes two offsets, so a window's take a few megabytes at most. */
#define WINDOW_OFFSETS ((int64_t)256 * 1024)

static bool move_window(struct resolver *resolver, int64_t from, struct error *err)
{
    struct aborted_transactions *aborted = &resolver->aborted;
    aborted->count = 0;
    resolver->window_from = from;
    resolver->window_to = from + MIN(WINDOW_OFFSETS, resolver->to - from);
    if (!aborts_find(&resolver->aborts, resolver->root, resolver->folder, from, resolver->window_to,
                     aborted, err)) {
        return false;
    }
    aborted_sort(aborted);
    return true;
}

bool resolver_empty_if_aborted(struct resolver *resolver, struct batch *batch, struct error *err)
{
    const int64_t offset = batch->header.base_offset;
    if (!resolver_wants(&batch->header) || offset < resolver->from) {
        return true;
    }
    if ((offset < resolver->window_from || offset >= resolver->window_to) &&
        !move_window(resolver, offset, err)) {
        return false;
    }
    if (aborted_contain(&resolver->aborted, &batch->header)) {
        batch->header.record_count = 0;
    }
    return true;
}

void resolver_make_plain(struct resolver *resolver, struct batch *batch)
{
    if (batch->header.record_count > 0 && resolver_wants(&batch->header)) {
        resolver->plain.size = 0;
        *batch = batch_as_plain(batch, buffer_extend(&resolver->plain, batch->bytes.size));
    }
}

void resolver_deinit(struct resolver *resolver)
{
    aborts_deinit(&resolver->aborts);
    ARRAY_DEINIT(resolver->aborted);
    buffer_deinit(&resolver->plain);
}
