#include "storage/log/retention.h"

#include "storage/log/checkpoint.h"
#include "storage/log/flush.h"
#include "storage/log/read.h"
#include "storage/log/scrub.h"
#include "storage/log/sweeper.h"

#define NEVER INT64_MAX
#define AT_ONCE 1

/* Appends wait behind the chore, so it takes only this many logs at a time. */
#define LOGS_PER_CHORE 256

struct expired_segment {
    struct log *log;
    int64_t base_offset;
};

struct retention {
    struct log_store *store;
    struct map calendar;
    struct timer timer;
    int64_t checking_wall_ms; /* While a check is under way, its time; or 0. */

    struct chore chore;
    struct buffer entries;
    struct {
        ARRAY_OF(struct expired_segment);
    } expired;
};

struct calendar_key {
    uint8_t due[sizeof(int64_t)];
    struct log_key log;
};

static struct calendar_key key_of(const struct log *log)
{
    struct calendar_key key = {.log = log_key_of(log->id)};
    store_int64(key.due, log->retention_due_wall_ms);
    return key;
}

void retention_forget(struct log *log)
{
    if (log->retention_due_wall_ms != 0) {
        const struct calendar_key key = key_of(log);
        map_remove(&log->store->retention->calendar, bytes_at(&key, sizeof key));
        log->retention_due_wall_ms = 0;
    }
}

static void enter(struct log *log, int64_t due_wall_ms)
{
    struct retention *retention = log->store->retention;
    retention_forget(log);
    if (due_wall_ms == NEVER || !log_is_established(log)) {
        return;
    }
    log->retention_due_wall_ms = due_wall_ms;
    const struct calendar_key key = key_of(log);
    map_put(&retention->calendar, bytes_at(&key, sizeof key), log);
    if (!timer_is_running(&retention->timer)) {
        timer_start(&retention->timer, log->store->settings->retention_check_interval_ms);
    }
}

/* When `segment` may go, if it is the oldest of a log of `size` bytes. */
static int64_t due_wall_ms(const struct log *log, const struct segment *segment, int64_t size)
{
    const struct topic_settings *settings = &log->settings;
    if (settings->cleanup_policy != CLEANUP_DELETE || segment->size == 0) {
        return NEVER;
    }
    if (settings->retention_bytes >= 0 && size - segment->size >= settings->retention_bytes) {
        return AT_ONCE;
    }
    const int64_t newest_ms =
        segment->max_timestamp_ms >= 0 ? segment->max_timestamp_ms : segment->last_append_wall_ms;
    if (settings->retention_ms < 0 || newest_ms >= NEVER - settings->retention_ms) {
        return NEVER;
    }
    return MAX(newest_ms + settings->retention_ms + 1, AT_ONCE);
}

static int64_t log_due_wall_ms(const struct log *log)
{
    return due_wall_ms(log, &log->summary.segments.items[0], log->summary.size);
}

void retention_review(struct log *log)
{
    enter(log, log_due_wall_ms(log));
}

void retention_note_growth(struct log *log)
{
    /* A date that is too early only costs a look. */
    const int64_t due = log_due_wall_ms(log);
    if (log->retention_due_wall_ms == 0 ? due != NEVER : due < log->retention_due_wall_ms) {
        enter(log, due);
    }
}

/* Where the log may start now. An active segment that is due is closed, to go at the next check. */
static int64_t find_start(struct log *log, int64_t wall_ms)
{
    struct summary *summary = &log->summary;
    const struct segment *segment = summary->segments.items;
    for (int64_t size = summary->size; due_wall_ms(log, segment, size) <= wall_ms; segment++) {
        const int64_t end = summary_segment_end(summary, segment);
        if (end > summary->high_watermark) {
            break;
        }
        if (end > log->flushing.filed_base) {
            const int64_t start = segment->base_offset;
            if (segment == summary_active(summary)) {
                summary_roll(summary);
                flush_request(log);
                checkpoint_note_change(log);
            }
            return start;
        }
        size -= segment->size;
    }
    return segment->base_offset;
}

static void trim(struct retention *retention, struct log *log)
{
    const int64_t start = find_start(log, retention->checking_wall_ms);
    if (start == log_start_offset(log)) {
        return;
    }
    for (struct segment *segment = log->summary.segments.items; segment->base_offset < start;
         segment++) {
        ARRAY_PUSH(retention->expired, (struct expired_segment){log, segment->base_offset});
    }
    entry_put(&retention->entries,
              &(struct entry){.kind = ENTRY_START, .id = log->id, .offset = start});
    summary_drop_before(&log->summary, start);
    log_overtake_reads(log, start);
    scrub_note_shortened(log);
    log->checkpointing.folder_needs_sync = true;
    checkpoint_note_change(log);
    log_tell_watcher(log);
}

void retention_plan(struct retention *retention)
{
    const int64_t wall_ms = retention->checking_wall_ms;
    if (wall_ms == 0 || chore_is_pending(&retention->chore) || retention->store->is_shutting_down) {
        return;
    }
    for (size_t count = 0; count < LOGS_PER_CHORE; count++) {
        const struct map_entry *first = retention->calendar.first;
        struct log *log = first != NULL ? first->value : NULL;
        if (log == NULL || log->retention_due_wall_ms > wall_ms) {
            retention->checking_wall_ms = 0;
            break;
        }
        if (!log_is_busy(log)) {
            trim(retention, log);
        }
        enter(log, MAX(log_due_wall_ms(log), wall_ms + 1));
    }
    if (retention->expired.count > 0) {
        chores_submit(&retention->store->chores, LANE_WRITE, &retention->chore);
    } else if (retention->checking_wall_ms != 0) {
        timer_start(&retention->timer, 0);
    }
}

static void on_timer(void *context)
{
    struct retention *retention = context;
    struct log_store *store = retention->store;
    if (retention->checking_wall_ms == 0) {
        retention->checking_wall_ms = loop_wall_ms(store->loop);
    }
    if (retention->calendar.count > 0) {
        timer_start(&retention->timer, store->settings->retention_check_interval_ms);
    }
    task_schedule(&store->plan);
}

/* With the new starts in the journal, recovery removes any of these files that come back. */
static bool discard_expired(void *context, struct error *err)
{
    struct retention *retention = context;
    bool ok =
        journal_commit(&retention->store->disk.journal, buffer_bytes(&retention->entries), err);
    EACH (segment, retention->expired) {
        ok = ok && segment_discard(log_segment_name(segment->log, segment->base_offset), err);
    }
    return ok;
}

static void on_discarded(void *context)
{
    struct retention *retention = context;
    EACH (segment, retention->expired) {
        sweep_segment(segment->log, segment->base_offset);
    }
    ARRAY_DEINIT(retention->expired);
    buffer_deinit(&retention->entries);
}

struct retention *retention_open(struct log_store *store)
{
    struct retention *retention = NEW(struct retention);
    retention->store = store;
    retention->chore =
        (struct chore){.work = discard_expired, .done = on_discarded, .context = retention};
    timer_init(&retention->timer, store->loop, on_timer, retention);
    return retention;
}

void retention_close(struct retention **retention)
{
    struct retention *closing = *retention;
    *retention = NULL;
    timer_stop(&closing->timer);
    map_deinit(&closing->calendar);
    ARRAY_DEINIT(closing->expired);
    buffer_deinit(&closing->entries);
    memory_free(closing);
}
