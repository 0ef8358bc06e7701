/*
 * A librdkafka group member, on its own thread, that follows what producer.h writes. A record that
 * is skipped, or lies at an offset other than its number, fails the drill.
 */
#pragma once

#include "tests/client/topics.h"
#include "tests/drills/progress.h"
#include "tests/drills/timeline.h"

/* Borrows its arguments. A record's first reading advances its partition's `progress`. */
struct consumer *consumer_open(const struct topic *topic, const char *const *settings,
                               const struct timeline *timeline, struct progress *progress);
void consumer_close(struct consumer **consumer);
