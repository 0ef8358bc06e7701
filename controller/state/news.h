/* What to push to one broker, to bring it from an older version of the state to the present one. */
#pragma once

#include "controller/state/state.h"
#include "protocol/internal/push.h"

/* The version of a broker that must be told everything. */
#define NOTHING_KNOWN (-1)

/* In the order of sending. It borrows from the state. */
struct news {
    struct update_metadata_request metadata;
    struct stop_replica_request stops;
    struct leader_and_isr_request roles;
    struct uuid_array removed_topics; /* Of the removals that `stops` carries. */
};

struct news news_since(const struct state *state, int64_t known_version, int32_t broker_id,
                       struct push_header header, struct arena *arena);
