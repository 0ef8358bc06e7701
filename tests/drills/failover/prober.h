/*
 * Finds out when the cluster takes acks=all writes, whatever a client's back-off and metadata would
 * add: a thread for each broker offers it one write to partition 0 every few milliseconds.
 */
#pragma once

#include "tests/client/topics.h"
#include "tests/drills/load/progress.h"
#include "tests/drills/load/timeline.h"

/* Borrows its arguments. Each acknowledged write advances `progress`. */
struct prober *prober_open(const struct topic *topic, const struct timeline *timeline,
                           struct progress *progress);

/* Waits for the writes under way, so no broker may be paused. */
void prober_close(struct prober **prober);
