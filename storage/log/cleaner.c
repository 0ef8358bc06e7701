#include "storage/log/cleaner.h"

#include <inttypes.h>

#include "storage/log/abort_filer.h"
#include "storage/log/checkpoint.h"
#include "storage/log/pass.h"
#include "storage/log/retention.h"
#include "storage/log/scrub.h"
#include "storage/log/swapper.h"
#include "storage/log/sweeper.h"

enum {
    LOOKS_PER_TURN = 256,
    RETRY_MS = 10000, /* After a failure. */
};

struct cleaner {
    struct log_store *store;
    struct calendar calendar;
    struct list queue;
    struct lane *lane; /* Opened for the first pass. */

    struct pass *pass;
    struct log *log; /* The pass's; NULL once it is called off. */
    struct string folder;
    struct dirt dirt;
    struct instant began;
    struct job step;
    struct instant step_began;
    struct timer pause;
    struct swapper swapper;
};

static bool is_compacted(const struct log *log)
{
    return (log->settings.cleanup_policy & CLEANUP_COMPACT) != 0 &&
           log->store->settings->cleaner_enable;
}

bool cleaner_is_at(const struct log *log)
{
    return log->store->cleaner->log == log;
}

static void enter(struct log *log, int64_t due_wall_ms)
{
    calendar_enter(&log->store->cleaner->calendar, &log->cleaning.appointment, log, due_wall_ms);
}

void cleaner_review(struct log *log)
{
    if (!cleaner_is_at(log) && !list_is_linked(&log->cleaning.in_queue)) {
        enter(log, is_compacted(log) ? DUE_AT_ONCE : DUE_NEVER);
    }
}

void cleaner_note_growth(struct log *log)
{
    struct log_cleaning *cleaning = &log->cleaning;
    const bool is_ageing = summary_active(&log->summary)->size > 0;
    if (cleaning->closed_end != log->flushing.filed_base || cleaning->is_ageing != is_ageing) {
        cleaning->closed_end = log->flushing.filed_base;
        cleaning->is_ageing = is_ageing;
        cleaner_review(log);
    }
}

void cleaner_forget(struct log *log)
{
    struct cleaner *cleaner = log->store->cleaner;
    enter(log, DUE_NEVER);
    list_remove(&log->cleaning.in_queue);
    if (cleaner_is_at(log)) {
        cleaner->log = NULL;
        swapper_call_off(&cleaner->swapper);
    }
}

static bool must_wait(const struct log *log)
{
    return log_is_busy(log) || log_is_flawed(log) || log->moving.move != NULL ||
           abort_filer_is_rescanning(log) || log_store_space(log->store).level == SPACE_NONE;
}

/* True if there is work for a pass. If not, the log waits in the calendar. */
static bool assess(struct log *log, struct dirt *dirt)
{
    if (!is_compacted(log)) {
        return false;
    }
    const struct dirt_facts facts = {
        .summary = &log->summary,
        .settings = &log->settings,
        .closed_end = log->flushing.filed_base,
        .pinned_end = log_pinned_end(log),
        .is_unfinished = log->cleaning.is_unfinished,
        .wall_ms = loop_wall_ms(log->store->loop),
    };
    *dirt = must_wait(log) ? (struct dirt){.due_wall_ms = DUE_AT_ONCE} : dirt_assess(&facts);
    if (dirt->must_roll) {
        log_roll(log);
    }
    if (dirt->dirty_end > 0 || dirt->purge_end > 0) {
        return true;
    }
    /* Later than the check that may be under way, whatever the clock has done since it began. */
    const int64_t checked_ms = MAX(facts.wall_ms, log->store->cleaner->calendar.checking_wall_ms);
    enter(log, MAX(dirt->due_wall_ms, checked_ms + 1));
    return false;
}

static void end_pass(struct cleaner *cleaner, bool removes_files, int64_t pause_ms)
{
    const struct pass_report *report = pass_report(cleaner->pass);
    const char *const suffixes[] = {SEGMENT_SUFFIX, INDEX_SUFFIX};
    for (size_t i = 0; removes_files && report->has_files && i < COUNT_OF(suffixes); i++) {
        sweep_path(cleaner->store->sweeper,
                   swap_path(&report->swap, cleaner->folder.data, suffixes[i]).text, false);
    }
    pass_close(&cleaner->pass);
    struct log *log = cleaner->log;
    cleaner->log = NULL;
    if (log != NULL) {
        retention_catch_up(log);
        abort_filer_review(log);
        if (pause_ms > 0) {
            enter(log, loop_wall_ms(cleaner->store->loop) + pause_ms);
        } else {
            list_append(&cleaner->queue, &log->cleaning.in_queue);
        }
    }
    task_schedule(&cleaner->store->plan);
}

static void record_success(struct cleaner *cleaner, const struct pass_report *report)
{
    struct loop *loop = cleaner->store->loop;
    struct log *log = cleaner->log;
    struct cleanliness *cleanliness = &log->summary.cleanliness;
    cleanliness->clean_end = report->clean_end;

    /* Even if nothing changed here: a patch could put a batch back in its transaction. */
    cleanliness->thinned_end = MAX(cleanliness->thinned_end, report->resolved_end);

    cleanliness_drop_graves(cleanliness, cleaner->dirt.purge_end);
    if (report->grave.to > 0) {
        cleanliness_add_grave(
            cleanliness, (struct grave){report->grave.from, report->grave.to, loop_wall_ms(loop)});
    }
    log->cleaning.is_unfinished = report->clean_end < cleaner->dirt.dirty_end;
    checkpoint_note_change(log);

    const double span_us = (double)MAX(loop_now(loop).us - cleaner->began.us, 1);
    diag_info(loop_diag(loop),
              "%s is cleaned up to offset %" PRId64 ": %" PRId64 " bytes read in %.3f s "
              "(%.1f MB/s), %" PRId64 " kept, %zu keys%s",
              log->folder.data, report->clean_end, report->size_before, span_us / 1e6,
              (double)report->size_before / span_us, report->size_after, report->key_count,
              log->cleaning.is_unfinished ? ", which filled log.cleaner.dedupe.buffer.size" : "");
}

