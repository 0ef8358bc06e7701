/* The brokers whose connection has just broken, and that are probably dead. Loop thread only. */
#pragma once

#include "common/map.h"
#include "platform/loop.h"

/* Covers the election of a controller too, yet ends before an impatient client's 1 s timeout. */
#define DOUBT_MS 800

struct doubts {
    struct loop *loop;
    struct task *lifted; /* Scheduled whenever a doubt ends. */
    struct map by_broker;
    size_t fresh_count;
};

/* A doubt lapses after DOUBT_MS, and raising it again does nothing until it has been cleared. */
void doubts_raise(struct doubts *doubts, int32_t broker_id);
void doubts_clear(struct doubts *doubts, int32_t broker_id);

bool doubts_include(const struct doubts *doubts, int32_t broker_id);
void doubts_deinit(struct doubts *doubts);
