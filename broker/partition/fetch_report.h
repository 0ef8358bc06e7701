/* What a follower whose log agrees with its leader's says of itself. */
#pragma once

#include <stdint.h>

struct fetch_report {
    int64_t broker_epoch;
    int64_t durable_end;
    int64_t start_offset;
    int64_t deleted_end; /* Durable too. */
};
