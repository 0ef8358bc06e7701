#include "storage/log/scrub.h"

#include <inttypes.h>

#include "storage/log/checkpoint.h"
#include "storage/log/failure.h"
#include "storage/log/read.h"

#define CHECK_STEP (4 * MIB)
#define ROUND_STEP MIB

/* However little a step reads, it costs a trip to the disk. */
#define ROUND_STEP_CHARGE_MIN ((int64_t)(64 * KIB))

enum {
    FIRST_ROUND_DELAY_MAX_MS = 10 * 60 * 1000,
    RETRY_MS = 100,
};

/* Takes the logs of a queue in turn, a step at a time. */
struct reader {
    struct scrubber *scrubber;
    struct list queue;
    struct timer pause;
    struct task wake;
    struct log_read *step;
    struct log_cursor *cursor; /* Whose step that is. */
};

struct scrubber {
    struct log_store *store;
    struct reader checks;
    struct reader round;
    struct timer next_round;
};

static struct index_entry start_of_segment(const struct log *log, int64_t offset)
{
    return (struct index_entry){summary_segment_at(&log->summary, offset)->base_offset, 0, -1};
}

static void enqueue(struct reader *reader, struct log_cursor *cursor, struct log *log)
{
    cursor->log = log;
    if (log_is_established(log)) {
        list_include(&reader->queue, &cursor->node);
        task_schedule(&reader->wake);
    }
}

static void drop_step(struct reader *reader, const struct log_cursor *cursor)
{
    if (reader->step != NULL && reader->cursor == cursor) {
        log_read_close(&reader->step);
        task_schedule(&reader->wake);
    }
}

void scrub_forget(struct log *log)
{
    drop_step(&log->store->scrubber->checks, &log->scrubbing.check);
    drop_step(&log->store->scrubber->round, &log->scrubbing.round);
    list_remove(&log->scrubbing.check.node);
    list_remove(&log->scrubbing.round.node);
}

static void begin_check(struct log *log, int64_t offset)
{
    log->scrubbing.check.at = start_of_segment(log, offset);
    log->scrubbing.awaits_patch = false;
    enqueue(&log->store->scrubber->checks, &log->scrubbing.check, log);
}

void scrub_suspect(struct log *log, int64_t offset)
{
    if (!log_is_flawed(log) && !list_is_linked(&log->scrubbing.check.node)) {
        begin_check(log, offset);
    }
}

void scrub_resume_check(struct log *log)
{
    struct log_cursor *check = &log->scrubbing.check;
    if (!log_is_flawed(log)) {
        return;
    }
    if (check->log == NULL) {
        begin_check(log, log->summary.flaw_offset);
    } else {
        enqueue(&log->store->scrubber->checks, check, log);
    }
}

static void set_flaw(struct log *log, int64_t offset)
{
    log->summary.flaw_offset = offset;
    log->scrubbing.awaits_patch = offset >= 0;
    checkpoint_note_change(log);
    log_tell_watcher(log);
}

void scrub_distrust(struct log *log, int64_t base_offset)
{
    struct summary *summary = &log->summary;
    if (base_offset >= log_end_offset(log) ||
        summary_segment_at(summary, base_offset)->base_offset != base_offset) {
        return;
    }
    drop_step(&log->store->scrubber->checks, &log->scrubbing.check);
    list_remove(&log->scrubbing.check.node);
    log->scrubbing.check.log = NULL;
    summary->distrusted_end =
        MAX(summary->distrusted_end, MAX(summary->flaw_offset, base_offset) + 1);
    set_flaw(log, log_is_flawed(log) ? MIN(summary->flaw_offset, base_offset) : base_offset);
    log->scrubbing.awaits_patch = false;
}

static void keep_inside(const struct log *log, struct log_cursor *cursor)
{
    if (cursor->at.offset < log_first_offset(log) || cursor->at.offset > log_end_offset(log)) {
        cursor->at = start_of_segment(log, cursor->at.offset);
    }
}

void scrub_note_shortened(struct log *log)
{
    drop_step(&log->store->scrubber->checks, &log->scrubbing.check);
    drop_step(&log->store->scrubber->round, &log->scrubbing.round);
    if (log_is_flawed(log) && log->scrubbing.check.at.offset < log_first_offset(log)) {
        begin_check(log, log->summary.flaw_offset);
    }
    keep_inside(log, &log->scrubbing.check);
    keep_inside(log, &log->scrubbing.round);
    log->scrubbing.awaits_patch &= log_is_flawed(log);
}

static void step_over(struct reader *reader, struct log_cursor *cursor, int64_t from, int64_t to)
{
    if (cursor->at.offset >= from && cursor->at.offset < to) {
        drop_step(reader, cursor);
        cursor->at = (struct index_entry){to, 0, -1};
    }
}

void scrub_note_replaced(struct log *log, int64_t from, int64_t to)
{
    step_over(&log->store->scrubber->checks, &log->scrubbing.check, from, to);
    step_over(&log->store->scrubber->round, &log->scrubbing.round, from, to);
}

static void join_round(struct log *log)
{
    struct scrubber *scrubber = log->store->scrubber;
    if (scrubber->store->settings->scrub_bytes_per_second > 0 &&
        !list_is_linked(&log->scrubbing.round.node)) {
        log->scrubbing.round.at = start_of_segment(log, 0);
        log->scrubbing.round_end = log_end_offset(log);
        enqueue(&scrubber->round, &log->scrubbing.round, log);
    }
}

