#include "storage/log/round_plan.h"

#include "storage/log/cleaner.h"
#include "storage/log/cut.h"
#include "storage/log/handover.h"
#include "storage/log/retention.h"
#include "storage/log/trickle.h"

/*
 * A log that brings this much to one round skips the journal. A sync of its own is dear, so it
 * takes more if it needs one. docs/storage.md has the measurements.
 */
#define OWN_WRITE_MIN ((int64_t)(12 * KIB))
#define OWN_SYNC_MIN ((int64_t)(256 * KIB))

/* A relaxed log may leave the page cache from the first size on, and returns below the second. */
#define OWN_DIRECT_MIN ((int64_t)(512 * KIB))
#define STAY_DIRECT_MIN ((int64_t)(128 * KIB))

/* A crash loses the index entries of at most this many bytes before a checkpoint. */
#define UNINDEXED_MAX ((int64_t)(512 * KIB))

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
static enum write_path choose_path(struct round_plan *plan, struct log *log, int64_t fresh)
{
    if (log->settings.durability == DURABILITY_SYNC) {
        return WRITE_DIRECT_IF_LARGE;
    }
    struct log_flushing *flushing = &log->flushing;
    flushing->is_paced = fresh >= (flushing->is_paced ? STAY_DIRECT_MIN : OWN_DIRECT_MIN) &&
                         pace_allows_direct(&plan->pace, plan->began);
    if (!flushing->is_paced) {
        return WRITE_CACHED;
    }
    plan->paced_size += fresh;
    return WRITE_DIRECT_IF_LARGE;
}

static struct segment *filed_segment(const struct log *log)
{
    return summary_segment_at(&log->summary, log->flushing.filed_base);
}

int64_t round_plan_count_rolls(const struct log *log)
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

void round_plan_add(struct round_plan *plan, struct log *log)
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
    promise.is_written =
        skips_journal || flushing->must_write || flushing->must_settle || trickle_is_bypassed(log);

    if (!skips_journal && fresh > 0 && (promise.is_synced || !promise.is_written)) {
        plan_journal_entry(&plan->round, log, promise.is_synced);
    }
    if (promise.is_written) {
        plan_segment_writes(&plan->round, log, summary_active(&log->summary),
                            choose_path(plan, log, fresh), promise.is_synced && skips_journal);
        trickle_forget(log);
    } else {
        trickle_note_unwritten(log);
    }
    plan->fresh_size += fresh;
    flushing->must_write = flushing->must_settle = flushing->is_last_round = false;
    ARRAY_PUSH(plan->promises, promise);
    if (promise.is_last) {
        handover_hold(log);
    }
}

void round_plan_add_rolls(struct round_plan *plan, struct log *log, int64_t rolls)
{
    const struct segment *last = filed_segment(log) + rolls;
    const struct promise promise = {
        .log = log,
        .end_offset = summary_segment_end(&log->summary, last),
        .active_base = last->base_offset,
        .is_written = true,
        .is_synced = log->flushing.sync_wanted > log->flushing.synced_end,
    };
    plan_segment_writes(&plan->round, log, last, choose_path(plan, log, 0), promise.is_synced);
    ARRAY_PUSH(plan->promises, promise);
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

void round_plan_keep(struct round_plan *plan, struct instant now)
{
    EACH (promise, plan->promises) {
        keep(promise);
    }
    if (plan->paced_size > 0) {
        pace_note_round(&plan->pace, plan->paced_size, plan->began, now);
    }
    plan->promises.count = 0;
    plan->fresh_size = plan->paced_size = 0;
    round_clear(&plan->round);
}

void round_plan_deinit(struct round_plan *plan)
{
    round_deinit(&plan->round);
    ARRAY_DEINIT(plan->promises);
}
