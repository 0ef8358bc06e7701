/*
 * A broker without logs or clients, of which hundreds fit into one simulated machine. Its session
 * with the controller is the real one. It takes every push, keeps count of what it is told of its
 * own replicas, and ends the freshness of the partitions that it leads.
 */
#pragma once

#include "broker/cluster/session.h"
#include "net/server.h"
#include "tests/sim/sim.h"

/* What all stand-ins together have been told by LeaderAndIsr, since it was last zeroed. */
struct tally {
    size_t in_service_count; /* Replicas that are past freshness, with a whole ISR. */
    size_t short_count;      /* Replicas that have a leader, and an ISR that lacks one broker. */
    size_t full_count;       /* Pushes of all a broker's roles. */
};

struct stand_in_options {
    struct sim_node *node;
    int32_t broker_id;

    /* Borrowed. */
    const struct settings *settings;
    struct keyring *keyring;
    struct tally *tally;
};

struct stand_in;

struct stand_in *stand_in_open(const struct stand_in_options *options);
void stand_in_close(struct stand_in **stand_in); /* Accepts NULL. */

struct session *stand_in_session(const struct stand_in *stand_in);

/* As the last push of all its roles had it, and the fresh partitions since. */
size_t stand_in_replica_count(const struct stand_in *stand_in);
