/*
 * The lane on which logins' costly arithmetic is done. Loop thread only.
 *
 * Hosts take turns, so a flood of logins from one delays another's by a few checks. A connection
 * has one check at a time, which bounds the queue.
 */
#pragma once

#include "common/map.h"
#include "platform/job.h"

struct check {
    void (*work)(void *context); /* On the lane. */
    void (*done)(void *context);
    void *context;

    struct checker *checker;  /* NULL unless it waits or runs. */
    struct host_queue *queue; /* While it waits. */
    struct list_node node;
    struct job job;
    void (*dispose)(void *context); /* Once it has been abandoned. */
};

struct checker {
    struct lane *lane;
    struct map queues; /* By host. */
    struct list turns; /* The same queues. */
    size_t running;
};

void checker_init(struct checker *checker, struct loop *loop);

/* After every check has ended or been abandoned. Safe on a zeroed one. */
void checker_deinit(struct checker *checker);

/* Borrows `check` until its `done`. */
void checker_submit(struct checker *checker, struct check *check, struct bytes host);

/* `done` will not run. Calls `dispose` now, or once the lane has let go. Safe on an idle check. */
void check_abandon(struct check *check, void (*dispose)(void *context));
