/*
 * Logs, by the time at which something is due for them, so that a periodic check costs nothing for
 * all the others. The store plans when a check begins. Loop thread only.
 */
#pragma once

#include "common/map.h"
#include "storage/log/log.h"

#define DUE_AT_ONCE 1
#define DUE_NEVER INT64_MAX

/* Embedded in a log. Zeroed is in no calendar. */
struct appointment {
    struct log *log;
    int64_t due_wall_ms;
};

struct calendar {
    struct task *plan;
    const int64_t *interval_ms;
    struct map appointments;
    struct timer timer;
    int64_t checking_wall_ms; /* While a check is under way, its time; or 0. */
};

/* Borrows `plan` and `interval_ms`. */
void calendar_init(struct calendar *calendar, struct task *plan, const int64_t *interval_ms);
void calendar_deinit(struct calendar *calendar);

/* Replaces the log's appointment. DUE_NEVER just cancels it. */
void calendar_enter(struct calendar *calendar, struct appointment *appointment, struct log *log,
                    int64_t due_wall_ms);

/* Begins a check without waiting for the interval. */
void calendar_check_now(struct calendar *calendar);

/* Takes out the next log that the check finds due. NULL ends the check, if there is one. */
struct log *calendar_take_due(struct calendar *calendar);

/* Has an unfinished check go on in the next turn. */
void calendar_yield(struct calendar *calendar);

/* The first moment at which more than `span_ms` have passed since `wall_ms`. */
static inline int64_t due_after(int64_t wall_ms, int64_t span_ms)
{
    return wall_ms >= DUE_NEVER - span_ms ? DUE_NEVER : MAX(wall_ms + span_ms + 1, DUE_AT_ONCE);
}
