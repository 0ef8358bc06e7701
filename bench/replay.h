/*
 * Load that costs the client next to nothing: each connection sends one ready-made acks=all request
 * again and again, and checks every answer. One thread serves them all.
 */
#pragma once

#include "bench/harness.h"
#include "bench/shape.h"

struct replay_plan {
    struct shape shape;
    int64_t span_ms;

    /* May be NULL. It may block, and is called after each turn of sending and receiving. */
    bool (*pace)(void *context, bool is_last, struct error *err);
    void *pace_context;
};

/*
 * A load_fn, whose context is a replay_plan. Once every partition has taken a write, it writes for
 * `span_ms`, then waits for the answers that are due. Any refusal is a failure.
 */
bool replay_load(const struct topic *topic, int64_t *end_offsets, void *context, struct error *err);

/* Reads the span, and the operands that are left as a shape. */
bool replay_plan_parse(struct replay_plan *plan, const struct arguments *arguments,
                       int32_t *partition_count);
