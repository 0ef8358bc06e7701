/* Changes of settings that a client wants, on their way through the controller. */
#pragma once

#include "broker/cluster/forward.h"
#include "protocol/internal/alter_configs.h"

/* Embedded in its owner, which cancels `forward` before going away. */
struct reconfiguration {
    struct cluster *cluster;
    struct arena *arena;
    struct forward forward;
    struct forward_alter_configs_request request;

    /* One for each resource of `request`, once `forward` is answered. */
    struct forward_alter_configs_response_result_array results;

    /* How far the resources, and the partitions of the next, are known to be settled. */
    size_t settled_count;
    int32_t synced_count;
};

/* `wake` is scheduled whenever it may have settled. */
void reconfiguration_start(struct reconfiguration *reconfiguration, struct task *wake);

/* Whether the image shows the results, and every switch to `durability=sync` is complete. */
bool reconfiguration_settle(struct reconfiguration *reconfiguration);

/* What to tell the client of one resource, whether or not it has settled. */
struct forward_alter_configs_response_result
reconfiguration_outcome(const struct reconfiguration *reconfiguration, size_t index);
