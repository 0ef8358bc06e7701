/* What a follower says of itself. Unless it withdraws, its log agrees with its leader's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fetch_report {
    int64_t broker_epoch;
    int64_t sent_at_us; /* On that run's own clock. */
    bool is_withdrawn;  /* Nothing that it has confirmed may count, and the rest means nothing. */
    int64_t probe;
    int64_t durable_end;
    int64_t start_offset;
    int64_t deleted_end; /* Durable too. */
};
