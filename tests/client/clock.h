/* Real time, for programs that watch a cluster from outside. */
#pragma once

#include <time.h>

#include "common/instant.h"

static inline struct instant clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (struct instant){now.tv_sec * 1000000 + now.tv_nsec / 1000};
}

static inline int64_t clock_wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline void clock_sleep_ms(int64_t span_ms)
{
    nanosleep(&(struct timespec){span_ms / 1000, span_ms % 1000 * 1000000}, NULL);
}

/* Makes no system call if the time has come. */
static inline void clock_sleep_until(struct instant due)
{
    if (instant_before(clock_now(), due)) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due.us / 1000000, due.us % 1000000 * 1000}, NULL);
    }
}

/*
 * Pauses, then says whether there is time for another try:
 *
 *     while (!done()) { if (!clock_pause_before(deadline, 10)) { give up } }
 */
static inline bool clock_pause_before(struct instant deadline, int64_t pause_ms)
{
    clock_sleep_ms(pause_ms);
    return instant_before(clock_now(), deadline);
}
