/*
 * The store's jobs that change the disk. Loop thread only.
 *
 * One that finds the disk full is tried again, whole, until it succeeds, and its lane's later ones
 * wait behind it. Any other failure is the end of all of them, since a failed sync must not be
 * tried again.
 */
#pragma once

#include <stdatomic.h>

#include "common/error.h"
#include "platform/job.h"

enum chore_lane {
    LANE_WRITE,      /* All that touches the journal or a live log's files, in order. */
    LANE_CHECKPOINT, /* Syncs that no append waits for. */
    LANE_SWEEP,      /* Removes what is in the trash. */
    CHORE_LANES
};

struct chores {
    struct lane *lanes[CHORE_LANES];
    struct list submitted;
    struct task *after_each;
    struct diag *diag;

    atomic_bool must_wait[CHORE_LANES];
    struct timer retry;
    bool lacks_space; /* Some chore is waiting for it. */

    atomic_bool must_stop;
    bool has_failed;
    struct error failure;
};

/* Embedded in its owner. Between submission and `done`, only `work` touches what it uses. */
struct chore {
    bool (*work)(void *context, struct error *err); /* Safe to repeat after ENOSPC or EDQUOT. */
    void (*done)(void *context);                    /* Never called after a failure. */
    void *context;

    struct chores *chores;
    enum chore_lane lane;
    struct list_node node;
    struct job job;
    bool is_on_lane;
    bool lacked_space;
    enum {
        CHORE_WAITING,
        CHORE_SUCCEEDED,
        CHORE_FAILED
    } outcome;
    struct error err;
};

/* `after_each` is scheduled whenever a chore ends, in any way. */
void chores_init(struct chores *chores, struct loop *loop, struct task *after_each);

void chores_submit(struct chores *chores, enum chore_lane lane, struct chore *chore);

static inline bool chore_is_pending(const struct chore *chore)
{
    return list_is_linked(&chore->node);
}

/* How long the write that appends wait for has taken so far. Waiting for space does not count. */
int64_t chores_busy_ms(const struct chores *chores);

/* Ends the threads. From then on only chores_finish_next runs chores. Safe to repeat. */
void chores_stop(struct chores *chores);

/* Blocks. Takes the oldest pending chore to its end; a full disk fails it. False if there is none.
 */
bool chores_finish_next(struct chores *chores);
