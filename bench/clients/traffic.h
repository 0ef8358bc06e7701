/*
 * Records on a fixed schedule, from a librdkafka producer to a librdkafka consumer.
 *
 * A record's latency runs from when it was due, not from when it was sent, so a stall counts
 * against every record that it holds up. Records go to the partitions in turn, and each must arrive
 * once and in order.
 */
#pragma once

#include "tests/client/topics.h"

struct traffic;

struct traffic_shape {
    int64_t records_per_second;
    int64_t linger_ms;
};

/* In microseconds. The caller frees the array. */
struct latencies {
    ARRAY_OF(int64_t);
};

/* Borrows `topic`, which must be empty. The records flow on threads of their own. */
struct traffic *traffic_open(const struct topic *topic, struct traffic_shape shape,
                             struct error *err);

/* Waits for the answers that are due, and adds each partition's records to `end_offsets`. */
void traffic_close(struct traffic **traffic, int64_t *end_offsets);

/* Waits for all that have come due since the last call, which are at least one to a partition. */
bool traffic_take(struct traffic *traffic, struct latencies *out, struct error *err);
