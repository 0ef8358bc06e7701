#include "storage/log/aborted.h"

#include <stdlib.h>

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

void aborted_sort(struct aborted_transactions *aborted)
{
    if (aborted->count > 0) {
        qsort(aborted->items, aborted->count, sizeof *aborted->items, compare_transactions);
    }
}

bool aborted_contain(const struct aborted_transactions *aborted, const struct batch_header *batch)
{
    const struct aborted_transaction part = {batch->producer_id, batch->base_offset,
                                             batch->base_offset};
    return batch->is_transactional && aborted->count > 0 &&
           bsearch(&part, aborted->items, aborted->count, sizeof part, compare_transactions) !=
               NULL;
}
