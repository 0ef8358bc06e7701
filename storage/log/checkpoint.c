#include "storage/log/checkpoint.h"

#include <errno.h>

#include "storage/log/abort_filer.h"
#include "storage/log/flush.h"
#include "storage/log/trickle.h"

enum {
    /* A change waits longer the more logs have changed, since each costs a write to its files. */
    DELAY_MIN_MS = 1000,
    DELAY_PER_LOG_MS = 5,
    DELAY_MAX_MS = 30000,

    /*
     * Relaxed logs ask for no syncs, so they go this many times as long, and as far, without one.
     */
    RELAXED_FACTOR = 5,

    /* The size at which a generation of the journal ends, in units of the tail's memory. */
    JOURNAL_TURN_FACTOR = 2,
    JOURNAL_OVERDUE_FACTOR = 8,

    /* Recovery reads what was appended since the last checkpoint. In the same units: */
    APPENDED_FACTOR = 16,

    FRAME_SIZE_MAX = INT32_MAX / 2,
    REWRITE_FACTOR = 4,
    REWRITE_MIN_SIZE = 256 * 1024,
};

struct written_file {
    struct string path;
    int64_t size;
};

struct checkpointer {
    struct log_store *store;
    struct list changed;
    struct buffer gone; /* Entries. */
    struct timer timer;
    struct instant first_change;
    int64_t appended_size;
    bool is_all_relaxed; /* Of the changes. */
    bool is_due;
    bool is_settling; /* The changed logs are being written one by one, ahead of the round. */
    bool is_under_way;

    struct chore chore;
    struct sync_set syncs;
    struct {
        ARRAY_OF(struct written_file);
    } written;
    struct buffer frame;
    bool rewrites;
    int64_t generation;
    size_t file_size;
    size_t rewritten_size;
};

static void on_timer(void *context)
{
    struct checkpointer *checkpointer = context;
    const int64_t least_ms = checkpointer->is_all_relaxed ? RELAXED_FACTOR * DELAY_MIN_MS : 0;
    const int64_t delay_ms =
        MIN(MAX((int64_t)checkpointer->changed.count * DELAY_PER_LOG_MS, least_ms), DELAY_MAX_MS);
    const struct instant due = instant_after(checkpointer->first_change, delay_ms);
    if (instant_before(loop_now(checkpointer->store->loop), due)) {
        timer_start_at(&checkpointer->timer, due);
    } else {
        checkpointer->is_due = true;
        task_schedule(&checkpointer->store->plan);
    }
}

static bool is_relaxed(const struct log *log)
{
    return log->settings.durability == DURABILITY_RELAXED;
}

static void start_waiting(const struct log *log)
{
    struct checkpointer *checkpointer = log->store->checkpointer;
    checkpointer->is_all_relaxed &= is_relaxed(log);
    if (!checkpointer->is_due && !timer_is_running(&checkpointer->timer)) {
        checkpointer->is_all_relaxed = is_relaxed(log);
        checkpointer->first_change = loop_now(checkpointer->store->loop);
        timer_start(&checkpointer->timer, DELAY_MIN_MS);
    }
}

void checkpoint_note_change(struct log *log)
{
    if (log_is_established(log) && !list_is_linked(&log->checkpointing.in_changed)) {
        list_append(&log->store->checkpointer->changed, &log->checkpointing.in_changed);
        start_waiting(log);
    }
}

void checkpoint_note_append(struct log *log, size_t size)
{
    log->store->checkpointer->appended_size +=
        (int64_t)size / (is_relaxed(log) ? RELAXED_FACTOR : 1);
    checkpoint_note_change(log);
}

void checkpoint_note_gone(struct log *log)
{
    entry_put(&log->store->checkpointer->gone, &(struct entry){.kind = ENTRY_GONE, .id = log->id});
    start_waiting(log);
}

bool checkpoint_is_overdue(const struct checkpointer *checkpointer, int64_t journal_size)
{
    return journal_size / JOURNAL_OVERDUE_FACTOR >= (int64_t)checkpointer->store->tails.limit;
}

static bool logs_have_settled(struct checkpointer *checkpointer)
{
    if (!checkpointer->is_settling) {
        LIST_EACH (log, &checkpointer->changed, struct log, checkpointing.in_changed) {
            trickle_settle(log);
        }
    }
    const struct log_store *store = checkpointer->store;
    checkpointer->is_settling = !trickle_has_settled(store->trickle) && !store->is_shutting_down;
    return !checkpointer->is_settling;
}

