/*
 * A broker's membership: its session with the active controller, the pushes that it takes from it,
 * and what it sends there. Loop thread only.
 */
#pragma once

#include "broker/cluster/view.h"
#include "broker/partition/partitions.h"
#include "net/guard.h"
#include "storage/identity.h"

struct cluster;

/* All are borrowed. */
struct cluster_parts {
    struct loop *loop;
    const struct settings *settings;
    const struct identity *identity;
    struct dir *folder;
    struct cluster_view *view;
    struct log_dirs *logs;
    struct partitions *partitions;
    struct guard *guard;
};

/* Blocks: call it before the loop runs. */
struct cluster *cluster_open(const struct cluster_parts *parts);
void cluster_close(struct cluster **cluster); /* Accepts NULL. */

/*
 * Asks the controller to move this broker's leaderships and ISR seats. `done` is scheduled when it
 * has, or when it has not within a few seconds.
 */
void cluster_begin_shutdown(struct cluster *cluster, struct task *done);

/*
 * A follower's connection to `broker_id` broke, or works again. For a moment after a break,
 * Metadata answers that would name it as a leader are held, since it is probably about to be
 * replaced.
 */
void cluster_doubt_peer(struct cluster *cluster, int32_t broker_id, bool is_doubted);
