/* A loop's tasks and timers. Only the two sides of the door include this. Zeroed is empty. */
#pragma once

#include "common/array.h"
#include "platform/loop.h"

struct agenda {
    struct list tasks;
    struct {
        ARRAY_OF(struct timer *);
    } timers; /* A binary heap, the earliest first. */
    uint64_t timers_started;
};

/* Which timers a turn may fire: those that were running and due when it began. */
struct horizon {
    struct instant now;
    uint64_t timers_started;
};

/* Each side supplies this. */
struct agenda *loop_agenda(struct loop *loop);

struct horizon agenda_horizon(const struct agenda *agenda, struct instant now);

/* Each makes one call, and returns false if there was none to make. */
bool agenda_fire_timer(struct agenda *agenda, struct horizon horizon);
bool agenda_run_task(struct agenda *agenda);

#define AGENDA_NEVER ((struct instant){INT64_MAX})

/* When the earliest timer is due, or AGENDA_NEVER. */
struct instant agenda_next_due(const struct agenda *agenda);

/* Does not touch the tasks and timers, whose owners may be gone. */
void agenda_deinit(struct agenda *agenda);

/* Empties a closing lane's list of jobs, and calls each one's `discard`. */
void jobs_discard(struct list *jobs);
