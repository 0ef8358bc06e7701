/*
 * What to push to one broker, to bring it from an older version of the state to the present one.
 *
 * Most brokers stand at the same version, so the changes since a version are gathered, sorted by
 * broker and encoded once. The work for each broker then follows only its own replicas.
 */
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

/* In the order of sending. It borrows from the state and the newsroom. */
struct news {
    struct update_metadata_request metadata;
    struct stop_replica_request stops;
    struct leader_and_isr_request roles;
    struct removal_stamp_array removals; /* Those that `stops` carries. */
};

/* Keeps what has been gathered. Set `state`, and zero the rest. */
struct newsroom {
    const struct state *state;
    int64_t revision; /* Of the state that it was gathered from. */
    struct map bulletins;
};

/* Required after each change of the state, and in the end. */
void newsroom_clear(struct newsroom *newsroom);

struct recipient {
    int32_t broker_id;
    struct push_header header;
    int64_t metadata_version; /* Up to which it has had UpdateMetadata. */
    int64_t duties_version;   /* Likewise StopReplica and LeaderAndIsr. */
};

struct news news_for(struct newsroom *newsroom, struct recipient recipient, struct arena *arena);

/* Whether the state still holds that very removal. */
bool removal_stamp_is_current(struct removal_stamp stamp, const struct state *state);
