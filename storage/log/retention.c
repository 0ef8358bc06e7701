#include "storage/log/retention.h"

#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/read.h"
#include "storage/log/scrub.h"
#include "storage/log/sweeper.h"

/* Appends wait behind the chore, so it takes only this many logs at a time. */
#define LOGS_PER_CHORE 256

struct log_offset {
    struct log *log;
    int64_t offset;
};

struct log_offsets {
    ARRAY_OF(struct log_offset);
};

struct retention {
    struct log_store *store;
    struct calendar calendar;
    struct list raised;

    struct chore chore;
    struct buffer entries;
    struct log_offsets expired; /* Segments, by their base. */
    struct log_offsets deleted_ends;
};

static void enter(struct log *log, int64_t due_wall_ms)
{
    calendar_enter(&log->store->retention->calendar, &log->expiring.appointment, log, due_wall_ms);
}

void retention_forget(struct log *log)
{
    enter(log, DUE_NEVER);
    list_remove(&log->expiring.in_raised);
}

static bool is_deleted(const struct log *log, const struct segment *segment)
{
    return segment->size > 0 &&
           summary_segment_end(&log->summary, segment) <= log->summary.deleted_end;
}

/* One that compaction has emptied has no time of its own, and must not hold the next one up. */
static int64_t newest_ms(const struct summary *summary, const struct segment *segment)
{
    const bool may_be_emptied = segment->max_timestamp_ms < 0 &&
                                segment != summary_active(summary) && segment[1].size > 0 &&
                                segment[1].base_offset <= summary->cleanliness.thinned_end;
    return may_be_emptied ? MIN(segment_newest_ms(segment), segment_newest_ms(segment + 1))
                          : segment_newest_ms(segment);
}

/* When `segment` may go, if it is the oldest of a log of `size` bytes. */
static int64_t due_wall_ms(const struct log *log, const struct segment *segment, int64_t size)
{
    const struct topic_settings *settings = &log->settings;
    if (is_deleted(log, segment)) {
        return DUE_AT_ONCE;
    }
    if ((settings->cleanup_policy & CLEANUP_DELETE) == 0 || segment->size == 0) {
        return DUE_NEVER;
    }
    if (settings->retention_bytes >= 0 && size - segment->size >= settings->retention_bytes) {
        return DUE_AT_ONCE;
    }
    return settings->retention_ms < 0
               ? DUE_NEVER
               : due_after(newest_ms(&log->summary, segment), settings->retention_ms);
}

static int64_t log_due_wall_ms(const struct log *log)
{
    return due_wall_ms(log, &log->summary.segments.items[0], log->summary.size);
}

void retention_review(struct log *log)
{
    enter(log, log_due_wall_ms(log));
}

void retention_catch_up(struct log *log)
{
    retention_review(log);
    if (log_due_wall_ms(log) <= loop_wall_ms(log->store->loop)) {
        calendar_check_now(&log->store->retention->calendar);
    }
}

void retention_note_growth(struct log *log)
{
    const struct appointment *appointment = &log->expiring.appointment;
    const int64_t due = log_due_wall_ms(log);
    if (is_deleted(log, log->summary.segments.items)) {
        retention_catch_up(log); /* It was the active segment, and has been closed for this. */
    } else if (due < (appointment->log != NULL ? appointment->due_wall_ms : DUE_NEVER)) {
        enter(log, due); /* A date that is too early only costs a look. */
    }
}

static void note_raised(struct log *log)
{
    if (log_is_established(log)) {
        list_include(&log->store->retention->raised, &log->expiring.in_raised);
        task_schedule(&log->store->plan);
    }
}

void retention_resume(struct log *log)
{
    if (log_deleted_end(log) > log_durable_deleted_end(log)) {
        note_raised(log);
    }
    retention_catch_up(log);
}

void log_delete_before(struct log *log, int64_t offset)
{
    if (offset <= log->summary.deleted_end) {
        return;
    }
    ASSERT(!log_is_busy(log) && offset <= MIN(log_high_watermark(log), log_end_offset(log)));
    log->summary.deleted_end = offset;
    checkpoint_note_change(log);
    retention_resume(log);
}

/* Where the log may start now. An active segment that is due is closed, to go at the next check. */
static int64_t find_start(struct log *log, int64_t wall_ms)
{
    struct summary *summary = &log->summary;
    const struct segment *segment = summary->segments.items;
    for (int64_t size = summary->size; due_wall_ms(log, segment, size) <= wall_ms; segment++) {
        const int64_t end = summary_segment_end(summary, segment);

        /* A patch that has been overtaken would make its file again. */
        const bool may_be_patched = log->store->retention->chore.goes_first && log_is_flawed(log) &&
                                    end > summary->flaw_offset;
        if (end > summary->high_watermark || may_be_patched) {
            break;
        }
        if (end > log->flushing.filed_base) {
            const int64_t start = segment->base_offset;
            if (segment == summary_active(summary)) {
                log_roll(log);
            }
            return start;
        }
        size -= segment->size;
    }
    return segment->base_offset;
}

