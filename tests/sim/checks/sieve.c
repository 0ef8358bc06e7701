#include "tests/sim/checks/sieve.h"

#include "protocol/marker.h"

/* The count if it is absent. */
static size_t find_producer(const struct sieve *sieve, int64_t producer_id)
{
    size_t index = 0;
    while (index < sieve->aborting.count && sieve->aborting.items[index] != producer_id) {
        index++;
    }
    return index;
}

bool sieve_next(struct sieve *sieve, struct batch *batch, enum grain *grain)
{
    const struct bytes all = sieve->answer->records.bytes;
    struct bytes rest = bytes_range(all, sieve->position, all.size);
    if (batch_take(&rest, batch) != BATCH_OK) {
        ARRAY_DEINIT(sieve->aborting);
        return false;
    }
    EACH (aborted, sieve->answer->aborted_transactions) {
        if (aborted->first_offset >= sieve->end_offset &&
            aborted->first_offset < batch->header.end_offset &&
            find_producer(sieve, aborted->producer_id) == sieve->aborting.count) {
            ARRAY_PUSH(sieve->aborting, aborted->producer_id);
        }
    }
    sieve->position += batch->header.size;
    sieve->end_offset = batch->header.end_offset;

    const size_t index = find_producer(sieve, batch->header.producer_id);
    const bool is_aborting = index < sieve->aborting.count;
    struct marker marker;
    if (!marker_read(batch, &marker)) {
        *grain = is_aborting && batch->header.is_transactional ? GRAIN_SKIPPED : GRAIN_SHOWN;
        return true;
    }
    *grain = marker.is_commit ? GRAIN_COMMIT_MARKER : GRAIN_ABORT_MARKER;
    if (is_aborting && !marker.is_commit) {
        ARRAY_REMOVE(sieve->aborting, index, index + 1);
    }
    return true;
}
