/*
 * Which refusals get a line. Each principal has its own share of a period, so that one which is
 * refused all the time does not hide the others. The rest are counted. Loop thread only.
 */
#pragma once

#include "common/map.h"
#include "platform/loop.h"

struct refusal_log {
    struct loop *loop;
    const char *subject;
    struct map shares; /* By principal. */
    size_t withheld;
    struct timer period;
};

/* `subject` is what is logged, in the plural. */
void refusal_log_init(struct refusal_log *log, struct loop *loop, const char *subject);
void refusal_log_deinit(struct refusal_log *log);

/* Whether to write it. `mark` is the same for a repeat, which is not written twice in a period. */
bool refusal_log_admits(struct refusal_log *log, struct bytes principal, uint32_t mark);
