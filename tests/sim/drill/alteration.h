/* Requests that change settings. They belong to the drill. */
#pragma once

#include "protocol/messages/incremental_alter_configs.h"
#include "tests/sim/drill.h"

/* Kafka's numbers for the types of resource. */
enum {
    TOPIC = 2,
    BROKER = 4,
};

#define LEADER_RATE "leader.replication.throttled.rate"
#define FOLLOWER_RATE "follower.replication.throttled.rate"
#define LEADER_LIST "leader.replication.throttled.replicas"
#define FOLLOWER_LIST "follower.replication.throttled.replicas"

/*
 * `changes` has spaces between: "name=value" sets, "name+=value" appends, "name-=value" subtracts,
 * and a name alone deletes.
 */
struct incremental_alter_configs_request *alteration_of(struct drill *drill, int8_t type,
                                                        const char *name, const char *changes);
