#include "storage/log/space.h"

#include <inttypes.h>

enum {
    MEASURE_INTERVAL_MS = 1000,

    /* An appended byte can take room in the journal as well as in its segment. */
    COPIES = 2,

    /* This part of the reserve is what may be appended unmeasured, and what ends a shortage. */
    MARGIN_DIVISOR = 8,
};

struct reading {
    int64_t free_bytes;
    int64_t total_bytes;
    int64_t appended_size; /* The store's, when it was asked for. */
};

struct gauge {
    struct log_store *store;
    struct reading last;
    enum space_level level;
    struct timer timer;

    struct job job;
    bool is_measuring;
    struct reading next;
    bool has_next;
};

static int64_t reserve_bytes(const struct gauge *gauge)
{
    return MIN(gauge->store->settings->log_reserve_bytes, gauge->last.total_bytes / 4);
}

static int64_t unmeasured_bytes(const struct gauge *gauge)
{
    return COPIES * (gauge->store->appended_size - gauge->last.appended_size);
}

static void measure(void *context)
{
    struct gauge *gauge = context;
    struct error ignored; /* If the disk is failing, a write will say so. */
    gauge->has_next =
        dir_space(gauge->store->root, &gauge->next.free_bytes, &gauge->next.total_bytes, &ignored);
}

static void on_measured(void *context)
{
    struct gauge *gauge = context;
    gauge->is_measuring = false;
    timer_start(&gauge->timer, MEASURE_INTERVAL_MS);
    if (gauge->has_next) {
        gauge->last = gauge->next;
        task_schedule(&gauge->store->plan);
    }
}

static void ask(void *context)
{
    struct gauge *gauge = context;
    if (!gauge->is_measuring) {
        gauge->is_measuring = true;
        gauge->next.appended_size = gauge->store->appended_size;
        lane_submit(gauge->store->read_lane, &gauge->job);
    }
}

static enum space_level due_level(const struct gauge *gauge)
{
    const int64_t reserve = reserve_bytes(gauge);
    const int64_t left = gauge->last.free_bytes - unmeasured_bytes(gauge);
    if (gauge->store->chores.lacks_space || left < reserve / 2) {
        return SPACE_NONE;
    }
    const int64_t margin = gauge->level == SPACE_AMPLE ? 0 : reserve / MARGIN_DIVISOR;
    return left < reserve + margin ? SPACE_RESERVE : SPACE_AMPLE;
}

void gauge_plan(struct gauge *gauge)
{
    const struct log_store *store = gauge->store;
    if (store->is_shutting_down) {
        return;
    }
    if (unmeasured_bytes(gauge) > reserve_bytes(gauge) / MARGIN_DIVISOR) {
        ask(gauge);
    }
    const enum space_level before = gauge->level;
    gauge->level = due_level(gauge);
    if (before == SPACE_AMPLE && gauge->level != SPACE_AMPLE) {
        diag_error(loop_diag(store->loop),
                   "the data folder is nearly full, with %" PRId64
                   " bytes free at the last look: refusing clients' writes",
                   gauge->last.free_bytes);
    } else if (before != SPACE_AMPLE && gauge->level == SPACE_AMPLE) {
        diag_info(loop_diag(store->loop), "the data folder has room again");
    }
}

struct log_space log_store_space(const struct log_store *store)
{
    const struct gauge *gauge = store->gauge;
    return (struct log_space){gauge->level, gauge->last.free_bytes, gauge->last.total_bytes};
}

bool gauge_start(struct gauge *gauge, struct error *err)
{
    timer_start(&gauge->timer, MEASURE_INTERVAL_MS);
    if (!dir_space(gauge->store->root, &gauge->last.free_bytes, &gauge->last.total_bytes, err)) {
        return false;
    }
    gauge_plan(gauge);
    return true;
}

struct gauge *gauge_open(struct log_store *store)
{
    struct gauge *gauge = NEW(struct gauge);
    gauge->store = store;
    gauge->job = (struct job){.work = measure, .done = on_measured, .context = gauge};
    timer_init(&gauge->timer, store->loop, ask, gauge);
    return gauge;
}

void gauge_close(struct gauge **gauge)
{
    timer_stop(&(*gauge)->timer);
    memory_free(*gauge);
    *gauge = NULL;
}
