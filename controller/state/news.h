/* What to push to one broker, to bring it from an older version of the state to the present one. */
#pragma once

#include "controller/state/state.h"
#include "protocol/internal/push.h"

/* The version of a broker that must be told everything. */
#define NOTHING_KNOWN (-1)

/* Tells a removal from a later one that has taken its key. */
struct removal_stamp {
    struct key key;
    int32_t partition_epoch;
};

MESSAGE_ARRAY_WITH_INIT(removal_stamp, struct removal_stamp, (void))

/* In the order of sending. It borrows from the state. */
struct news {
    struct update_metadata_request metadata;
    struct stop_replica_request stops;
    struct leader_and_isr_request roles;
    struct removal_stamp_array removals; /* Those that `stops` carries. */
};

struct news news_since(const struct state *state, int64_t known_version, int32_t broker_id,
                       struct push_header header, struct arena *arena);

/* Whether the state still holds that very removal. */
bool removal_stamp_is_current(struct removal_stamp stamp, const struct state *state);
