/*
 * Bursts of random faults that stay within the promise: at most one broker lacks its data at a
 * time. The seed decides the faults, their victims and their lengths; real time decides the rest.
 */
#pragma once

#include "tests/sim/chaos/workload.h"

struct storm {
    struct drill *drill;
    struct workload *workload;
    uint16_t random_state[3]; /* Apart from the clients', who draw in the order of real time. */
    bool has_lost_disk;       /* Since the cluster was last seen in full health. */
    uint64_t fault_count;
};

void storm_init(struct storm *storm, struct drill *drill, struct workload *workload, uint64_t seed);

/* Strikes a few times, and then ends every fault. It does not always wait for full health. */
void storm_burst(struct storm *storm);