static void take_check_step(struct reader *reader, struct log *log, const struct verdict *verdict)
{
    struct log_cursor *cursor = &log->scrubbing.check;
    struct diag *diag = loop_diag(log->store->loop);
    const int64_t next_base =
        summary_segment_end(&log->summary, summary_segment_at(&log->summary, cursor->at.offset));
    cursor->at = verdict->reached;
    if (verdict->failure != NULL && !failure_means_loss(verdict->failure)) {
        timer_start(&reader->pause, RETRY_MS);
    } else if (verdict->failure != NULL) {
        if (log->summary.flaw_offset != cursor->at.offset) {
            diag_error(diag,
                       "%s has a bad batch at offset %" PRId64 ", and needs a peer's copy: %s",
                       log->folder.data, cursor->at.offset, verdict->failure->message);
        }
        list_remove(&cursor->node);
        set_flaw(log, cursor->at.offset);
    } else if (verdict->is_at_end && next_base < log->summary.distrusted_end) {
        cursor->at = start_of_segment(log, next_base);
    } else if (verdict->is_at_end) {
        list_remove(&cursor->node);
        if (log_is_flawed(log)) {
            diag_info(diag, "%s is whole again", log->folder.data);
            log->summary.distrusted_end = 0;
            set_flaw(log, -1);
            join_round(log); /* Suspicions about its other segments were put off. */
        }
    }
}

static void take_round_step(struct reader *reader, struct log *log, const struct verdict *verdict)
{
    struct log_cursor *cursor = &log->scrubbing.round;
    const struct segment *segment = summary_segment_at(&log->summary, cursor->at.offset);
    const int64_t size =
        MAX(verdict->reached.position - cursor->at.position, ROUND_STEP_CHARGE_MIN);
    timer_start(&reader->pause, size * 1000 / log->store->settings->scrub_bytes_per_second);
    if (verdict->failure != NULL) {
        scrub_suspect(log, cursor->at.offset);
    }
    const bool has_more = verdict->reached.offset < log->scrubbing.round_end;
    if (has_more && verdict->failure == NULL && !verdict->is_at_end) {
        cursor->at = verdict->reached;
    } else if (has_more && segment != summary_active(&log->summary) && !log_is_flawed(log)) {
        cursor->at = start_of_segment(log, segment[1].base_offset);
    } else {
        list_remove(&cursor->node);
    }
}

static void advance(void *context)
{
    struct reader *reader = context;
    const bool is_check = reader == &reader->scrubber->checks;
    if (reader->step != NULL) {
        if (!log_read_result(reader->step)->is_done) {
            return;
        }
        struct verdict verdict;
        if (log_verify_result(reader->step, &verdict)) {
            (is_check ? take_check_step : take_round_step)(reader, reader->cursor->log, &verdict);
        }
        log_read_close(&reader->step);
    }
    if (list_is_empty(&reader->queue) || timer_is_running(&reader->pause)) {
        return;
    }
    reader->cursor = LIST_FRONT(&reader->queue, struct log_cursor, node);
    if (log_is_busy(reader->cursor->log)) {
        timer_start(&reader->pause, RETRY_MS);
        return;
    }
    reader->step = log_verify_open(reader->cursor->log, reader->cursor->at,
                                   is_check ? CHECK_STEP : ROUND_STEP, &reader->wake);
}

/* It starts at a random log, so that a broker that often restarts still gets to all of them. */
static void begin_round(void *context)
{
    struct scrubber *scrubber = context;
    struct log_store *store = scrubber->store;
    timer_start(&scrubber->next_round, store->settings->scrub_interval_ms);
    if (!list_is_empty(&scrubber->round.queue)) {
        return;
    }
    LIST_EACH (log, &store->established, struct log, in_store) {
        if (log_size_bytes(log) > 0) {
            join_round(log);
        }
    }
    struct list *queue = &scrubber->round.queue;
    for (uint64_t turns = loop_random_below(store->loop, MAX(queue->count, 1)); turns > 0;
         turns--) {
        list_append(queue, list_pop(queue));
    }
}

static void reader_init(struct reader *reader, struct scrubber *scrubber)
{
    reader->scrubber = scrubber;
    timer_init(&reader->pause, scrubber->store->loop, advance, reader);
    task_init(&reader->wake, scrubber->store->loop, advance, reader);
}

static void reader_deinit(struct reader *reader)
{
    timer_stop(&reader->pause);
    task_cancel(&reader->wake);
}

struct scrubber *scrubber_open(struct log_store *store)
{
    struct scrubber *scrubber = NEW(struct scrubber);
    scrubber->store = store;
    reader_init(&scrubber->checks, scrubber);
    reader_init(&scrubber->round, scrubber);
    timer_init(&scrubber->next_round, store->loop, begin_round, scrubber);
    if (store->settings->scrub_bytes_per_second > 0) {
        timer_start(&scrubber->next_round,
                    MIN(store->settings->scrub_interval_ms, FIRST_ROUND_DELAY_MAX_MS));
    }
    return scrubber;
}

void scrubber_close(struct scrubber **scrubber)
{
    struct scrubber *closing = *scrubber;
    *scrubber = NULL;
    reader_deinit(&closing->checks);
    reader_deinit(&closing->round);
    timer_stop(&closing->next_round);
    memory_free(closing);
}