bool checkpoint_begin(struct checkpointer *checkpointer, int64_t journal_size)
{
    const struct log_store *store = checkpointer->store;
    const int64_t unit = (int64_t)store->tails.limit;
    const bool is_due = checkpointer->is_due ||
                        checkpointer->appended_size / APPENDED_FACTOR >= unit ||
                        journal_size / JOURNAL_TURN_FACTOR >= unit ||
                        (store->is_shutting_down && !list_is_empty(&checkpointer->changed));
    if (!is_due || checkpointer->is_under_way || store->defers_checkpoints ||
        !logs_have_settled(checkpointer)) {
        return false;
    }
    checkpointer->is_under_way = true;
    checkpointer->is_due = false;
    checkpointer->appended_size = 0;
    timer_stop(&checkpointer->timer);
    LIST_EACH (log, &checkpointer->changed, struct log, checkpointing.in_changed) {
        /* A log that is being cut has settled, and its offsets are about to change. */
        if (!log_is_busy(log) || !flush_is_complete(log)) {
            log->flushing.must_settle = true;
            flush_request(log);
        }
    }
    return true;
}

void checkpoint_put_summary(struct buffer *entries, struct log *log)
{
    if (entries->size > FRAME_SIZE_MAX && log->summary.producers.by_id.count > 0) {
        diag_warn(loop_diag(log->store->loop), "too many producers: forgetting those of %s",
                  log->folder.data);
        producers_expire(&log->summary.producers, INT64_MAX);
    }
    const size_t start = entries->size;
    buffer_extend(entries, ENTRY_HEADER_SIZE);
    buffer_put(entries, bytes_at(log->folder.data, log->folder.size + 1));
    summary_encode(&log->summary, entries);
    const struct entry entry = {.kind = ENTRY_SUMMARY,
                                .id = log->id,
                                .body.size = entries->size - start - ENTRY_HEADER_SIZE};
    entry_encode_header(&entry, entries->data + start);
}

static void list_unsynced_files(struct checkpointer *checkpointer, struct log *log)
{
    struct sync_set *syncs = &checkpointer->syncs;
    const struct segment_name active =
        log_segment_name(log, summary_active(&log->summary)->base_offset);
    if (log->checkpointing.segment_needs_sync) {
        const struct path path = segment_path(active, SEGMENT_SUFFIX);
        sync_set_add_file(syncs, path.text);
        ARRAY_PUSH(checkpointer->written,
                   (struct written_file){string_copy(bytes_of(path.text)),
                                         summary_active(&log->summary)->size});
    }
    if (log->checkpointing.index_needs_sync) {
        sync_set_add_file(syncs, segment_path(active, INDEX_SUFFIX).text);
    }
    if (log->checkpointing.folder_needs_sync) {
        sync_set_add_folder(syncs, active.folder);
    }
    log->checkpointing.segment_needs_sync = log->checkpointing.index_needs_sync = false;
    log->checkpointing.folder_needs_sync = false;
}

static void capture(struct checkpointer *checkpointer, bool rewrites)
{
    const struct log_store *store = checkpointer->store;
    const int64_t expiry_wall_ms =
        loop_wall_ms(store->loop) - store->settings->producer_id_expiration_ms;
    struct buffer *frame = &checkpointer->frame;
    checkpointer->rewrites = rewrites;
    buffer_extend(frame, STORED_FRAME_HEADER_SIZE);
    buffer_put(frame, buffer_bytes(&checkpointer->gone));
    buffer_deinit(&checkpointer->gone);
    while (!list_is_empty(&checkpointer->changed)) {
        struct log *log = LIST_POP(&checkpointer->changed, struct log, checkpointing.in_changed);
        producers_expire(&log->summary.producers, expiry_wall_ms);
        abort_filer_review(log);
        list_unsynced_files(checkpointer, log);
        if (!rewrites) {
            checkpoint_put_summary(frame, log);
        }
    }
    if (rewrites) {
        LIST_EACH (log, &store->established, struct log, in_store) {
            checkpoint_put_summary(frame, log);
        }
    }
}

