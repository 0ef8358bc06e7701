#include "storage/log/abort_filer.h"

#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/cut.h"
#include "storage/log/failure.h"
#include "storage/log/read.h"
#include "storage/log/rescan.h"
#include "storage/log/scrub.h"

enum {
    RETRY_MS = 1000
};

enum step_kind {
    STEP_NONE,
    STEP_RESCAN,
    STEP_VERIFY,
    STEP_FILE,
    STEP_TIDY,
};

/* It holds a copy of all it needs. */
struct step {
    enum step_kind kind;
    struct log *log; /* NULL once it has been forgotten. */
    struct path folder;

    struct rescan *rescan; /* The log's, for the time of the step. */
    int64_t base_offset;
    int64_t size;
    int64_t end_offset;
    int64_t wall_ms;

    struct aborts aborts;
    struct abort_filing filing;

    bool has_succeeded;
    struct error err;
};

struct abort_filer {
    struct log_store *store;
    struct lane *lane; /* Opened when it is first needed. */
    struct list queue;
    struct list resting; /* Their last step has failed. */
    struct task wake;
    struct timer retry;
    struct job job;
    struct step step;
};

static enum step_kind next_step(const struct log *log)
{
    const struct summary *summary = &log->summary;
    if (log->aborting.rescan != NULL) {
        return cleaner_is_at(log) ? STEP_NONE : STEP_RESCAN;
    }
    if (log_is_busy(log)) {
        return STEP_NONE;
    }
    if (log->aborting.is_suspect) {
        return STEP_VERIFY;
    }
    if (aborts_are_due(&summary->aborts, summary->endings.settled_end)) {
        return STEP_FILE;
    }
    return summary->aborts.has_strays ? STEP_TIDY : STEP_NONE;
}

void abort_filer_review(struct log *log)
{
    struct abort_filer *filer = log->store->abort_filer;
    if (next_step(log) != STEP_NONE && log_is_established(log)) {
        list_include(&filer->queue, &log->aborting.in_queue);
        task_schedule(&filer->wake);
    }
}

void abort_filer_suspect(struct log *log)
{
    log->aborting.is_suspect = true;
    abort_filer_review(log);
}

void abort_filer_rescan(struct log *log, int64_t offset)
{
    rescan_close(&log->aborting.rescan);
    log->aborting.rescan = rescan_open(&log->summary, offset);
    log->aborting.failed_offset = -1;
    log->summary.aborts.has_strays = true;
    abort_filer_review(log);
}

bool abort_filer_is_rescanning(const struct log *log)
{
    const struct step *step = &log->store->abort_filer->step;
    return log->aborting.rescan != NULL || (step->log == log && step->kind == STEP_RESCAN);
}

void abort_filer_forget(struct log *log)
{
    struct step *step = &log->store->abort_filer->step;
    if (step->log == log) {
        step->log = NULL;
        log->summary.aborts.has_strays = true;
    }
    list_remove(&log->aborting.in_queue);
    rescan_close(&log->aborting.rescan);
}

static void work(void *context)
{
    struct abort_filer *filer = context;
    struct step *step = &filer->step;
    struct dir *root = filer->store->root;
    const char *folder = step->folder.text;
    switch (step->kind) {
    case STEP_RESCAN:
        step->has_succeeded =
            rescan_step(step->rescan, (struct segment_name){root, folder, step->base_offset},
                        step->size, step->end_offset, step->wall_ms, &step->err);
        break;
    case STEP_VERIFY:
        step->has_succeeded = aborts_verify(&step->aborts, root, folder, &step->err);
        break;
    case STEP_FILE:
        step->has_succeeded = abort_filing_write(&step->filing, root, folder, &step->err);
        break;
    case STEP_TIDY:
        step->has_succeeded = aborts_remove_strays(&step->aborts, root, folder, &step->err);
        break;
    case STEP_NONE:
        UNREACHABLE();
    }
}

static void plan_rescan(struct step *step, struct log *log)
{
    struct log_aborting *aborting = &log->aborting;
    if (rescan_reached(aborting->rescan) < log_first_offset(log)) {
        abort_filer_rescan(log, aborting->rescan->to); /* Retention has overtaken it. */
    }
    const struct segment *segment =
        summary_segment_at(&log->summary, rescan_reached(aborting->rescan));
    step->rescan = aborting->rescan;
    step->base_offset = segment->base_offset;
    step->size = log_written_size(log, segment);
    step->end_offset = log_written_end(log, segment);
    step->wall_ms = loop_wall_ms(log->store->loop);
    aborting->rescan = NULL;
}

