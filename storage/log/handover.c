#include "storage/log/handover.h"

#include "storage/log/catalog.h"
#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/flush.h"
#include "storage/log/read.h"

static void observe(const struct handover *handover, struct task *wake)
{
    handover->source->observer = handover->target->observer = wake;
}

void handover_begin(struct handover *handover, struct log *log, struct log_store *target,
                    struct task *wake)
{
    *handover = (struct handover){
        .stage = HANDOVER_ASKED,
        .log = log,
        .source = log->store,
        .target = target,
        .id = log->id,
        .folder = path_format("%s", log->folder.data),
        .label = {.topic_id = log->id.topic_id, .rank = log->rank + 1, .is_moving = true},
    };
    log->moving.handover = handover;
    observe(handover, wake);
    flush_request(log);
}

static bool files_are_settled(const struct log *log)
{
    return !log_is_flawed(log) && log->moving.stale_from == NOTHING_STALE;
}

bool handover_take_round(struct log *log, bool is_checkpoint)
{
    struct handover *handover = log->moving.handover;
    if (handover->stage != HANDOVER_ASKED) {
        return false;
    }
    if (is_checkpoint || log_is_busy(log) || !files_are_settled(log) || cleaner_is_at(log)) {
        handover_release(handover);
        return false;
    }
    return true;
}

void handover_hold(struct log *log)
{
    struct handover *handover = log->moving.handover;
    const struct segment *active = summary_active(&log->summary);
    handover->stage = HANDOVER_FLUSHING;
    handover->held_since = loop_now(log->store->loop);
    handover->end = (struct file_place){active->base_offset, active->size};
    checkpoint_put_summary(&handover->summary, log);
    handover->source->defers_checkpoints = true;
    log_withdraw(log);
}

void handover_note_flushed(struct log *log)
{
    struct handover *handover = log->moving.handover;
    if (handover != NULL && handover->stage == HANDOVER_FLUSHING) {
        handover->stage = HANDOVER_COPYING;
    }
}

static void await(struct handover *handover, struct log_store *store, uint64_t ticket)
{
    handover->awaited = store;
    handover->ticket = ticket;
}

int64_t handover_held_ms(const struct handover *handover)
{
    return handover->log != NULL && handover->stage != HANDOVER_ASKED
               ? instant_ms_between(handover->held_since, loop_now(handover->source->loop))
               : 0;
}

/* The log must not be held behind other changes or chores, which can wait for long. */
static bool is_prompt(const struct log_store *store)
{
    return catalog_is_idle(store->catalog) && !chores_must_wait(&store->chores, LANE_WRITE);
}

void handover_commit(struct handover *handover)
{
    if (!files_are_settled(handover->log) || !is_prompt(handover->source) ||
        !is_prompt(handover->target)) {
        handover_release(handover);
        return;
    }
    handover->stage = HANDOVER_LABELLING;
    await(handover, handover->source, catalog_relabel(handover->log, true));
}

static void arrive(struct handover *handover)
{
    handover->stage = HANDOVER_ARRIVING;
    handover->target->defers_checkpoints = true;
    await(handover, handover->target,
          catalog_admit(handover->target->catalog, handover->id, handover->folder.text,
                        buffer_bytes(&handover->summary)));
}

static void resume_checkpoints(struct log_store *store)
{
    store->defers_checkpoints = false;
    task_schedule(&store->plan);
}

static void end(struct handover *handover)
{
    task_schedule(handover->source->observer);
    observe(handover, NULL);
    buffer_deinit(&handover->summary);
    handover->stage = HANDOVER_OFF;
}

static void leave(struct handover *handover, struct log_store *store)
{
    handover->stage = HANDOVER_LEAVING;
    await(handover, store, catalog_discard(store->catalog, handover->id, handover->folder.text));
}

void handover_release(struct handover *handover)
{
    struct log *log = handover->log;
    handover->log = NULL;
    log->moving.handover = NULL;
    resume_checkpoints(handover->source);
    resume_checkpoints(handover->target);
    if (handover->stage != HANDOVER_ASKED) {
        catalog_establish(log);
    }
    if (handover->stage == HANDOVER_ARRIVING) {
        leave(handover, handover->target);
    } else {
        end(handover);
    }
}

static void change_store(struct handover *handover)
{
    struct log *log = handover->log;
    log_hold_reads(log, INT64_MAX);
    catalog_transfer(log, handover->target);
    tail_move(&handover->target->tails, &log->tail);
    log_release_reads(log);
    log->rank = handover->label.rank;
    catalog_relabel(log, false);
    leave(handover, handover->source);
    resume_checkpoints(handover->source);
    log_tell_watcher(log);
}

/* The copy may have taken the log's name after all, and must lose to it at the next start. */
static void retreat(struct handover *handover)
{
    handover->log->rank = handover->label.rank + 1;
    handover->stage = HANDOVER_RETREATING;
    await(handover, handover->source, catalog_relabel(handover->log, false));
}

bool handover_advance(struct handover *handover)
{
    if (handover->stage == HANDOVER_OFF) {
        return false;
    }
    if (handover->awaited == NULL) {
        if (!log_store_has_failed(handover->source) && !log_store_has_failed(handover->target)) {
            return false;
        }
        handover_release(handover);
        return true;
    }
    const bool is_made = catalog_has_made(handover->awaited->catalog, handover->ticket);
    if (!is_made && !log_store_has_failed(handover->awaited)) {
        return false;
    }
    if (handover->stage == HANDOVER_LABELLING && is_made) {
        (files_are_settled(handover->log) && is_prompt(handover->target) ? arrive
                                                                         : retreat)(handover);
    } else if (handover->stage == HANDOVER_ARRIVING) {
        (is_made ? change_store : retreat)(handover);
    } else {
        (handover->log != NULL ? handover_release : end)(handover);
    }
    return true;
}

void handover_deinit(struct handover *handover)
{
    if (handover->stage != HANDOVER_OFF) {
        observe(handover, NULL);
    }
    buffer_deinit(&handover->summary);
}