static void trim(struct retention *retention, struct log *log, int64_t wall_ms)
{
    const int64_t start = find_start(log, wall_ms);
    if (start == log_first_offset(log)) {
        return;
    }
    for (struct segment *segment = log->summary.segments.items; segment->base_offset < start;
         segment++) {
        ARRAY_PUSH(retention->expired, (struct log_offset){log, segment->base_offset});
    }
    summary_drop_before(&log->summary, start);
    const struct entry entry = {.kind = ENTRY_START, .id = log->id, .offset = start};
    entry_put(&retention->entries, &entry);
    checkpoint_amend(log->store->checkpointer, &entry);
    log_overtake_reads(log, start);
    scrub_note_shortened(log);
    log->checkpointing.folder_needs_sync = true;
    checkpoint_note_change(log);
    log_tell_watcher(log);
}

static void take_raised(struct retention *retention)
{
    while (!list_is_empty(&retention->raised)) {
        struct log *log = LIST_POP(&retention->raised, struct log, expiring.in_raised);
        ARRAY_PUSH(retention->deleted_ends, (struct log_offset){log, log_deleted_end(log)});
        entry_put(&retention->entries, &(struct entry){.kind = ENTRY_DELETED,
                                                       .id = log->id,
                                                       .offset = log_deleted_end(log),
                                                       .synced_end = log_high_watermark(log)});
    }
}

/*
 * While a chore waits for space, this one goes first, since it may be what frees some. Among those
 * that it overtakes can be the round of a checkpoint, which then voids its entries in the journal.
 * So that checkpoint is told of the new starts, and the deleted ends are written again in turn.
 */
void retention_plan(struct retention *retention)
{
    struct chore *chore = &retention->chore;
    const bool goes_first = retention->store->chores.lacks_space;
    if (chore_is_pending(chore) || retention->store->is_shutting_down) {
        if (goes_first && !chore->is_on_lane) {
            chore->goes_first = true;
        }
        return;
    }
    chore->goes_first = goes_first;
    if (!goes_first) {
        take_raised(retention);
    }
    const int64_t wall_ms = retention->calendar.checking_wall_ms;
    struct log *log = NULL;
    for (size_t count = 0;
         count < LOGS_PER_CHORE && (log = calendar_take_due(&retention->calendar)) != NULL;
         count++) {
        if (!log_is_busy(log) && !cleaner_is_at(log)) {
            trim(retention, log, wall_ms);
        }
        enter(log, MAX(log_due_wall_ms(log), wall_ms + 1));
    }
    if (retention->entries.size > 0) {
        chores_submit(&retention->store->chores, LANE_WRITE, chore);
    } else {
        calendar_yield(&retention->calendar);
    }
}

/* With the new starts in the journal, recovery removes any of these files that come back. */
static bool discard_expired(void *context, struct error *err)
{
    struct retention *retention = context;
    bool ok =
        journal_commit(&retention->store->disk.journal, buffer_bytes(&retention->entries), err);
    EACH (segment, retention->expired) {
        ok = ok && segment_discard(log_segment_name(segment->log, segment->offset), err);
    }
    return ok;
}

static void clear(struct retention *retention)
{
    ARRAY_DEINIT(retention->expired);
    ARRAY_DEINIT(retention->deleted_ends);
    buffer_deinit(&retention->entries);
}

static void on_discarded(void *context)
{
    struct retention *retention = context;
    EACH (segment, retention->expired) {
        sweep_segment(segment->log, segment->offset);
    }
    EACH (deleted, retention->deleted_ends) {
        struct log *log = deleted->log;
        if (retention->chore.goes_first) {
            note_raised(log);
        } else {
            log->expiring.durable_deleted_end = MIN(deleted->offset, log_deleted_end(log));
            log_tell_watcher(log);
        }
    }
    clear(retention);
}

struct retention *retention_open(struct log_store *store)
{
    struct retention *retention = NEW(struct retention);
    retention->store = store;
    retention->chore =
        (struct chore){.work = discard_expired, .done = on_discarded, .context = retention};
    calendar_init(&retention->calendar, &store->plan,
                  &store->settings->retention_check_interval_ms);
    return retention;
}

void retention_close(struct retention **retention)
{
    calendar_deinit(&(*retention)->calendar);
    clear(*retention);
    memory_free(*retention);
    *retention = NULL;
}
