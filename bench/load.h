/* The two ways of putting acks=all writes on a new, empty topic. */
#pragma once

#include "tests/client/writes.h"

#define READY_TIMEOUT_MS 180000
#define SILENCE_TIMEOUT_MS 90000

struct load {
    const struct topic *topic;
    const struct workload *workload;
    int64_t span_ms;
    void (*on_timing)(void); /* Called once every partition has taken a write. */
    int64_t *end_offsets;    /* Zeroed. Receives where each partition ends, by the answers. */
};

struct load_totals {
    int64_t requests; /* Only a replay counts them. */
    int64_t records;
    int64_t elapsed_us; /* From the first request to the last answer. */
};

struct workload {
    const char *name;

    /* Writes for `span_ms`, then waits for the answers that are due. Any refusal is a failure. */
    bool (*apply)(const struct load *load, struct load_totals *totals, struct error *err);

    int32_t partition_count;
    struct batch_shape batch;
    int32_t batches_per_request;    /* Each for another of the broker's partitions. */
    int32_t connections_per_broker; /* To each broker that leads a partition. */
};

/*
 * Load that costs the client next to nothing: each connection sends one ready-made request again
 * and again, with five in flight, and checks every answer. One thread serves them all.
 */
bool replay_load(const struct load *load, struct load_totals *totals, struct error *err);

/* One idempotent librdkafka producer at full speed. It shapes its own batches and requests. */
bool standard_load(const struct load *load, struct load_totals *totals, struct error *err);