static void record_failure(struct cleaner *cleaner, const struct pass_report *report)
{
    diag_error(loop_diag(cleaner->store->loop), "cannot compact %s: %s", cleaner->folder.data,
               report->err.message);
    if (report->suspect_base >= 0) {
        scrub_suspect(cleaner->log, report->suspect_base);
    }
    if (report->suspects_aborts) {
        abort_filer_suspect(cleaner->log);
    }
}

static bool may_go_on(const struct cleaner *cleaner)
{
    const struct log_store *store = cleaner->store;
    return cleaner->log != NULL && is_compacted(cleaner->log) && !must_wait(cleaner->log) &&
           !store->is_shutting_down && !log_store_has_failed(store);
}

static void take_step(struct cleaner *cleaner)
{
    cleaner->step_began = loop_now(cleaner->store->loop);
    lane_submit(cleaner->lane, &cleaner->step);
}

static void work(void *context)
{
    pass_step(((struct cleaner *)context)->pass);
}

static void follow_report(void *context)
{
    struct cleaner *cleaner = context;
    const struct pass_report *report = pass_report(cleaner->pass);
    if (!may_go_on(cleaner)) {
        end_pass(cleaner, true, 1);
        return;
    }
    switch (report->status) {
    case PASS_GOING:
        take_step(cleaner);
        break;
    case PASS_WANTS_SWAP:
        swapper_begin(&cleaner->swapper, cleaner->log, &report->swap);
        break;
    case PASS_DONE:
        record_success(cleaner, report);
        end_pass(cleaner, false, 0);
        break;
    case PASS_FAILED:
        record_failure(cleaner, report);
        end_pass(cleaner, true, RETRY_MS);
        break;
    }
}

static void on_stepped(void *context)
{
    struct cleaner *cleaner = context;
    const double seconds = (double)pass_report(cleaner->pass)->step_bytes /
                           cleaner->store->settings->cleaner_bytes_per_second;
    const struct instant due = {cleaner->step_began.us + (int64_t)(seconds * 1e6)};
    if (instant_before(loop_now(cleaner->store->loop), due)) {
        timer_start_at(&cleaner->pause, due);
    } else {
        follow_report(cleaner);
    }
}

static void on_swapped(void *context, bool is_made)
{
    struct cleaner *cleaner = context;
    if (is_made && may_go_on(cleaner)) {
        take_step(cleaner);
    } else {
        end_pass(cleaner, !is_made, 1);
    }
}

static void begin_pass(struct cleaner *cleaner, struct log *log)
{
    struct log_store *store = cleaner->store;
    struct pass_order order = {
        .name = log_segment_name(log, 0),
        .summary = &log->summary,
        .settings = &log->settings,
        .dirt = cleaner->dirt,
        .map_bytes = MAX((size_t)store->settings->cleaner_buffer_bytes / store->share_count, KIB),
        .inflated_max = store->settings->budget.stored_decompressed_bytes,
        .tag = loop_random_below(store->loop, UINT64_MAX),
    };
    loop_random(store->loop, &order.secret, sizeof order.secret);
    if (cleaner->lane == NULL) {
        cleaner->lane = lane_open(store->loop, "log-clean");
    }
    cleaner->pass = pass_open(&order);
    cleaner->log = log;
    cleaner->began = loop_now(store->loop);
    string_set(&cleaner->folder, string_bytes(log->folder));
    take_step(cleaner);
}

void cleaner_plan(struct cleaner *cleaner)
{
    if (cleaner->store->is_shutting_down) {
        return;
    }
    struct dirt dirt;
    struct log *log = NULL;
    for (size_t looks = 0;
         looks < LOOKS_PER_TURN && (log = calendar_take_due(&cleaner->calendar)) != NULL; looks++) {
        if (assess(log, &dirt)) {
            list_append(&cleaner->queue, &log->cleaning.in_queue);
        }
    }
    calendar_yield(&cleaner->calendar);

    while (cleaner->pass == NULL && !list_is_empty(&cleaner->queue)) {
        log = LIST_POP(&cleaner->queue, struct log, cleaning.in_queue);
        if (assess(log, &cleaner->dirt)) {
            begin_pass(cleaner, log);
        }
    }
}

struct cleaner *cleaner_open(struct log_store *store)
{
    struct cleaner *cleaner = NEW(struct cleaner);
    cleaner->store = store;
    cleaner->step = (struct job){.work = work, .done = on_stepped, .context = cleaner};
    calendar_init(&cleaner->calendar, &store->plan, &store->settings->cleaner_backoff_ms);
    timer_init(&cleaner->pause, store->loop, follow_report, cleaner);
    swapper_init(&cleaner->swapper, store, on_swapped, cleaner);
    return cleaner;
}

void cleaner_close(struct cleaner **cleaner)
{
    struct cleaner *closing = *cleaner;
    *cleaner = NULL;
    lane_close(&closing->lane);
    pass_close(&closing->pass);
    swapper_deinit(&closing->swapper);
    timer_stop(&closing->pause);
    calendar_deinit(&closing->calendar);
    string_deinit(&closing->folder);
    memory_free(closing);
}
