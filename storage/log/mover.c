#include "storage/log/mover.h"

#include "storage/log/cleaner.h"
#include "storage/log/failure.h"
#include "storage/log/handover.h"
#include "storage/log/read.h"
#include "storage/log/space.h"

#define STEP_SIZE_MAX ((int64_t)(4 * MIB))

/* A pass that is this small, or this quick, leaves little for the time that the log is held. */
#define SHORT_PASS_SIZE ((int64_t)MIB)
#define SHORT_PASS_MS 200

enum {
    THROTTLED_STEPS_PER_SECOND = 10,
    PAUSE_MS = 100,
    LAST_COPY_MAX_MS = 1000,
    TIMEOUTS_MAX = 10,

    /* The free space is measured again within this time. */
    SECOND_LOOK_MS = 2000,
};

struct move {
    struct list_node node;
    struct mover *mover;
    struct log *log; /* NULL if the copy is only to be erased. */
    struct log_store *target;
    struct log_store *next_target; /* Asked for when it was too late to call this move off. */
    struct file_place reached;
    struct instant pass_began;
    int64_t pass_size;
    bool has_begun;   /* What an earlier run had copied has been removed. */
    bool lacked_room; /* At its last turn. */
    int timeout_count;
    struct instant rests_until;
    struct copier copier; /* The job's own while it runs. */
};

struct mover {
    struct loop *loop;
    const int64_t *bytes_per_second;
    struct list moves; /* The first has its turn. */
    struct task wake;
    struct timer pause;
    struct handover handover;
    struct move *handing; /* Whose that is, or last was. */

    struct lane *lane; /* Opened for the first move. */
    struct job job;
    bool is_working;
    enum {
        JOB_STEP,
        JOB_FINISH,
        JOB_ERASE
    } kind;
    struct move *worked;
    int64_t step_size;
    struct instant step_began;
    struct folder_label label;
    bool has_succeeded;
    struct error err;
};

static struct move *add_move(struct mover *mover, struct log_id id, struct log_store *target)
{
    struct move *move = NEW(struct move);
    move->mover = mover;
    move->target = target;
    move->rests_until = loop_now(mover->loop);
    move->copier.to_root = target->root;
    move->copier.to = folder_future_name(id);
    list_append(&mover->moves, &move->node);
    task_schedule(&mover->wake);
    return move;
}

static void free_move(struct move *move)
{
    if (move->log != NULL) {
        move->log->moving = (struct log_moving){0};
    }
    list_remove(&move->node);
    copier_end_pass(&move->copier);
    memory_free(move);
}

void mover_erase(struct mover *mover, struct log_id id, struct log_store *store)
{
    add_move(mover, id, store);
}

void mover_forget(struct log *log)
{
    struct move *move = log->moving.move;
    if (move == NULL) {
        return;
    }
    if (log->moving.handover != NULL) {
        handover_release(log->moving.handover);
    }
    log->moving = (struct log_moving){0};

    /* It keeps its place, so its copy is erased before a later move of the log can begin one. */
    move->log = NULL;
    task_schedule(&move->mover->wake);
}

void mover_move(struct mover *mover, struct log *log, struct log_store *target)
{
    struct move *move = log->moving.move;
    if (log->moving.handover != NULL && log->moving.handover->awaited != NULL) {
        move->next_target = target;
        return;
    }
    if (move != NULL && move->target == target) {
        return;
    }
    mover_forget(log);
    if (target == log->store) {
        return;
    }
    diag_info(loop_diag(mover->loop), "moving %s from %s to %s", log->folder.data,
              dir_path(log->store->root), dir_path(target->root));
    move = add_move(mover, log->id, target);
    move->log = log;
    move->copier.from_root = log->store->root;
    move->copier.from = path_format("%s", log->folder.data);
    log->moving = (struct log_moving){.move = move, .stale_from = 0};
}

int64_t mover_held_ms(const struct mover *mover)
{
    return handover_held_ms(&mover->handover);
}

struct log_future mover_future(const struct log *log)
{
    const struct move *move = log->moving.move;
    if (move == NULL || move->target == log->store) {
        return (struct log_future){0};
    }
    struct log_future future = {.store = move->target, .end_offset = log_first_offset(log)};
    EACH (segment, log->summary.segments) {
        if (segment->base_offset > move->reached.base_offset) {
            break;
        }
        const int64_t size = segment->base_offset < move->reached.base_offset
                                 ? segment->size
                                 : MIN(move->reached.position, segment->size);
        const int64_t span = summary_segment_end(&log->summary, segment) - segment->base_offset;
        future.size_bytes += size;
        future.end_offset = segment->base_offset +
                            (int64_t)((double)size / (double)MAX(segment->size, 1) * (double)span);
    }
    return future;
}

