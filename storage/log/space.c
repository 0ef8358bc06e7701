#include "storage/log/space.h"

#include <inttypes.h>

#include "storage/log/failure.h"

#define SPARE_FILE "spare"

enum {
    MEASURE_INTERVAL_MS = 1000,

    /* An appended byte can take room in the journal as well as in its segment. */
    COPIES = 2,

    /* This part of the reserve is what may be appended unmeasured, and what ends a shortage. */
    MARGIN_DIVISOR = 8,

    /* Another program may take what a chore leaves of a piece, so the spare goes in many. */
    SPARE_PIECES = 16,
};

struct reading {
    int64_t free_bytes;
    int64_t total_bytes;
    int64_t spare_bytes;
    bool can_have_spare;  /* Not every file system can allocate blocks ahead. */
    int64_t written_size; /* When it was asked for. */
};

struct gauge {
    struct log_store *store;
    struct reading last;
    int64_t counted_size; /* By gauge_count, in the measure of appends. */
    enum space_level level;
    struct timer timer;

    struct job job;
    bool is_measuring;
    bool gives_piece;
    struct reading next;
    bool has_next;
};

static int64_t reserve_bytes(const struct gauge *gauge, const struct reading *reading)
{
    return MIN(gauge->store->settings->log_reserve_bytes, reading->total_bytes / 4);
}

/* Enough for all that the tail can hold. */
static int64_t full_spare_bytes(const struct gauge *gauge, const struct reading *reading)
{
    const int64_t most = reserve_bytes(gauge, reading) / 4;
    const int64_t tail_bytes = MIN((int64_t)gauge->store->tails.limit, most);
    return reading->can_have_spare ? MIN(COPIES * tail_bytes, most) : 0;
}

static int64_t written_size(const struct gauge *gauge)
{
    return gauge->store->appended_size + gauge->counted_size;
}

static int64_t unmeasured_bytes(const struct gauge *gauge)
{
    return COPIES * (written_size(gauge) - gauge->last.written_size);
}

static int64_t bytes_left(const struct gauge *gauge, const struct reading *reading)
{
    return reading->free_bytes + MIN(reading->spare_bytes, full_spare_bytes(gauge, reading));
}

/* Blocks. A negative size only measures it. No failure matters to a log. */
static void resize_spare(struct dir *root, struct reading *reading, int64_t size)
{
    struct error err;
    const bool grows = size > reading->spare_bytes;
    struct file *file = file_open(root, SPARE_FILE, grows ? FILE_CREATE : FILE_WRITE, &err);
    if (file == NULL) {
        reading->spare_bytes = err.code == ENOENT ? 0 : reading->spare_bytes;
        return;
    }
    if (size >= 0 && !(grows ? file_allocate : file_truncate)(file, size, &err)) {
        reading->can_have_spare = err.code != EOPNOTSUPP;
    }
    if (file_size(file, &size, &err)) {
        reading->spare_bytes = size;
    }
    file_close(&file);
}

static bool measure_volume(struct dir *root, struct reading *reading, struct error *err)
{
    return dir_space(root, &reading->free_bytes, &reading->total_bytes, err);
}

static void measure(void *context)
{
    struct gauge *gauge = context;
    struct dir *root = gauge->store->root;
    struct reading *next = &gauge->next;
    struct error ignored; /* If the disk is failing, a write will say so. */
    const int64_t full = full_spare_bytes(gauge, next);
    if (gauge->gives_piece) {
        const int64_t piece = MAX(next->spare_bytes, full) / SPARE_PIECES + 1;
        resize_spare(root, next, MAX(next->spare_bytes - piece, 0));
    } else if (next->spare_bytes < full && measure_volume(root, next, &ignored) &&
               bytes_left(gauge, next) >= reserve_bytes(gauge, next) / 2) {
        resize_spare(root, next, full);
    }
    gauge->has_next = measure_volume(root, next, &ignored);
}

static void on_measured(void *context)
{
    struct gauge *gauge = context;
    gauge->is_measuring = false;
    timer_start(&gauge->timer, MEASURE_INTERVAL_MS);
    if (gauge->next.spare_bytes < gauge->last.spare_bytes) {
        chores_resume(&gauge->store->chores);
    }
    if (gauge->has_next) {
        gauge->last = gauge->next;
        task_schedule(&gauge->store->plan);
    }
}

