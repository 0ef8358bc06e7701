/*
 * Bursts of random faults that stay within the promise: at most one broker and one controller lack
 * their data at a time. The seed decides the faults, their victims and their lengths; real time
 * decides the rest.
 */
#pragma once

#include "tests/sim/chaos/workload.h"
#include "tests/sim/drill/damage.h"

struct storm {
    struct drill *drill;
    struct workload *workload;
    const char *lasting_log;
    uint16_t random_state[3]; /* Apart from the clients', who draw in the order of real time. */

    /* The broker that has lost data since the cluster was last seen in full health, or NULL. */
    struct drill_node *loser;
    struct flip flip; /* On that broker, and not yet repaired, unless its `path` is NULL. */
    struct drill_node *outsider; /* A controller with a new disk that is no voter yet, or NULL. */

    uint64_t fault_count;
    uint64_t flip_count;
    uint64_t replaced_controller_count;
};

/* Bits flip in the folder `lasting_log` when no topic of the workload has a closed segment. */
void storm_init(struct storm *storm, struct drill *drill, struct workload *workload,
                const char *lasting_log, uint64_t seed);

/* Strikes a few times, and then ends every fault. It does not always wait for full health. */
void storm_burst(struct storm *storm);

/* Waits until flipped bits are repaired, every controller votes, and every ISR is whole. */
void storm_finish(struct storm *storm);
