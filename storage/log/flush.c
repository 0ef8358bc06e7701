#include "storage/log/flush.h"

#include "storage/log/checkpoint.h"
#include "storage/log/handover.h"
#include "storage/log/round_plan.h"
#include "storage/log/trickle.h"

/* Each roll costs four syncs, and a round must end long before it looks like a stalled disk. */
#define ROLLS_PER_ROUND 16

/* Files and memory that have not been used for this long are given back. */
#define IDLE_MS 20000

struct flusher {
    struct log_store *store;
    struct list queue;
    struct chore chore;
    struct round_plan plan;
    int64_t journal_size;
    bool is_behind; /* The last round had to leave rolls for later. */
    struct timer idle_timer;
    bool closes_idle_files;
};

void flush_request(struct log *log)
{
    if (log_is_established(log) && !list_is_linked(&log->flushing.in_queue)) {
        list_append(&log->store->flusher->queue, &log->flushing.in_queue);
        task_schedule(&log->store->plan);
    }
}

void flush_request_all(struct log *log)
{
    log->flushing.completion = COMPLETION_WANTED;
    flush_request(log);
}

bool flush_is_complete(const struct log *log)
{
    return log->flushing.completion == COMPLETION_REACHED;
}

static bool has_too_many_rolls(const struct flusher *flusher)
{
    int64_t rolls = 0;
    LIST_EACH (log, &flusher->queue, struct log, flushing.in_queue) {
        rolls += round_plan_count_rolls(log);
    }
    return rolls > ROLLS_PER_ROUND;
}

/* Leaves in the queue the logs whose rolls do not all fit. */
static void plan_logs(struct flusher *flusher, bool checkpoints)
{
    int64_t rolls_left = ROLLS_PER_ROUND;
    struct log *unfinished = NULL;
    LIST_EACH (log, &flusher->queue, struct log, flushing.in_queue) {
        const int64_t rolls = round_plan_count_rolls(log);
        if (rolls <= rolls_left) {
            list_remove(&log->flushing.in_queue);
            log->flushing.is_last_round =
                log->moving.handover != NULL && handover_take_round(log, checkpoints);
            round_plan_add(&flusher->plan, log);
        } else if (rolls_left > 0) {
            round_plan_add_rolls(&flusher->plan, log, rolls_left);
            unfinished = log;
        }
        rolls_left -= MIN(rolls, rolls_left);
    }
    if (unfinished != NULL) {
        list_remove(&unfinished->flushing.in_queue); /* It goes behind the others. */
        flush_request(unfinished);
    }
}

static void hurry(struct tail *tail)
{
    struct log *log = CONTAINER_OF(tail, struct log, tail);
    if (tail->written_end < log->summary.end_offset) {
        trickle_press(log);
    }
}

void flusher_plan(struct flusher *flusher)
{
    struct log_store *store = flusher->store;
    if (chore_is_pending(&flusher->chore)) {
        return;
    }
    tail_pool_find_laggards(&store->tails, hurry);

    /* A checkpoint's round must write all of every log. */
    flusher->is_behind = has_too_many_rolls(flusher);
    const bool checkpoints =
        !flusher->is_behind && checkpoint_begin(store->checkpointer, flusher->journal_size);
    trickle_release(store->trickle, !list_is_empty(&flusher->queue));
    if (!checkpoints && !flusher->closes_idle_files && list_is_empty(&flusher->queue)) {
        return;
    }
    flusher->plan.began = loop_now(store->loop);
    plan_logs(flusher, checkpoints);
    trickle_note_round(store->trickle, flusher->plan.fresh_size);
    if (checkpoints) {
        checkpoint_capture(store->checkpointer);
    }
    flusher->plan.round.turns_journal = checkpoints;
    flusher->plan.round.closes_idle_files = flusher->closes_idle_files;
    flusher->closes_idle_files = false;
    chores_submit(&store->chores, LANE_WRITE, &flusher->chore);
}

static bool run_round(void *context, struct error *err)
{
    struct flusher *flusher = context;
    struct log_store *store = flusher->store;
    return round_run(&flusher->plan.round, store->root, &store->disk.journal, &store->disk.writers,
                     err);
}

static void finish_round(void *context)
{
    struct flusher *flusher = context;
    round_plan_keep(&flusher->plan, loop_now(flusher->store->loop));
    flusher->journal_size = flusher->plan.round.journal_size;
    if (flusher->plan.round.turns_journal) {
        checkpoint_commit(flusher->store->checkpointer, flusher->plan.round.generation);
    }
    if ((flusher->plan.round.has_open_files || !tail_pool_is_empty(&flusher->store->tails)) &&
        !timer_is_running(&flusher->idle_timer)) {
        timer_start(&flusher->idle_timer, IDLE_MS);
    }
}

static void on_idle_timer(void *context)
{
    struct flusher *flusher = context;
    tail_pool_shrink_if_idle(&flusher->store->tails);
    flusher->closes_idle_files = true;
    task_schedule(&flusher->store->plan);
}

int64_t flusher_journal_size(const struct flusher *flusher)
{
    return flusher->journal_size;
}

bool flusher_is_behind(const struct flusher *flusher)
{
    return flusher->is_behind;
}

struct flusher *flusher_open(struct log_store *store)
{
    struct flusher *flusher = NEW(struct flusher);
    flusher->store = store;
    flusher->chore = (struct chore){.work = run_round, .done = finish_round, .context = flusher};
    flusher->plan.round.chore = &flusher->chore;
    timer_init(&flusher->idle_timer, store->loop, on_idle_timer, flusher);
    return flusher;
}

void flusher_close(struct flusher **flusher)
{
    timer_stop(&(*flusher)->idle_timer);
    round_plan_deinit(&(*flusher)->plan);
    memory_free(*flusher);
    *flusher = NULL;
}
