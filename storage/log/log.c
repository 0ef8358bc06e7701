#include "storage/log/abort_filer.h"
#include "storage/log/abort_search.h"
#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/flush.h"
#include "storage/log/keeper.h"
#include "storage/log/read.h"
#include "storage/log/read_pacer.h"
#include "storage/log/rescan.h"
#include "storage/log/retention.h"
#include "storage/log/scrub.h"
#include "storage/log/trickle.h"

#define DEFERRED_SIZE_MAX ((int64_t)(16 * MIB))
#define DEFERRED_MS_MAX 1000

struct log *log_open(struct log_store *store, struct log_id id, struct bytes folder,
                     struct summary *summary)
{
    struct log *log = NEW(struct log);
    log->store = store;
    log->id = id;
    log->folder = string_copy(folder);
    log->settings = store->settings->topic_defaults;
    log->settings.durability = DURABILITY_SYNC;
    log->settings.retention_ms = log->settings.retention_bytes = -1;
    log->settings.cleanup_policy = CLEANUP_DELETE;
    log->summary = *summary;
    log->expiring.durable_deleted_end = summary->deleted_end;
    *summary = (struct summary){0};
    log_restart_tail(log);
    return log;
}

void log_restart_tail(struct log *log)
{
    struct log_flushing *flushing = &log->flushing;
    const int64_t end = log->summary.end_offset;
    tail_reset(&log->tail, end);
    flushing->flushed_end = flushing->synced_end = flushing->sync_wanted = end;
    flushing->filed_base = summary_active(&log->summary)->base_offset;
}

void log_withdraw(struct log *log)
{
    list_remove(&log->in_store);
    list_remove(&log->flushing.in_queue);
    list_remove(&log->checkpointing.in_changed);
    list_remove(&log->cutting.in_queue);
    trickle_forget(log);
    retention_forget(log);
    cleaner_forget(log);
    scrub_forget(log);
    keeper_forget(log);
    abort_filer_forget(log);
    log_overtake_abort_searches(log);
}

void log_close(struct log **log)
{
    struct log *closing = *log;
    *log = NULL;
    log_overtake_reads(closing, INT64_MAX);
    log_withdraw(closing);
    while (list_pop(&closing->pins) != NULL) {
    }
    segment_writer_close(&closing->writer);
    tail_reset(&closing->tail, 0);
    summary_deinit(&closing->summary);
    rescan_close(&closing->cutting.rescan);
    string_deinit(&closing->folder);
    memory_free(closing);
}

void log_configure(struct log *log, const struct topic_settings *settings)
{
    log->settings = *settings;
    if (settings->durability == DURABILITY_SYNC && !log_is_busy(log)) {
        log_ensure_synced(log);
    }
    retention_review(log);
    cleaner_review(log);
}

void log_watch(struct log *log, struct task *task)
{
    log->watcher = task;
}

void log_tell_watcher(const struct log *log)
{
    if (log->watcher != NULL) {
        task_schedule(log->watcher);
    }
}

int64_t log_first_offset(const struct log *log)
{
    return summary_start(&log->summary);
}

int64_t log_start_offset(const struct log *log)
{
    return MAX(log_first_offset(log), log->summary.deleted_end);
}

int64_t log_deleted_end(const struct log *log)
{
    return log->summary.deleted_end;
}

int64_t log_durable_deleted_end(const struct log *log)
{
    return log->expiring.durable_deleted_end;
}

struct log_compaction log_compaction(const struct log *log)
{
    const struct cleanliness *cleanliness = &log->summary.cleanliness;
    return (struct log_compaction){cleanliness->clean_end, cleanliness->thinned_end,
                                   cleanliness->purged_end, cleanliness->copied_clean_end};
}

void log_note_source(struct log *log, int64_t clean_end)
{
    const int64_t end = log_end_offset(log);
    int64_t *copied = &log->summary.cleanliness.copied_clean_end;
    *copied = end == log_first_offset(log) ? clean_end : MIN(*copied, MAX(clean_end, end));
}

void log_pin(struct log *log, struct log_pin *pin, int64_t offset)
{
    pin->offset = offset;
    list_include(&log->pins, &pin->node);
}

int64_t log_pinned_end(const struct log *log)
{
    int64_t lowest = INT64_MAX;
    LIST_EACH (pin, &log->pins, struct log_pin, node) {
        lowest = MIN(lowest, pin->offset);
    }
    return lowest;
}

int64_t log_end_offset(const struct log *log)
{
    return log->summary.end_offset;
}

int64_t log_size_bytes(const struct log *log)
{
    return log->summary.size;
}

int64_t log_durable_end(const struct log *log)
{
    /* Closing a segment syncs it, so what lies before the last file is safe in any mode. */
    const struct log_flushing *flushing = &log->flushing;
    const int64_t end = log->settings.durability == DURABILITY_SYNC
                            ? MAX(flushing->synced_end, flushing->filed_base)
                            : flushing->flushed_end;
    return log_is_flawed(log) ? MIN(end, log->summary.flaw_offset) : end;
}

bool log_is_established(const struct log *log)
{
    return list_is_linked(&log->in_store);
}