static void give_up(struct move *move, const char *reason)
{
    diag_error(loop_diag(move->mover->loop), "cannot move %s to %s: %s", move->log->folder.data,
               dir_path(move->target->root), reason);
    mover_forget(move->log);
}

static void work(void *context)
{
    struct mover *mover = context;
    struct copier *copier = &mover->worked->copier;
    switch (mover->kind) {
    case JOB_STEP:
        mover->has_succeeded = copier_step(copier, mover->step_size, &mover->err);
        break;
    case JOB_FINISH:
        mover->has_succeeded = copier_finish(copier, mover->label, &mover->err);
        break;
    case JOB_ERASE:
        mover->has_succeeded = folder_erase(copier->to_root, copier->to.text, true, &mover->err);
        break;
    }
}

static void submit(struct mover *mover, struct move *move)
{
    if (mover->lane == NULL) {
        mover->lane = lane_open(mover->loop, "log-move");
    }
    mover->worked = move;
    mover->is_working = true;
    mover->step_began = loop_now(mover->loop);
    lane_submit(mover->lane, &mover->job);
}

static void yield_turn(struct move *move)
{
    struct list *moves = &move->mover->moves;
    list_remove(&move->node);
    list_append(moves, &move->node);
}

static void on_stepped(struct mover *mover, struct move *move)
{
    const int64_t size = move->copier.copied_size;
    const int64_t due_ms = size * 1000 / MAX(*mover->bytes_per_second, 1);
    if (due_ms > 0) {
        timer_start_at(&mover->pause, instant_after(mover->step_began, MIN(due_ms, 1000)));
    }
    move->pass_size += size;
    gauge_count(move->target->gauge, size);
    if (move->copier.is_in_pass) {
        return;
    }
    const bool was_short =
        move->pass_size <= SHORT_PASS_SIZE ||
        instant_ms_between(move->pass_began, loop_now(mover->loop)) <= SHORT_PASS_MS;
    if (was_short && log_is_established(move->log)) {
        handover_begin(&mover->handover, move->log, move->target, &mover->wake);
        mover->handing = move;
    } else {
        yield_turn(move);
    }
}

static void on_worked(void *context)
{
    struct mover *mover = context;
    struct move *move = mover->worked;
    mover->is_working = false;
    task_schedule(&mover->wake);
    if (mover->kind == JOB_ERASE) {
        free_move(move); /* If that has failed, the next start tries again. */
        return;
    }
    if (mover->kind == JOB_FINISH) {
        timer_stop(&mover->pause);
    }
    if (move->log == NULL) {
        return;
    }
    move->reached = move->copier.reached;
    const bool is_held = mover->handover.stage == HANDOVER_COPYING;
    if (!mover->has_succeeded && failure_is_passing(&mover->err)) {
        log_note_rewrite(move->log, move->copier.stale_from);
        log_note_rewrite(move->log, move->reached.base_offset); /* That may not be synced. */
        timer_start(&mover->pause, PAUSE_MS);
        if (is_held) {
            handover_release(&mover->handover);
        }
    } else if (!mover->has_succeeded) {
        give_up(move, mover->err.message);
    } else if (mover->kind == JOB_STEP) {
        on_stepped(mover, move);
    } else if (is_held) {
        handover_commit(&mover->handover);
    }
}

static void take_step(struct mover *mover, struct move *move)
{
    struct log *log = move->log;
    struct copier *copier = &move->copier;
    if (log->moving.stale_from != NOTHING_STALE) {
        copier_end_pass(copier);
    }
    if (!copier->is_in_pass) {
        const struct segment *last = summary_segment_at(&log->summary, log->flushing.filed_base);
        copier->limit = (struct file_place){last->base_offset, log_written_size(log, last)};
        copier->stale_from = log->moving.stale_from;
        log->moving.stale_from = NOTHING_STALE;
        move->pass_began = loop_now(mover->loop);
        move->pass_size = 0;
    }
    mover->kind = JOB_STEP;

    /* The first step only clears the way: until then, nobody knows whether there is room. */
    const int64_t most = move->has_begun ? STEP_SIZE_MAX : 1;
    mover->step_size = MAX(MIN(*mover->bytes_per_second / THROTTLED_STEPS_PER_SECOND, most), 1);
    move->has_begun = true;
    submit(mover, move);
}

static void rest(struct move *move, int64_t span_ms)
{
    move->rests_until = instant_after(loop_now(move->mover->loop), span_ms);
}