static void begin_next(void *context)
{
    struct abort_filer *filer = context;
    struct step *step = &filer->step;
    struct log_store *store = filer->store;
    if (step->kind != STEP_NONE || store->is_shutting_down || store->chores.has_failed) {
        return;
    }
    struct log *log = NULL;
    do {
        log = LIST_POP(&filer->queue, struct log, aborting.in_queue);
    } while (log != NULL && next_step(log) == STEP_NONE);
    if (log == NULL) {
        return;
    }
    struct summary *summary = &log->summary;
    *step = (struct step){
        .kind = next_step(log), .log = log, .folder = path_format("%s", log->folder.data)};
    if (step->kind == STEP_RESCAN) {
        plan_rescan(step, log);
    } else if (step->kind == STEP_FILE) {
        step->filing = aborts_plan_filing(&summary->aborts, summary->endings.settled_end);
    } else {
        aborts_copy_part(&summary->aborts, 0, INT64_MAX, &step->aborts);
        summary->aborts.has_strays &= step->kind != STEP_TIDY;
    }
    if (filer->lane == NULL) {
        filer->lane = lane_open(store->loop, "log-aborts");
    }
    lane_submit(filer->lane, &filer->job);
}

static void end_rescan(struct log *log, struct rescan **rescan)
{
    log_note_rewrite(log, 0);
    if (log_is_busy(log)) {
        cut_note_rescanned(log, rescan);
        return;
    }
    diag_info(loop_diag(log->store->loop), "the aborted transactions of %s are known again",
              log->folder.data);
    aborts_replace_files(&log->summary.aborts, &(*rescan)->summary.aborts);
    checkpoint_note_change(log);
}

/* A cut cannot wait for a bad batch to be patched, so it takes what fails twice for the end. */
static void take_rescan_step(struct step *step, struct log *log)
{
    const int64_t reached = rescan_reached(step->rescan);
    const bool is_loss = !step->has_succeeded && failure_means_loss(&step->err);
    if (reached >= step->rescan->to ||
        (is_loss && log_is_busy(log) && log->aborting.failed_offset == reached)) {
        step->has_succeeded = true;
        end_rescan(log, &step->rescan);
        return;
    }
    if (is_loss && !log_is_busy(log)) {
        scrub_suspect(log, reached);
    }
    log->aborting.failed_offset = is_loss ? reached : -1;
    log->aborting.rescan = step->rescan;
    step->rescan = NULL;
}

static void take_verdict(struct step *step, struct log *log)
{
    const struct abort_files *files = &log->summary.aborts.files;
    if (!step->has_succeeded && !failure_means_loss(&step->err)) {
        return;
    }
    log->aborting.is_suspect = false;
    if (!step->has_succeeded && files->count > 0) {
        diag_warn(loop_diag(log->store->loop), "%s: reading all of %s to rebuild it",
                  step->err.message, log->folder.data);
        abort_filer_rescan(log, ARRAY_LAST(*files).end_offset);
    }
    step->has_succeeded = true;
}

static void take_outcome(struct step *step, struct log *log)
{
    if (step->kind == STEP_RESCAN) {
        take_rescan_step(step, log);
    } else if (step->kind == STEP_VERIFY) {
        take_verdict(step, log);
    } else if (step->kind == STEP_TIDY) {
        log->summary.aborts.has_strays |= !step->has_succeeded;
    } else if (step->has_succeeded) {
        aborts_note_filed(&log->summary.aborts, step->filing.file);
    } else {
        log->aborting.is_suspect |= failure_means_loss(&step->err);
    }
}

static void clear(struct step *step)
{
    rescan_close(&step->rescan);
    aborts_deinit(&step->aborts);
    buffer_deinit(&step->filing.entries);
    *step = (struct step){0};
}

static void on_worked(void *context)
{
    struct abort_filer *filer = context;
    struct step *step = &filer->step;
    struct log *log = step->log;
    if (log != NULL) {
        list_remove(&log->aborting.in_queue);
        take_outcome(step, log);
        if (step->has_succeeded) {
            abort_filer_review(log);
        } else {
            list_append(&filer->resting, &log->aborting.in_queue);
            if (!timer_is_running(&filer->retry)) {
                diag_warn(loop_diag(filer->store->loop), "the aborts of %s have to wait: %s",
                          log->folder.data, step->err.message);
                timer_start(&filer->retry, RETRY_MS);
            }
        }
    }
    clear(step);
    begin_next(filer);
}

static void retry(void *context)
{
    struct abort_filer *filer = context;
    while (!list_is_empty(&filer->resting)) {
        list_append(&filer->queue, list_pop(&filer->resting));
    }
    begin_next(filer);
}

struct abort_filer *abort_filer_open(struct log_store *store)
{
    struct abort_filer *filer = NEW(struct abort_filer);
    filer->store = store;
    filer->job = (struct job){.work = work, .done = on_worked, .context = filer};
    task_init(&filer->wake, store->loop, begin_next, filer);
    timer_init(&filer->retry, store->loop, retry, filer);
    return filer;
}

void abort_filer_close(struct abort_filer **filer)
{
    struct abort_filer *closing = *filer;
    *filer = NULL;
    lane_close(&closing->lane);
    clear(&closing->step);
    task_cancel(&closing->wake);
    timer_stop(&closing->retry);
    memory_free(closing);
}
