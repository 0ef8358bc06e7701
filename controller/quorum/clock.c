#include "controller/quorum/clock.h"

#define TICKS_PER_TIMEOUT 6
#define HURRIED_PACE 4
#define HURRIED_TIMEOUTS 4

void election_clock_init(struct election_clock *clock, int64_t timeout_ms, struct instant now)
{
    /* To the library, a time of 0 means long ago. */
    *clock = (struct election_clock){.timeout_ms = timeout_ms,
                                     .reading_us = timeout_ms * 1000,
                                     .read_at = now,
                                     .hurried_until = now};
}

int64_t election_clock_tick_ms(const struct election_clock *clock)
{
    return MAX(clock->timeout_ms / TICKS_PER_TIMEOUT, 1);
}

static int64_t pace(const struct election_clock *clock)
{
    return election_clock_is_hurried(clock) ? HURRIED_PACE : 1;
}

void election_clock_advance(struct election_clock *clock, struct instant now)
{
    const int64_t gap_us =
        MIN(now.us - clock->read_at.us, 2 * election_clock_tick_ms(clock) * 1000);
    clock->reading_us += gap_us * pace(clock);
    clock->read_at = now;
}

int64_t election_clock_reading_ms(const struct election_clock *clock)
{
    return clock->reading_us / 1000;
}

struct instant election_clock_when(const struct election_clock *clock, int64_t reading_ms)
{
    const int64_t left_us = MAX(reading_ms * 1000 - clock->reading_us, 0);
    return (struct instant){clock->read_at.us + left_us / pace(clock) + 1};
}

void election_clock_hurry(struct election_clock *clock)
{
    clock->hurried_until = instant_after(clock->read_at, HURRIED_TIMEOUTS * clock->timeout_ms);
}

void election_clock_calm(struct election_clock *clock)
{
    clock->hurried_until = clock->read_at;
}

bool election_clock_is_hurried(const struct election_clock *clock)
{
    return instant_before(clock->read_at, clock->hurried_until);
}