void checkpoint_capture(struct checkpointer *checkpointer)
{
    capture(checkpointer, checkpointer->file_size >
                              REWRITE_FACTOR * checkpointer->rewritten_size + REWRITE_MIN_SIZE);
}

void checkpoint_amend(struct checkpointer *checkpointer, const struct entry *entry)
{
    if (checkpointer->is_under_way && !chore_is_pending(&checkpointer->chore)) {
        entry_put(&checkpointer->frame, entry);
    }
}

static bool append_frame(struct dir *root, size_t position, struct bytes frame, struct error *err)
{
    struct file *file = file_open(root, CHECKPOINT_FILE, FILE_WRITE, err);
    const bool ok = file != NULL && file_write(file, (int64_t)position, &frame, 1, err) &&
                    (file_sync(file, err) || sync_failed(err));
    file_close(&file);
    return ok;
}

/*
 * Reads bypass the page cache, so it is of no more use. Freed pages are the next to be handed out,
 * which costs far less than touching new ones. The last block stays for the next append.
 */
static void drop_cached_pages(const struct checkpointer *checkpointer)
{
    EACH (written, checkpointer->written) {
        const int64_t size = written->size - written->size % (int64_t)FILE_BLOCK_SIZE;
        struct error ignored; /* This is only a hint, and the log may have gone. */
        struct file *file =
            size > 0 ? file_open(checkpointer->store->root, written->path.data, FILE_READ, &ignored)
                     : NULL;
        if (file != NULL) {
            file_drop_cache(file, 0, size);
        }
        file_close(&file);
    }
}

static void clear(struct checkpointer *checkpointer)
{
    EACH (written, checkpointer->written) {
        string_deinit(&written->path);
    }
    ARRAY_DEINIT(checkpointer->written);
    sync_set_deinit(&checkpointer->syncs);
    buffer_deinit(&checkpointer->frame);
}

static bool store_frame(void *context, struct error *err)
{
    struct checkpointer *checkpointer = context;
    struct dir *root = checkpointer->store->root;
    const struct bytes frame = buffer_bytes(&checkpointer->frame);
    stored_frame_seal(checkpointer->frame.data, frame.size, checkpointer->generation, 0);
    if (!sync_set_try(&checkpointer->syncs, root, err)) {
        return false;
    }
    sync_set_deinit(&checkpointer->syncs);
    drop_cached_pages(checkpointer);
    return checkpointer->rewrites ? file_replace(root, CHECKPOINT_FILE, frame, 0, err)
                                  : append_frame(root, checkpointer->file_size, frame, err);
}

static void finish(void *context)
{
    struct checkpointer *checkpointer = context;
    checkpointer->file_size += checkpointer->frame.size;
    if (checkpointer->rewrites) {
        checkpointer->file_size = checkpointer->rewritten_size = checkpointer->frame.size;
    }
    clear(checkpointer);
    checkpointer->is_under_way = false;
}

void checkpoint_commit(struct checkpointer *checkpointer, int64_t generation)
{
    checkpointer->generation = generation;
    chores_submit(&checkpointer->store->chores, LANE_CHECKPOINT, &checkpointer->chore);
}

bool checkpoint_rewrite(struct checkpointer *checkpointer, int64_t generation, struct error *err)
{
    ASSERT(!checkpointer->is_under_way);
    capture(checkpointer, true);
    checkpointer->generation = generation;
    const bool ok = store_frame(checkpointer, err);
    finish(checkpointer);
    string_deinit(&checkpointer->chore.spoiled);
    return ok;
}

struct checkpointer *checkpointer_open(struct log_store *store)
{
    struct checkpointer *checkpointer = NEW(struct checkpointer);
    checkpointer->store = store;
    checkpointer->chore =
        (struct chore){.work = store_frame, .done = finish, .context = checkpointer};
    checkpointer->syncs.chore = &checkpointer->chore;
    checkpointer->chore.chores = &store->chores; /* A rewrite syncs without being submitted. */
    timer_init(&checkpointer->timer, store->loop, on_timer, checkpointer);
    return checkpointer;
}

void checkpointer_close(struct checkpointer **checkpointer)
{
    struct checkpointer *closing = *checkpointer;
    *checkpointer = NULL;
    timer_stop(&closing->timer);
    clear(closing);
    buffer_deinit(&closing->gone);
    memory_free(closing);
}
