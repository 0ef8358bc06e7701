#include "storage/log/abort_search.h"

#include "storage/log/abort_filer.h"

struct log_aborts {
    struct list_node in_log;
    struct log *log;   /* While it is in that list. */
    struct task *wake; /* NULL once it is closed. */
    struct abort_range range;
    struct log_aborts_result result;

    struct job job;
    struct dir *root;
    struct string folder;
    struct aborts part;
    bool has_succeeded;
    struct error err;
};

int64_t log_aborts_floor(const struct log *log)
{
    return log->summary.aborts.floor;
}

static bool is_overtaken(const struct log_aborts *search)
{
    const struct abort_range *range = &search->range;
    return log_is_busy(search->log) ||
           log_aborts_floor(search->log) > MAX(range->from, range->floor);
}

static void find(void *context)
{
    struct log_aborts *search = context;
    search->has_succeeded =
        aborts_find(&search->part, search->root, search->folder.data, search->range.from,
                    search->range.to, &search->result.found, &search->err);
}

static void free_search(struct log_aborts *search)
{
    ARRAY_DEINIT(search->result.found);
    memory_free(search);
}

static void finish(struct log_aborts *search, enum kafka_error error)
{
    list_remove(&search->in_log);
    aborts_deinit(&search->part);
    string_deinit(&search->folder);
    search->result.is_done = true;
    search->result.error = error;
}

static void on_found(void *context)
{
    struct log_aborts *search = context;
    if (!list_is_linked(&search->in_log) || is_overtaken(search)) {
        finish(search, KAFKA_OFFSET_OUT_OF_RANGE);
    } else if (search->has_succeeded) {
        finish(search, KAFKA_NONE);
    } else {
        abort_filer_suspect(search->log);
        finish(search, KAFKA_STORAGE_ERROR);
    }
    if (search->wake != NULL) {
        task_schedule(search->wake);
    } else {
        free_search(search);
    }
}

static void on_discarded(void *context)
{
    struct log_aborts *search = context;
    finish(search, KAFKA_STORAGE_ERROR);
    if (search->wake == NULL) {
        free_search(search);
    }
}

struct log_aborts *log_aborts_open(struct log *log, struct abort_range range, struct task *wake)
{
    struct log_aborts *search = NEW(struct log_aborts);
    search->log = log;
    search->wake = wake;
    search->range = range;
    if (is_overtaken(search)) {
        finish(search, KAFKA_OFFSET_OUT_OF_RANGE);
        return search;
    }
    if (range.from < range.to) {
        aborts_copy_part(&log->summary.aborts, range.from, range.to, &search->part);
    }
    if (search->part.files.count == 0) {
        search->result.found = search->part.unfiled;
        search->part = (struct aborts){0};
        finish(search, KAFKA_NONE);
    } else if (log->store->read_lane == NULL) {
        finish(search, KAFKA_STORAGE_ERROR);
    } else {
        search->root = log->store->root;
        search->folder = string_copy(string_bytes(log->folder));
        search->job = (struct job){
            .work = find, .done = on_found, .discard = on_discarded, .context = search};
        list_append(&log->aborting.searches, &search->in_log);
        lane_submit(log->store->read_lane, &search->job);
    }
    return search;
}

const struct log_aborts_result *log_aborts_result(const struct log_aborts *search)
{
    return &search->result;
}

void log_aborts_close(struct log_aborts **search)
{
    struct log_aborts *closing = *search;
    *search = NULL;
    if (closing != NULL && closing->result.is_done) {
        free_search(closing);
    } else if (closing != NULL) {
        closing->wake = NULL;
    }
}

void log_overtake_abort_searches(struct log *log)
{
    while (list_pop(&log->aborting.searches) != NULL) {
    }
}
