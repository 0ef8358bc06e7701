#include "storage/log/keeper.h"

#include "storage/log/copy.h"
#include "storage/log/cut.h"
#include "storage/log/space.h"

enum {
    RETRY_MS = 1000
};

struct keeper {
    struct log_store *store;
    struct lane *lane; /* Opened when it is first needed. */
    struct list queue;
    struct timer pause;

    struct job job;
    bool is_copying;
    struct log *log; /* NULL once it has been forgotten. */
    struct path folder;
    int64_t base_offset;
    int64_t position;
    struct path aside;
    bool has_copied;
    struct error err;
};

static void copy(void *context)
{
    struct keeper *keeper = context;
    const struct segment_name name = {keeper->store->root, keeper->folder.text,
                                      keeper->base_offset};
    keeper->has_copied =
        segment_copy_aside(name, keeper->position, keeper->aside.text, &keeper->err);
}

static void begin_next(void *context)
{
    struct keeper *keeper = context;
    struct log_store *store = keeper->store;
    if (keeper->is_copying || store->is_shutting_down) {
        return;
    }
    LIST_EACH (log, &keeper->queue, struct log, cutting.in_queue) {
        const struct segment *segment = summary_segment_at(&log->summary, log->cutting.offset);
        if (gauge_admits(store->gauge, segment->size - log->cutting.kept_from)) {
            list_remove(&log->cutting.in_queue);
            keeper->is_copying = true;
            keeper->log = log;
            keeper->folder = path_format("%s", log->folder.data);
            keeper->base_offset = segment->base_offset;
            keeper->position = log->cutting.kept_from;
            keeper->aside = cut_aside_folder(log);
            if (keeper->lane == NULL) {
                keeper->lane = lane_open(store->loop, "log-aside");
            }
            lane_submit(keeper->lane, &keeper->job);
            return;
        }
    }
    if (!list_is_empty(&keeper->queue)) {
        timer_start(&keeper->pause, RETRY_MS);
    }
}

static void on_copied(void *context)
{
    struct keeper *keeper = context;
    struct log *log = keeper->log;
    keeper->is_copying = false;
    keeper->log = NULL;
    if (log != NULL && keeper->has_copied) {
        cut_note_flushed(log);
        task_schedule(&keeper->store->plan);
    } else if (log != NULL) {
        diag_error(loop_diag(keeper->store->loop), "cannot set aside the end of %s: %s",
                   log->folder.data, keeper->err.message);
        list_append(&keeper->queue, &log->cutting.in_queue);
    }
    timer_start(&keeper->pause, keeper->has_copied ? 0 : RETRY_MS);
}

void keeper_keep(struct log *log, int64_t position)
{
    struct keeper *keeper = log->store->keeper;
    log->cutting.is_kept = true;
    log->cutting.kept_from = position;
    list_append(&keeper->queue, &log->cutting.in_queue);
    timer_start(&keeper->pause, 0);
}

void keeper_forget(struct log *log)
{
    if (log->store->keeper->log == log) {
        log->store->keeper->log = NULL;
    }
}

struct keeper *keeper_open(struct log_store *store)
{
    struct keeper *keeper = NEW(struct keeper);
    keeper->store = store;
    keeper->job = (struct job){.work = copy, .done = on_copied, .context = keeper};
    timer_init(&keeper->pause, store->loop, begin_next, keeper);
    return keeper;
}

void keeper_close(struct keeper **keeper)
{
    lane_close(&(*keeper)->lane);
    timer_stop(&(*keeper)->pause);
    memory_free(*keeper);
    *keeper = NULL;
}
