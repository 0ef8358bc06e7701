/*
 * Real producers at full speed: idempotent, acks=all, with no keys, and otherwise on their client's
 * default settings. Each is a load_fn, whose context is a producers_plan.
 *
 * Once each producer has written to every partition, they write for `span_ms` and then wait for the
 * answers that are due. Any refusal is a failure.
 */
#pragma once

#include "bench/harness.h"

struct producers_plan {
    int64_t count;
    int64_t value_size;
    int64_t transaction_size; /* Records, each for another partition; 0 for no transactions. */
    const char *codec;
    const char *corpus_path; /* The values are pieces of this file, one after another. */
    int64_t buffer_bytes;    /* Of each producer, for records that have no answer yet. */
    int64_t span_ms;
    int64_t host_port; /* Where ProducerHost.java listens. */
};

bool librdkafka_load(const struct topic *topic, int64_t *end_offsets, void *context,
                     struct error *err);
bool java_load(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err);