static bool must_wait(const struct mover *mover, const struct move *move)
{
    const struct log *log = move->log;
    return log->watcher == NULL || !log_is_established(log) || log_is_busy(log) ||
           log_is_flawed(log) || cleaner_is_at(log) || *mover->bytes_per_second == 0 ||
           chores_must_wait(&move->target->chores, LANE_WRITE) ||
           instant_before(loop_now(mover->loop), move->rests_until);
}

static bool remainder_fits(const struct move *move)
{
    return gauge_can_spare(move->target->gauge,
                           log_size_bytes(move->log) - mover_future(move->log).size_bytes);
}

static void take_turn(struct mover *mover, struct move *move)
{
    const struct log *log = move->log;
    if (log == NULL) {
        mover->kind = JOB_ERASE;
        submit(mover, move);
    } else if (log_store_has_failed(log->store) || log_store_has_failed(move->target)) {
        give_up(move, "a data folder has failed");
    } else if (log_store_space(move->target).level != SPACE_AMPLE) {
        give_up(move, "that data folder is nearly full");
    } else if (must_wait(mover, move)) {
        yield_turn(move);
        timer_start(&mover->pause, PAUSE_MS);
    } else if (!move->has_begun || remainder_fits(move)) {
        move->lacked_room = false;
        take_step(mover, move);
    } else if (move->lacked_room) {
        give_up(move, "that data folder has too little room for it");
    } else {
        move->lacked_room = true;
        rest(move, SECOND_LOOK_MS);
        task_schedule(&mover->wake);
    }
}

static void after_handover(struct mover *mover)
{
    struct move *move = mover->handing;
    struct log *log = move->log;
    struct log_store *next_target = move->next_target;
    mover->handing = NULL;
    move->next_target = NULL;
    if (log == NULL) {
        return;
    }
    if (log->store == move->target) {
        diag_info(loop_diag(mover->loop), "%s has moved to %s", log->folder.data,
                  dir_path(log->store->root));
        free_move(move);
    } else {
        yield_turn(move);
    }
    if (next_target != NULL) {
        mover_move(mover, log, next_target);
    }
}

static void advance(void *context)
{
    struct mover *mover = context;
    struct handover *handover = &mover->handover;
    while (handover_advance(handover)) {
    }
    if (mover->is_working) {
        return;
    }
    if (handover->stage == HANDOVER_COPYING) {
        mover->handing->copier.limit = handover->end;
        mover->label = handover->label;
        mover->kind = JOB_FINISH;
        submit(mover, mover->handing);
        timer_start(&mover->pause, LAST_COPY_MAX_MS);
    }
    if (handover->stage != HANDOVER_OFF) {
        return;
    }
    if (mover->handing != NULL) {
        after_handover(mover);
    }
    if (!list_is_empty(&mover->moves) && !timer_is_running(&mover->pause)) {
        take_turn(mover, LIST_FRONT(&mover->moves, struct move, node));
    }
}

/* A slow target must not hold up the log, at length or again and again. */
static void time_out(struct mover *mover, struct move *move)
{
    handover_release(&mover->handover);
    rest(move, (int64_t)LAST_COPY_MAX_MS << move->timeout_count);
    if (++move->timeout_count == TIMEOUTS_MAX) {
        give_up(move, "the last copy keeps taking too long");
    }
}

static void on_pause_over(void *context)
{
    struct mover *mover = context;
    if (mover->is_working && mover->handover.stage == HANDOVER_COPYING) {
        time_out(mover, mover->handing);
    }
    advance(mover);
}

struct mover *mover_open(struct loop *loop, const int64_t *bytes_per_second)
{
    struct mover *mover = NEW(struct mover);
    mover->loop = loop;
    mover->bytes_per_second = bytes_per_second;
    mover->job = (struct job){.work = work, .done = on_worked, .context = mover};
    task_init(&mover->wake, loop, advance, mover);
    timer_init(&mover->pause, loop, on_pause_over, mover);
    return mover;
}

bool mover_shut_down(struct mover *mover)
{
    struct handover *handover = &mover->handover;
    lane_close(&mover->lane);
    while (handover->stage != HANDOVER_OFF) {
        if (handover->awaited == NULL) {
            handover_release(handover);
            continue;
        }
        log_store_drain(handover->awaited);
        if (!handover_advance(handover)) {
            return false;
        }
    }
    return true;
}

void mover_close(struct mover **mover)
{
    struct mover *closing = *mover;
    *mover = NULL;
    lane_close(&closing->lane);
    handover_deinit(&closing->handover);
    while (!list_is_empty(&closing->moves)) {
        free_move(LIST_FRONT(&closing->moves, struct move, node));
    }
    task_cancel(&closing->wake);
    timer_stop(&closing->pause);
    memory_free(closing);
}
