#include "cli/aborts.h"

#include <stdlib.h>

static int compare_first_offsets(const void *a, const void *b)
{
    const int64_t left = ((const struct fetch_response_aborted_transaction *)a)->first_offset;
    const int64_t right = ((const struct fetch_response_aborted_transaction *)b)->first_offset;
    return (left > right) - (left < right);
}

void aborts_init(struct aborts *aborts, const struct fetch_response_partition *answer)
{
    *aborts = (struct aborts){0};
    EACH (aborted, answer->aborted_transactions) {
        ARRAY_PUSH(*aborts, *aborted);
    }
    if (aborts->count > 0) {
        qsort(aborts->items, aborts->count, sizeof *aborts->items, compare_first_offsets);
    }
}

void aborts_deinit(struct aborts *aborts)
{
    map_deinit(&aborts->producers);
    ARRAY_DEINIT(*aborts);
}

static struct bytes key_of(const int64_t *producer_id)
{
    return bytes_at(producer_id, sizeof *producer_id);
}

bool aborts_hide(struct aborts *aborts, const struct batch_header *batch)
{
    for (; aborts->begun_count < aborts->count &&
           aborts->items[aborts->begun_count].first_offset < batch->end_offset;
         aborts->begun_count++) {
        map_put(&aborts->producers, key_of(&aborts->items[aborts->begun_count].producer_id),
                aborts);
    }
    if (batch->is_control) {
        map_remove(&aborts->producers, key_of(&batch->producer_id));
        return true;
    }
    return batch->is_transactional &&
           map_get(&aborts->producers, key_of(&batch->producer_id)) != NULL;
}
