/* What one seed's cluster looks like, and so how much harm stays within the promise. */
#pragma once

#include "tests/sim/drill/private.h"

struct plan {
    struct drill *drill;

    /*
     * A topic's min.insync.replicas is above this, so this many brokers may lose data at once.
     */
    int32_t loss_tolerance;
    bool has_relaxed_topics; /* Cleared once they have all been switched to `sync` for good. */

    /* Power cuts ignore the tolerance. */
    bool is_reckless;

    /* Records are large enough to overrun the logs' memory. */
    bool is_bulky;

    /* Writes are rare, so that no later one makes up for a lost wake-up. */
    bool is_quiet;

    bool has_transactions;

    int32_t segment_min_bytes;

    /* A follower reads one old segment at a time, so the tiniest would let writes outrun it. */
    bool has_slow_disks;
};

/* Draws a shape, settings and conditions, and opens the drill. */
struct plan plan_open(uint64_t seed);

/* Draws a `spec` for drill_topic. */
const char *plan_topic(const struct plan *plan);

/* Whether such a topic may lose records in this run. It must still recover, and agree. */
bool plan_waives(const struct plan *plan, const char *spec);
