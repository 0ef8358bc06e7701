/* Takes apart an answer to a read_committed fetch, by the rules of Kafka's Java consumer. */
#pragma once

#include "common/array.h"
#include "protocol/batch.h"
#include "protocol/messages/fetch.h"

enum grain {
    GRAIN_SHOWN,
    GRAIN_SKIPPED,
    GRAIN_COMMIT_MARKER,
    GRAIN_ABORT_MARKER,
};

/* Zeroed, with `answer` set, is at the first batch. */
struct sieve {
    const struct fetch_response_partition *answer;
    size_t position;
    int64_t end_offset; /* Of the last batch taken. */
    struct {
        ARRAY_OF(int64_t);
    } aborting; /* Producer ids. */
};

/* False after the last batch, and then it holds no memory. */
bool sieve_next(struct sieve *sieve, struct batch *batch, enum grain *grain);
