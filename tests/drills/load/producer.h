/*
 * An idempotent librdkafka producer, on its own thread, that writes the numbers 0, 1, 2... to each
 * partition. So each record belongs at the offset that equals its number. A write that fails, or is
 * acknowledged at another offset, fails the drill.
 */
#pragma once

#include "tests/client/topics.h"
#include "tests/drills/load/progress.h"
#include "tests/drills/load/timeline.h"

/* Borrows its arguments. Each acknowledged record advances its partition's `progress`. */
struct numbered_producer *numbered_producer_open(const struct topic *topic,
                                                 const char *const *settings,
                                                 const struct timeline *timeline,
                                                 struct progress *progress);

/* How many records have been handed to librdkafka for `partition`. */
int64_t numbered_producer_sent_count(const struct numbered_producer *producer, int32_t partition);

/* Waits until every record is acknowledged. */
void numbered_producer_close(struct numbered_producer **producer);
