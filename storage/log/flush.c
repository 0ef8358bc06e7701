#include "storage/log/flush.h"

#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/cut.h"
#include "storage/log/handover.h"
#include "storage/log/pace.h"
#include "storage/log/retention.h"
#include "storage/log/round.h"

/*
 * A log that brings this much to one round skips the journal. A sync of its own is dear, so it
 * takes more if it needs one. docs/storage.md has the measurements.
 */
#define OWN_WRITE_MIN ((int64_t)(128 * KIB))
#define OWN_SYNC_MIN ((int64_t)(512 * KIB))

/* A relaxed log that brings this much may leave the page cache, until it brings little again. */
#define OWN_DIRECT_MIN ((int64_t)(512 * KIB))

/* What the journal has is written to the segment once there is this much. */
#define LAZY_WRITE_MIN MIB

/* A crash loses the index entries of at most this many bytes before a checkpoint. */
#define UNINDEXED_MAX ((int64_t)(512 * KIB))

/* Each roll costs four syncs, and a round must end long before it looks like a stalled disk. */
#define ROLLS_PER_ROUND 16

/* Files and memory that have not been used for this long are given back. */
#define IDLE_MS 20000

/* What a round will have done for one log. */
struct promise {
    struct log *log;
    int64_t end_offset;
    int64_t active_base;
    bool is_written;
    bool is_synced;
    bool is_complete;
    bool is_last; /* Before a handover. */
};

