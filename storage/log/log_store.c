#include "storage/log/abort_filer.h"
#include "storage/log/catalog.h"
#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/cut.h"
#include "storage/log/flush.h"
#include "storage/log/keeper.h"
#include "storage/log/patch.h"
#include "storage/log/primer.h"
#include "storage/log/read_ahead.h"
#include "storage/log/read_pacer.h"
#include "storage/log/recovery.h"
#include "storage/log/renewal.h"
#include "storage/log/retention.h"
#include "storage/log/scrub.h"
#include "storage/log/shared_reads.h"
#include "storage/log/space.h"
#include "storage/log/sweeper.h"
#include "storage/log/trickle.h"

#define OPEN_SEGMENTS_MAX 1024

void log_store_wake(struct list *waiters)
{
    while (!list_is_empty(waiters)) {
        task_schedule(LIST_POP(waiters, struct log_store_waiter, node)->wake);
    }
}

static bool awaits_checkpoint(const struct log_store *store)
{
    return checkpoint_is_overdue(store->checkpointer, flusher_journal_size(store->flusher));
}

static bool has_room(const struct log_store *store)
{
    return log_store_space(store).level != SPACE_NONE && tail_pool_has_room(&store->tails) &&
           !awaits_checkpoint(store) && !flusher_is_behind(store->flusher);
}

static void plan(void *context)
{
    struct log_store *store = context;
    if (store->observer != NULL) {
        task_schedule(store->observer);
    }
    if (store->chores.has_failed) {
        if (!store->has_told_failure) {
            store->has_told_failure = true;
            log_store_wake(&store->room_waiters);
            catalog_note_failure(store->catalog);
        }
        return;
    }
    gauge_plan(store->gauge);
    renewer_plan(store->renewer);
    catalog_plan(store->catalog);
    cutter_plan(store->cutter);
    retention_plan(store->retention);
    cleaner_plan(store->cleaner);
    flusher_plan(store->flusher);
    sweeper_plan(store->sweeper);
    primer_plan(store->primer);
    read_pacer_plan(store->read_pacer);
    if (!list_is_empty(&store->room_waiters) && has_room(store)) {
        log_store_wake(&store->room_waiters);
    }
}

struct log_store *log_store_open(struct loop *loop, struct dir *dir,
                                 const struct settings *settings, size_t share_count,
                                 struct error *err)
{
    struct log_store *store = NEW(struct log_store);
    store->loop = loop;
    store->root = dir;
    store->settings = settings;
    store->share_count = share_count;
    store->disk.writers.open_limit =
        MAX(MIN(loop_descriptor_limit(loop) / 4, OPEN_SEGMENTS_MAX) / share_count, 1);
    tail_pool_init(&store->tails, (size_t)settings->log_memory_bytes / share_count);
    task_init(&store->plan, loop, plan, store);
    chores_init(&store->chores, loop, dir_path(dir), &store->plan);
    store->read_lane = lane_open(loop, "log-read");
    windows_init(&store->windows, loop);
    store->read_pacer = read_pacer_open(store);
    store->read_ahead = read_ahead_open(store);
    store->shared_reads = shared_reads_open(store);
    store->primer = primer_open(store);
    store->catalog = catalog_open(store);
    store->flusher = flusher_open(store);
    store->trickle = trickle_open(store);
    store->checkpointer = checkpointer_open(store);
    store->cutter = cutter_open(store);
    store->retention = retention_open(store);
    store->cleaner = cleaner_open(store);
    store->sweeper = sweeper_open(store);
    store->scrubber = scrubber_open(store);
    store->patcher = patcher_open();
    store->renewer = renewer_open(store);
    store->keeper = keeper_open(store);
    store->abort_filer = abort_filer_open(store);
    store->gauge = gauge_open(store);
    gauge_make_room(store->gauge);
    if (!store_recover(store, err) || !gauge_start(store->gauge, err)) {
        log_store_close(&store);
    }
    return store;
}

int64_t log_store_clean_epoch(const struct log_store *store)
{
    return store->clean_epoch;
}

void log_store_drain(struct log_store *store)
{
    chores_stop(&store->chores);
    lane_close(&store->read_lane);
    store->is_shutting_down = true;
    if (!store->chores.has_failed) {
        gauge_make_room(store->gauge);
    }
    LIST_EACH (log, &store->established, struct log, in_store) {
        if (log->summary.unfiled.count > 0) {
            checkpoint_note_change(log);
        }
    }
    do {
        plan(store);
    } while (chores_finish_next(&store->chores));
}

bool log_store_shut_down(struct log_store *store, int64_t broker_epoch, struct error *err)
{
    log_store_drain(store);
    if (store->chores.has_failed) {
        *err = store->chores.failure;
        return false;
    }
    const int64_t generation = store->disk.journal.generation + 1;
    return checkpoint_rewrite(store->checkpointer, generation, err) &&
           (broker_epoch < 0 || store_record_clean_shutdown(store, broker_epoch, generation, err));
}

void log_store_close(struct log_store **store)
{
    struct log_store *closing = *store;
    *store = NULL;
    if (closing == NULL) {
        return;
    }
    chores_stop(&closing->chores);
    lane_close(&closing->read_lane);
    read_pacer_close(&closing->read_pacer);
    catalog_close(&closing->catalog);
    read_ahead_close(&closing->read_ahead);
    shared_reads_close(&closing->shared_reads);
    windows_deinit(&closing->windows);
    primer_close(&closing->primer);
    gauge_close(&closing->gauge);
    abort_filer_close(&closing->abort_filer);
    keeper_close(&closing->keeper);
    renewer_close(&closing->renewer);
    patcher_close(&closing->patcher);
    scrubber_close(&closing->scrubber);
    sweeper_close(&closing->sweeper);
    cleaner_close(&closing->cleaner);
    retention_close(&closing->retention);
    cutter_close(&closing->cutter);
    checkpointer_close(&closing->checkpointer);
    trickle_close(&closing->trickle);
    flusher_close(&closing->flusher);
    segment_writers_deinit(&closing->disk.writers);
    journal_deinit(&closing->disk.journal);
    tail_pool_deinit(&closing->tails);
    while (list_pop(&closing->room_waiters) != NULL) {
    }
    chores_deinit(&closing->chores);
    ARRAY_DEINIT(closing->futures);
    task_cancel(&closing->plan);
    memory_free(closing);
}

bool log_store_has_room(struct log_store *store, struct log_store_waiter *waiter)
{
    if (has_room(store)) {
        return true;
    }
    list_include(&store->room_waiters, &waiter->node);
    return false;
}

bool log_store_is_crowded(const struct log_store *store)
{
    return !has_room(store) && !store->chores.has_failed &&
           log_store_space(store).level == SPACE_AMPLE;
}

const char *log_store_path(const struct log_store *store)
{
    return dir_path(store->root);
}

struct log_store *log_store_of(const struct log *log)
{
    return log->store;
}

bool log_store_has_failed(const struct log_store *store)
{
    return store->chores.has_failed;
}

int64_t log_store_busy_ms(const struct log_store *store)
{
    /* A checkpoint may sync the whole file system, so it counts only once appends wait for it. */
    const int64_t checkpoint_ms =
        awaits_checkpoint(store) ? chores_busy_ms(&store->chores, LANE_CHECKPOINT) : 0;
    const int64_t write_ms = MAX(chores_busy_ms(&store->chores, LANE_WRITE), checkpoint_ms);
    return MAX(write_ms, lane_busy_ms(store->read_lane));
}
