/*
 * The time that libraft sees. It only decides when elections start, so safety never depends on it.
 *
 * It counts no more than two ticks of any one gap: silence says nothing about the leader while this
 * process is paused, starved or waiting for its disk. And it can be hurried when there is reason to
 * think that nobody leads.
 */
#pragma once

#include "common/instant.h"

struct election_clock {
    int64_t timeout_ms;
    int64_t reading_us;
    struct instant read_at;
    struct instant hurried_until;
};

void election_clock_init(struct election_clock *clock, int64_t timeout_ms, struct instant now);

/* The real time between ticks, and so between heartbeats. */
int64_t election_clock_tick_ms(const struct election_clock *clock);

void election_clock_advance(struct election_clock *clock, struct instant now);
int64_t election_clock_reading_ms(const struct election_clock *clock);

/* When it will show `reading_ms`, if it keeps its pace. */
struct instant election_clock_when(const struct election_clock *clock, int64_t reading_ms);

/* Runs it faster from its last advance, for long enough to hold several elections. */
void election_clock_hurry(struct election_clock *clock);
void election_clock_calm(struct election_clock *clock);
bool election_clock_is_hurried(const struct election_clock *clock);
