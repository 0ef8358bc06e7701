#include "storage/log/resolver.h"

#include <stdlib.h>

/* Each aborted transaction takes two offsets, so a window's take a few megabytes at most. */
#define WINDOW_OFFSETS ((int64_t)256 * 1024)

/* A producer's transactions do not overlap, so two that do are the same. */
static int compare_transactions(const void *a, const void *b)
{
    const struct aborted_transaction *left = a;
    const struct aborted_transaction *right = b;
    if (left->producer_id != right->producer_id) {
        return left->producer_id < right->producer_id ? -1 : 1;
    }
    return (left->first_offset > right->marker_offset) -
           (left->marker_offset < right->first_offset);
}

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
    if (aborted->count > 0) {
        qsort(aborted->items, aborted->count, sizeof *aborted->items, compare_transactions);
    }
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
    const struct aborted_transactions *aborted = &resolver->aborted;
    const struct aborted_transaction part = {batch->header.producer_id, offset, offset};
    if (aborted->count > 0 &&
        bsearch(&part, aborted->items, aborted->count, sizeof part, compare_transactions) != NULL) {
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
