/* What one seed's cluster looks like, and so how much harm stays within the promise. */
#pragma once

#include "tests/sim/drill/private.h"

struct plan {
    struct drill *drill;

    /* Every topic's min.insync.replicas is above this, so this many brokers may lose data at once.
     */
    int32_t loss_tolerance;
    bool has_relaxed_topics;

    /* Power cuts ignore the tolerance, so relaxed topics need only recover, and agree. */
    bool is_reckless;

    /* Records are large enough to overrun the logs' memory. */
    bool is_bulky;
};

/* Draws a shape, settings and conditions, and opens the drill. */
struct plan plan_open(uint64_t seed);

/* Draws a `spec` for drill_topic. */
const char *plan_topic(const struct plan *plan);
