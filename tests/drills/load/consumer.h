/*
 * A librdkafka group member, on its own thread, that follows what producer.h writes. A record that
 * is skipped, or lies at an offset other than its number, fails the drill.
 */
#pragma once

#include "tests/client/topics.h"
#include "tests/drills/load/progress.h"
#include "tests/drills/load/timeline.h"

/* Borrows its arguments. A record's first reading advances its partition's `progress`. */
struct numbered_consumer *numbered_consumer_open(const struct topic *topic,
                                                 const char *const *settings,
                                                 const struct timeline *timeline,
                                                 struct progress *progress);
void numbered_consumer_close(struct numbered_consumer **consumer);
