/* The replicas of one topic that a setting names: "PARTITION:BROKER,...", or "*" for all. */
#pragma once

#include "common/array.h"
#include "common/bytes.h"

#define LEADER_THROTTLED_REPLICAS "leader.replication.throttled.replicas"
#define FOLLOWER_THROTTLED_REPLICAS "follower.replication.throttled.replicas"

/* Zeroed is empty. */
struct replica_set {
    bool has_all;
    ARRAY_OF(int64_t);
};

/* Replaces the content. False, with the set left empty, if `text` is malformed. */
bool replica_set_parse(struct replica_set *set, struct bytes text);

bool replica_set_contains(const struct replica_set *set, int32_t index, int32_t broker_id);

void replica_set_deinit(struct replica_set *set);