bool log_is_busy(const struct log *log)
{
    return log->cutting.is_under_way;
}

bool log_is_damaged(const struct log *log)
{
    return log->summary.lost_end > log->summary.end_offset;
}

void log_accept_loss(struct log *log)
{
    log->summary.lost_end = 0;
    checkpoint_note_change(log);
}

bool log_is_flawed(const struct log *log)
{
    return log->summary.flaw_offset >= 0;
}

bool log_ensure_synced(struct log *log)
{
    const int64_t end = log_end_offset(log);
    if (log->flushing.sync_wanted < end) {
        log->flushing.sync_wanted = end;
        if (!log_is_busy(log)) { /* A cut syncs it anyway. */
            flush_request(log);
        }
    }
    return log_is_established(log) && !log_is_busy(log) && log->flushing.synced_end == end;
}

void log_defer_syncs(struct log *log, bool defers)
{
    log->flushing.defers_syncs = defers;
    if (!defers && log->flushing.deferred_size > 0) {
        log->flushing.deferred_size = 0;
        log_ensure_synced(log);
    }
}

/* Counts an append whose sync can wait. False if it cannot. */
static bool defer_sync(struct log *log, size_t size)
{
    struct log_flushing *flushing = &log->flushing;
    if (!flushing->defers_syncs) {
        return false;
    }
    const struct instant now = loop_now(log->store->loop);
    if (flushing->deferred_size == 0) {
        flushing->deferred_since = now;
    }
    flushing->deferred_size += (int64_t)size;
    if (flushing->deferred_size >= DEFERRED_SIZE_MAX ||
        instant_ms_between(flushing->deferred_since, now) >= DEFERRED_MS_MAX) {
        flushing->deferred_size = 0;
    }
    return flushing->deferred_size > 0;
}

int64_t log_high_watermark(const struct log *log)
{
    return log->summary.high_watermark;
}

void log_set_high_watermark(struct log *log, int64_t offset)
{
    if (offset != log->summary.high_watermark) {
        log->summary.high_watermark = offset;
        endings_settle(&log->summary.endings, offset);
        abort_filer_review(log);
        checkpoint_note_change(log);
    }
}

void log_roll(struct log *log)
{
    summary_roll(&log->summary);
    flush_request(log);
    checkpoint_note_change(log);
}

static bool needs_roll(const struct log *log, size_t size, int64_t wall_ms)
{
    const struct segment *active = summary_active(&log->summary);
    return active->size > 0 && (active->size + (int64_t)size > log->settings.segment_bytes ||
                                wall_ms - active->first_append_wall_ms > log->settings.segment_ms);
}

void log_append(struct log *log, const struct batch *batch)
{
    const struct batch_header *header = &batch->header;
    struct summary *summary = &log->summary;
    ASSERT(!log_is_busy(log) && header->base_offset == summary->end_offset);
    const int64_t wall_ms = loop_wall_ms(log->store->loop);
    if (needs_roll(log, header->size, wall_ms)) {
        summary_roll(summary);
    }
    tail_append(&log->store->tails, &log->tail, batch, summary_active(summary)->size);
    const size_t producer_count = summary->producers.by_id.count;
    summary_note(summary, batch, wall_ms, log->settings.index_interval_bytes);
    if (summary->producers.by_id.count > producer_count) {
        census_note_producer(log->store);
    }

    /* A transaction's outcome must not outlive its records. */
    if ((log->settings.durability == DURABILITY_SYNC && !defer_sync(log, header->size)) ||
        header->is_transactional || header->is_control) {
        log->flushing.sync_wanted = header->end_offset;
    }
    flush_request(log);
    checkpoint_note_append(log, header->size);
    read_pacer_note_append(log, header->size, wall_ms);
    log->store->appended_size += (int64_t)header->size;
}

int32_t log_last_epoch(const struct log *log)
{
    return epochs_last(&log->summary.epochs);
}

int32_t log_epoch_at(const struct log *log, int64_t offset)
{
    return offset < log_end_offset(log) ? epochs_at(&log->summary.epochs, offset) : -1;
}

struct epoch_end log_epoch_end(const struct log *log, int32_t epoch)
{
    return epochs_end(&log->summary.epochs, epoch, log_end_offset(log));
}

struct sequence_verdict log_check_sequence(const struct log *log, const struct batch_header *batch)
{
    return producers_check(&log->summary.producers, batch);
}

size_t log_open_transaction_count(const struct log *log)
{
    return log->summary.producers.by_open_offset.count;
}

struct marker_verdict log_check_marker(const struct log *log, const struct marker *marker)
{
    return producers_check_marker(&log->summary.producers, marker);
}

int64_t log_stable_offset(const struct log *log)
{
    return MAX(summary_stable_offset(&log->summary), log_start_offset(log));
}

const struct producers *log_producers(const struct log *log)
{
    return &log->summary.producers;
}

bool log_read_tail(struct log *log, struct log_range range, struct chain *out, int64_t *next)
{
    return range.from >= log_first_offset(log) &&
           tail_read(&log->store->tails, &log->tail, range, out, next);
}
