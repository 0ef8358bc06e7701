/*
 * The pace at which a leader feeds one follower's throttled replicas. Loop thread only.
 *
 * The leader enforces the follower's rate as well as its own: the follower says what share of its
 * rate this connection has, and nothing is sent that would have to be dropped or left unread.
 */
#pragma once

#include "broker/cluster/view.h"
#include "broker/partition/partition.h"

/* A feed looks again at what it holds back about this often. */
#define THROTTLE_TICK_MS 100

/* Bytes that accrue at a rate, up to a short burst, and may be overdrawn. Zeroed is full. */
struct allowance {
    int64_t millibytes;
    struct instant accrued_at;
    bool is_in_use;
};

struct throttle {
    const struct cluster_view *view;
    struct allowance *of_leader; /* Shared by all the feeds of this broker. */

    int32_t follower_id;
    int64_t follower_rate; /* This connection's share, or NO_THROTTLE. */
    struct allowance of_follower;
};

/* If not, there is no need to call the rest. */
static inline bool throttle_is_set(const struct throttle *throttle)
{
    return throttle->view->settings.leader_throttle_rate != NO_THROTTLE ||
           throttle->follower_rate != NO_THROTTLE;
}

/* How much of `wanted` may be read for a partition that leads. 0 means to hold it back. */
size_t throttle_allow(struct throttle *throttle, const struct partition *partition, size_t wanted,
                      struct instant now);

/* `size` may be more than was allowed, since batches are whole. Later reads make up for that. */
void throttle_charge(struct throttle *throttle, const struct partition *partition, size_t size);

/* Whether this connection has lately had a use for its share of the follower's rate. */
bool throttle_uses_share(const struct throttle *throttle, struct instant now);
