/* What each drill does to the cluster, and the times that it should keep. */
#pragma once

#include "tests/drills/failover/trial.h"

struct scenario {
    const char *name;
    void (*play)(struct trial *trial, const struct scenario *scenario, int64_t span_ms);
    unsigned victims; /* A set of `enum victim`. */
    int signal_number;
    struct trial_targets targets;
    int64_t short_session_failover_ms; /* The target with SHORT_SESSION, if it is another. */
};

#define SHORT_SESSION "broker.session.timeout.ms=300"

/* NULL if there is none. */
const struct scenario *scenario_find(const char *name);
