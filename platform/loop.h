/*
 * The door to time, entropy and the order of events. Loop thread only.
 *
 * Everything in platform/ is implemented twice, for Linux and for the simulator, and the linker
 * chooses. No call through the door ever runs a callback before it returns.
 *
 * One turn of the loop reads the sockets and collects finished jobs, then fires due timers, and
 * then runs tasks until none is left. So a task is the way to act once on all that a turn brought.
 */
#pragma once

#include "common/diag.h"
#include "common/instant.h"
#include "common/list.h"
#include "common/uuid.h"

struct loop;

/* Cheap: it may be as old as the start of the current callback. */
struct instant loop_now(const struct loop *loop);

/* Whether this turn has run for so long that work which can wait for the next one should. */
bool loop_turn_is_long(const struct loop *loop);

/* Milliseconds since 1970. It can jump either way. */
int64_t loop_wall_ms(const struct loop *loop);

/*
 * How many sockets and files the process may have open. Peers' connections may take an eighth of
 * them, segments up to a quarter, and clients' connections the rest, so that none starves another.
 */
size_t loop_descriptor_limit(const struct loop *loop);

struct diag *loop_diag(struct loop *loop);

/* Fit for secrets. */
void loop_random(struct loop *loop, void *out, size_t size);

/* In [0, bound). */
uint64_t loop_random_below(struct loop *loop, uint64_t bound);

/* Never none, and its text never starts with a dash. */
struct uuid loop_random_uuid(struct loop *loop);

/* Ends the process with `status` once this turn is over. */
void loop_stop(struct loop *loop, int status);

/* A call made later in this turn. Embedded in its owner, which cancels it before going away. */
struct task {
    struct list_node node;
    struct loop *loop;
    void (*run)(void *context);
    void *context;
};

void task_init(struct task *task, struct loop *loop, void (*run)(void *context), void *context);

/* Does nothing if the task is scheduled already. */
void task_schedule(struct task *task);

/* Safe to repeat, and on a zeroed task. */
void task_cancel(struct task *task);

/* A call made once, after a delay. Embedded in its owner, which stops it before going away. */
struct timer {
    struct loop *loop;
    void (*run)(void *context);
    void *context;
    struct instant due;
    uint64_t sequence; /* Timers due at once fire in the order they were started. */
    size_t slot;       /* In the loop's heap, from 1; 0 while stopped. */
};

void timer_init(struct timer *timer, struct loop *loop, void (*run)(void *context), void *context);

/* Replaces any earlier deadline. A delay of 0 fires in the next turn, so long work can yield. */
void timer_start(struct timer *timer, int64_t delay_ms);
void timer_start_at(struct timer *timer, struct instant due);

/* Safe to repeat, and on a zeroed timer. */
void timer_stop(struct timer *timer);
bool timer_is_running(const struct timer *timer);