struct flusher {
    struct log_store *store;
    struct list queue;
    struct chore chore;
    struct round round;
    struct {
        ARRAY_OF(struct promise);
    } promises;
    struct pace pace;
    struct instant round_began;
    int64_t paced_size; /* What the round writes directly only because the pace allows it. */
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

/* How many bytes have been appended since the last round, if no segment was closed meanwhile. */
static int64_t fresh_size(const struct log *log)
{
    const int64_t from = log->flushing.flushed_end;
    return from < log->summary.end_offset
               ? summary_active(&log->summary)->size - tail_position(&log->tail, from)
               : 0;
}

static struct part_range gather(struct round *round, const struct log *log, int64_t from,
                                int64_t to)
{
    const size_t first = round->parts.count;
    tail_gather(&log->tail, from, to, &round->parts);
    return (struct part_range){first, round->parts.count - first};
}

static void plan_journal_entry(struct round *round, const struct log *log, bool sync)
{
    const int64_t from = log->flushing.flushed_end;
    const int64_t end = log->summary.end_offset;
    const struct entry entry = {.kind = ENTRY_DATA,
                                .id = log->id,
                                .offset = log->flushing.filed_base,
                                .position = tail_position(&log->tail, from),
                                .synced_end = sync ? end : 0};
    ARRAY_PUSH(round->journaled, (struct journal_write){entry, gather(round, log, from, end)});
    round->syncs_journal |= sync;
}

static bool must_complete(const struct log *log)
{
    return log->flushing.completion == COMPLETION_WANTED || log->flushing.is_last_round;
}

static bool index_is_due(const struct log *log)
{
    const struct summary *summary = &log->summary;
    const struct index_entries *unfiled = &summary->unfiled;
    return must_complete(log) || log->store->is_shutting_down ||
           (log->flushing.must_settle && unfiled->count > 0 &&
            summary_active(summary)->size - unfiled->items[0].position >= UNINDEXED_MAX);
}

static struct part_range take_index_entries(struct round *round, struct log *log,
                                            struct segment *segment)
{
    struct index_entries *unfiled = &log->summary.unfiled;
    const int64_t end = summary_segment_end(&log->summary, segment);
    struct part_range taken = {.first = round->index_entries.count};
    for (; taken.count < unfiled->count && unfiled->items[taken.count].offset < end;
         taken.count++) {
        ARRAY_PUSH(round->index_entries, unfiled->items[taken.count]);
    }
    if (taken.count == unfiled->count) {
        ARRAY_DEINIT(*unfiled);
    } else {
        ARRAY_REMOVE(*unfiled, 0, taken.count);
    }
    log->checkpointing.folder_needs_sync |= taken.count > 0 && segment->index_count == 0;
    segment->index_count += (int64_t)taken.count;
    log->checkpointing.index_needs_sync |= taken.count > 0;
    return taken;
}

/* `fresh` is how much of the log no round has taken yet. */
static enum write_path choose_path(struct flusher *flusher, struct log *log, int64_t fresh)
{
    if (log->settings.durability == DURABILITY_SYNC) {
        return WRITE_DIRECT_IF_LARGE;
    }
    struct log_flushing *flushing = &log->flushing;
    flushing->is_paced = fresh >= (flushing->is_paced ? OWN_WRITE_MIN : OWN_DIRECT_MIN) &&
                         pace_allows_direct(&flusher->pace, flusher->round_began);
    if (!flushing->is_paced) {
        return WRITE_CACHED;
    }
    flusher->paced_size += fresh;
    return WRITE_DIRECT_IF_LARGE;
}

static struct segment *filed_segment(const struct log *log)
{
    return summary_segment_at(&log->summary, log->flushing.filed_base);
}

static int64_t pending_rolls(const struct log *log)
{
    const struct segment *active = summary_active(&log->summary);
    return active->base_offset != log->flushing.filed_base ? active - filed_segment(log) : 0;
}

/* Writes all that the log has up to the end of `last`, and closes the segments before that. */
static void plan_segment_writes(struct round *round, struct log *log, const struct segment *last,
                                enum write_path path, bool sync)
{
    const struct summary *summary = &log->summary;
    const struct log_flushing *flushing = &log->flushing;
    for (struct segment *segment = filed_segment(log); segment <= last; segment++) {
        const int64_t from = MAX(log->tail.written_end, segment->base_offset);
        const int64_t to = summary_segment_end(summary, segment);
        struct segment_write write = {
            .writer = &log->writer,
            .name = log_segment_name(log, segment->base_offset),
            .position = from < to ? tail_position(&log->tail, from) : segment->size,
            .parts = gather(round, log, from, to),
            .filed_entries = segment->index_count,
            .path = path,
            .creates = segment->base_offset != flushing->filed_base,
            .unpads = flushing->must_settle || must_complete(log),
            .syncs = sync,
            .releases = flushing->is_last_round,
            .closes = segment != last,
        };
        if (write.closes || index_is_due(log)) {
            write.index_entries = take_index_entries(round, log, segment);
        }
        ARRAY_PUSH(round->written, write);
    }
    log->checkpointing.segment_needs_sync = !sync;
}

static void plan_log(struct flusher *flusher, struct log *log)
{
    struct log_flushing *flushing = &log->flushing;
    struct promise promise = {
        .log = log,
        .end_offset = log->summary.end_offset,
        .active_base = summary_active(&log->summary)->base_offset,
        .is_complete = flushing->completion == COMPLETION_WANTED,
        .is_last = flushing->is_last_round,
    };
    promise.is_synced = must_complete(log) || flushing->sync_wanted > flushing->synced_end;

    /* The journal can vouch for new bytes only if all before them are safe already. */
    bool skips_journal = must_complete(log) || promise.active_base != flushing->filed_base ||
                         (promise.is_synced && flushing->synced_end < flushing->flushed_end);
    const int64_t fresh = skips_journal ? 0 : fresh_size(log);
    skips_journal |= fresh >= (promise.is_synced ? OWN_SYNC_MIN : OWN_WRITE_MIN);
    promise.is_written = skips_journal || flushing->must_write || flushing->must_settle ||
                         log->tail.unwritten_size >= LAZY_WRITE_MIN;

    if (!skips_journal && fresh > 0 && (promise.is_synced || !promise.is_written)) {
        plan_journal_entry(&flusher->round, log, promise.is_synced);
    }
    if (promise.is_written) {
        plan_segment_writes(&flusher->round, log, summary_active(&log->summary),
                            choose_path(flusher, log, fresh), promise.is_synced && skips_journal);
    }
    flushing->must_write = flushing->must_settle = flushing->is_last_round = false;
    ARRAY_PUSH(flusher->promises, promise);
    if (promise.is_last) {
        handover_hold(log);
    }
}

/* Takes the log through its first `rolls` only. All that was asked of it stays asked. */
static void plan_first_rolls(struct flusher *flusher, struct log *log, int64_t rolls)
{
    const struct segment *last = filed_segment(log) + rolls;
    const struct promise promise = {
        .log = log,
        .end_offset = summary_segment_end(&log->summary, last),
        .active_base = last->base_offset,
        .is_written = true,
        .is_synced = log->flushing.sync_wanted > log->flushing.synced_end,
    };
    plan_segment_writes(&flusher->round, log, last, choose_path(flusher, log, 0),
                        promise.is_synced);
    ARRAY_PUSH(flusher->promises, promise);
}

static bool has_too_many_rolls(const struct flusher *flusher)
{
    int64_t rolls = 0;
    LIST_EACH (log, &flusher->queue, struct log, flushing.in_queue) {
        rolls += pending_rolls(log);
    }
    return rolls > ROLLS_PER_ROUND;
}

/* Leaves in the queue the logs whose rolls do not all fit. */
static void plan_logs(struct flusher *flusher, bool checkpoints)
{
    int64_t rolls_left = ROLLS_PER_ROUND;
    struct log *unfinished = NULL;
    LIST_EACH (log, &flusher->queue, struct log, flushing.in_queue) {
        const int64_t rolls = pending_rolls(log);
        if (rolls <= rolls_left) {
            list_remove(&log->flushing.in_queue);
            log->flushing.is_last_round =
                log->moving.handover != NULL && handover_take_round(log, checkpoints);
            plan_log(flusher, log);
        } else if (rolls_left > 0) {
            plan_first_rolls(flusher, log, rolls_left);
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
        log->flushing.must_write = true;
        flush_request(log);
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
    if (!checkpoints && !flusher->closes_idle_files && list_is_empty(&flusher->queue)) {
        return;
    }
    flusher->round_began = loop_now(store->loop);
    flusher->paced_size = 0;
    plan_logs(flusher, checkpoints);
    if (checkpoints) {
        checkpoint_capture(store->checkpointer);
    }
    flusher->round.turns_journal = checkpoints;
    flusher->round.closes_idle_files = flusher->closes_idle_files;
    flusher->closes_idle_files = false;
    chores_submit(&store->chores, LANE_WRITE, &flusher->chore);
}

static bool run_round(void *context, struct error *err)
{
    struct flusher *flusher = context;
    struct log_store *store = flusher->store;
    return round_run(&flusher->round, store->root, &store->disk.journal, &store->disk.writers, err);
}

static void keep(const struct promise *promise)
{
    struct log *log = promise->log;
    struct log_flushing *flushing = &log->flushing;
    if (flushing->flushed_end < promise->end_offset ||
        (promise->is_synced && flushing->synced_end < promise->end_offset)) {
        log_tell_watcher(log);
    }
    flushing->flushed_end = promise->end_offset;
    flushing->filed_base = promise->active_base;
    if (promise->is_synced) {
        flushing->synced_end = promise->end_offset;
    }
    if (promise->is_written) {
        tail_mark_written(&log->tail, promise->end_offset);
    }
    if (promise->is_complete) {
        flushing->completion = COMPLETION_REACHED;
        cut_note_flushed(log);
    }
    if (promise->is_last) {
        handover_note_flushed(log);
    }
    retention_note_growth(log);
    cleaner_note_growth(log);
}

static void finish_round(void *context)
{
    struct flusher *flusher = context;
    EACH (promise, flusher->promises) {
        keep(promise);
    }
    flusher->promises.count = 0;
    if (flusher->paced_size > 0) {
        pace_note_round(&flusher->pace, flusher->paced_size, flusher->round_began,
                        loop_now(flusher->store->loop));
    }
    flusher->journal_size = flusher->round.journal_size;
    if (flusher->round.turns_journal) {
        checkpoint_commit(flusher->store->checkpointer, flusher->round.generation);
    }
    if ((flusher->round.has_open_files || !tail_pool_is_empty(&flusher->store->tails)) &&
        !timer_is_running(&flusher->idle_timer)) {
        timer_start(&flusher->idle_timer, IDLE_MS);
    }
    round_clear(&flusher->round);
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
    flusher->round.chore = &flusher->chore;
    timer_init(&flusher->idle_timer, store->loop, on_idle_timer, flusher);
    return flusher;
}

void flusher_close(struct flusher **flusher)
{
    timer_stop(&(*flusher)->idle_timer);
    round_deinit(&(*flusher)->round);
    ARRAY_DEINIT((*flusher)->promises);
    memory_free(*flusher);
    *flusher = NULL;
}
