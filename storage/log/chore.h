/*
 * The store's jobs that change the disk. Loop thread only.
 *
 * One that finds the disk full, or fails for a reason that passes, is tried again, whole, until it
 * succeeds, and its lane's later ones wait behind it. One that names a file as *spoiled*, since a
 * sync or a write of it has failed, stops all but the sweeping until that file has been replaced by
 * a new one. Any other failure is the end of all of them.
 */
#pragma once

#include <stdatomic.h>

#include "common/bytes.h"
#include "common/error.h"
#include "platform/job.h"
#include "platform/name_lock.h"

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
    struct loop *loop;
    const char *path; /* Of the data folder. */

    atomic_bool must_wait[CHORE_LANES];
    struct timer retry;
    atomic_int spoiled_count;
    atomic_uint replaced_count; /* Of spoiled files, since the start. */
    struct name_locks *syncing; /* Held from before a sync until its failure is on record. */
    bool lacks_space;           /* Some chore is waiting for it. */
    bool wants_space;           /* One has just found none. Whoever provides some resets this. */
    bool is_hindered;           /* Some chore is waiting for a failure to pass. */
    struct instant hindered_since;

    atomic_bool must_stop;
    bool has_failed;
    struct error failure;
};

/* Embedded in its owner. Between submission and `done`, only `work` touches what it uses. */
struct chore {
    bool (*work)(void *context, struct error *err); /* Safe to repeat after any failure. */
    void (*done)(void *context);                    /* Never called after a failure. */
    void *context;
    bool goes_first;       /* It waits behind no chore that has failed. */
    bool holds_up_all;     /* Then its wait for space counts as a stall. */
    struct string spoiled; /* The path given to chore_spoil. */

    struct chores *chores;
    enum chore_lane lane;
    struct list_node node;
    struct job job;
    bool is_on_lane;
    bool lacked_space;
    bool was_hindered;
    int spoiled_count;
    enum {
        CHORE_WAITING,
        CHORE_SUCCEEDED,
        CHORE_FAILED
    } outcome;
    struct error err;
};

/* `after_each` is scheduled whenever a chore ends, in any way. */
void chores_init(struct chores *chores, struct loop *loop, const char *path,
                 struct task *after_each);

/* After chores_stop. */
void chores_deinit(struct chores *chores);

void chores_submit(struct chores *chores, enum chore_lane lane, struct chore *chore);

static inline bool chore_is_pending(const struct chore *chore)
{
    return list_is_linked(&chore->node);
}

/* Tries those that wait again, without the usual pause. */
void chores_resume(struct chores *chores);

/* Whether a chore for that lane would have to wait for a retry or a replacement. Any thread. */
bool chores_must_wait(const struct chores *chores, enum chore_lane lane);

/* For `work`, which must then fail. */
void chore_spoil(struct chore *chore, const char *path);

/* A chore that waits for its spoiled file to be replaced; or NULL. */
struct chore *chores_find_spoiled(const struct chores *chores);
void chore_note_replaced(struct chore *chore);

/* How long that lane has been busy with one chore, or hindered. */
int64_t chores_busy_ms(const struct chores *chores, enum chore_lane lane);

/* Ends the threads. From then on only chores_finish_next runs chores. Safe to repeat. */
void chores_stop(struct chores *chores);

/*
 * Blocks. Takes the oldest pending chore to its end; any failure is final. False if there is none.
 */
bool chores_finish_next(struct chores *chores);
