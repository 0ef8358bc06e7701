/*
 * A reading of the monotonic clock, meaningful inside one process. Calendar time is a plain
 * int64_t whose name ends in `timestamp_ms` or `wall_ms`, and spans of time end in `_ms`.
 */
#pragma once

#include "common/macros.h"

struct instant {
    int64_t us;
};

/* Saturates, so that a client's huge timeout means "never". */
static inline struct instant instant_after(struct instant start, int64_t span_ms)
{
    const int64_t limit_ms = INT64_MAX / 4000;
    return (struct instant){start.us + MAX(MIN(span_ms, limit_ms), -limit_ms) * 1000};
}

static inline int64_t instant_ms_between(struct instant from, struct instant to)
{
    return (to.us - from.us) / 1000;
}

static inline bool instant_before(struct instant a, struct instant b)
{
    return a.us < b.us;
}