static void ask(void *context)
{
    struct gauge *gauge = context;
    struct log_store *store = gauge->store;
    if (!gauge->is_measuring) {
        gauge->is_measuring = true;
        gauge->gives_piece = store->chores.wants_space && gauge->last.spare_bytes > 0;
        store->chores.wants_space = false;
        gauge->next = gauge->last;
        gauge->next.written_size = written_size(gauge);
        lane_submit(store->read_lane, &gauge->job);
    }
}

static enum space_level due_level(const struct gauge *gauge)
{
    const struct reading *last = &gauge->last;
    const int64_t reserve = reserve_bytes(gauge, last);
    const int64_t left = bytes_left(gauge, last) - unmeasured_bytes(gauge);

    /* A quota does not show in the free space, but it keeps the spare from growing back. */
    if (gauge->store->chores.lacks_space || left < reserve / 2 ||
        last->spare_bytes < full_spare_bytes(gauge, last)) {
        return SPACE_NONE;
    }
    const int64_t margin = gauge->level == SPACE_AMPLE ? 0 : reserve / MARGIN_DIVISOR;
    return left < reserve + margin ? SPACE_RESERVE : SPACE_AMPLE;
}

void gauge_count(struct gauge *gauge, int64_t size)
{
    gauge->counted_size += size / COPIES;
    task_schedule(&gauge->store->plan);
}

static int64_t bytes_left_after(const struct gauge *gauge, int64_t size)
{
    return bytes_left(gauge, &gauge->last) - unmeasured_bytes(gauge) - size;
}

bool gauge_can_spare(const struct gauge *gauge, int64_t size)
{
    const int64_t reserve = reserve_bytes(gauge, &gauge->last);
    return bytes_left_after(gauge, size) >= reserve + reserve / MARGIN_DIVISOR;
}

bool gauge_admits(struct gauge *gauge, int64_t size)
{
    const int64_t left = bytes_left_after(gauge, size);
    if (gauge->level == SPACE_NONE || left < reserve_bytes(gauge, &gauge->last) / 2) {
        return false;
    }
    gauge_count(gauge, size);
    return true;
}

void gauge_plan(struct gauge *gauge)
{
    const struct log_store *store = gauge->store;
    if (store->is_shutting_down) {
        return;
    }
    if (unmeasured_bytes(gauge) > reserve_bytes(gauge, &gauge->last) / MARGIN_DIVISOR ||
        (store->chores.wants_space && gauge->last.spare_bytes > 0)) {
        ask(gauge);
    }
    const enum space_level before = gauge->level;
    gauge->level = due_level(gauge);
    if (before == SPACE_AMPLE && gauge->level != SPACE_AMPLE) {
        diag_error(loop_diag(store->loop),
                   "the data folder %s is nearly full, with %" PRId64
                   " bytes free at the last look: refusing clients' writes",
                   dir_path(store->root), gauge->last.free_bytes);
    } else if (before != SPACE_AMPLE && gauge->level == SPACE_AMPLE) {
        diag_info(loop_diag(store->loop), "the data folder %s has room again",
                  dir_path(store->root));
    }
}

struct log_space log_store_space(const struct log_store *store)
{
    const struct gauge *gauge = store->gauge;
    return (struct log_space){gauge->level, gauge->last.free_bytes, gauge->last.total_bytes};
}

void gauge_make_room(struct gauge *gauge)
{
    struct dir *root = gauge->store->root;
    struct reading *reading = &gauge->last;
    struct error ignored; /* The writes that follow will say more. */
    resize_spare(root, reading, -1);
    if (measure_volume(root, reading, &ignored) && reading->free_bytes < reading->spare_bytes) {
        resize_spare(root, reading, 0);
    }
}

bool gauge_start(struct gauge *gauge, struct error *err)
{
    struct dir *root = gauge->store->root;
    struct reading *reading = &gauge->last;
    timer_start(&gauge->timer, MEASURE_INTERVAL_MS);
    if (!measure_volume(root, reading, err)) {
        return false;
    }
    const int64_t size =
        MIN(full_spare_bytes(gauge, reading), reading->spare_bytes + reading->free_bytes / 2);
    if (size != reading->spare_bytes) {
        resize_spare(root, reading, size);
    }
    if (!measure_volume(root, reading, err)) {
        return false;
    }
    gauge_plan(gauge);
    return true;
}

struct gauge *gauge_open(struct log_store *store)
{
    struct gauge *gauge = NEW(struct gauge);
    gauge->store = store;
    gauge->last.can_have_spare = true;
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
