#include "storage/log/catalog.h"

#include <errno.h>
#include <inttypes.h>

#include "storage/log/abort_filer.h"
#include "storage/log/checkpoint.h"
#include "storage/log/cleaner.h"
#include "storage/log/flush.h"
#include "storage/log/mover.h"
#include "storage/log/read.h"
#include "storage/log/retention.h"
#include "storage/log/scrub.h"
#include "storage/log/sweeper.h"

/* Appends wait behind the chore, so it makes only this many changes at a time. */
#define CHANGES_PER_CHORE 512

enum change_kind {
    CHANGE_CREATE,
    CHANGE_SET_ASIDE,
    CHANGE_DELETE,
    CHANGE_ADMIT,
    CHANGE_RELABEL,
};

struct change {
    struct list_node node;
    enum change_kind kind;
    struct log *log; /* Owned, unless it is being created. NULL for a folder that was aside. */
    struct string from;
    struct string to;
    struct string summary_entry;
    struct folder_label label;
};

struct catalog {
    struct log_store *store;
    struct map by_id;
    struct map by_folder;
    struct map aside; /* A set of folders' names. */

    struct list queue;
    uint64_t asked_count;
    uint64_t made_count;
    size_t deletions; /* Queued or taken. */
    struct list deletion_waiters;

    struct chore chore;
    struct list taken; /* All of them create, or all remove, or there is one. */
};

static void enter(struct catalog *catalog, struct log *log)
{
    map_put(&catalog->by_id, LOG_KEY(log->id), log);
    map_put(&catalog->by_folder, string_bytes(log->folder), log);
}

void catalog_adopt(struct catalog *catalog, struct log *log)
{
    enter(catalog, log);
    list_append(&catalog->store->established, &log->in_store);
    abort_filer_review(log);
    scrub_resume_check(log);
}

void catalog_adopt_aside(struct catalog *catalog, struct bytes name)
{
    map_put(&catalog->aside, name, catalog);
}

size_t catalog_count(const struct catalog *catalog)
{
    return catalog->by_id.count;
}

struct log *catalog_find_folder(const struct catalog *catalog, struct bytes folder)
{
    return map_get(&catalog->by_folder, folder);
}

struct log *log_store_find(const struct log_store *store, struct log_id id)
{
    return map_get(&store->catalog->by_id, LOG_KEY(id));
}

static uint64_t enqueue(struct catalog *catalog, struct change content)
{
    struct change *change = NEW(struct change);
    *change = content;
    list_append(&catalog->queue, &change->node);
    catalog->deletions += change->kind == CHANGE_DELETE;
    task_schedule(&catalog->store->plan);
    return ++catalog->asked_count;
}

static uint64_t new_tag(const struct catalog *catalog)
{
    return loop_random_below(catalog->store->loop, UINT64_MAX);
}

static void forget(struct catalog *catalog, const struct log *log)
{
    map_remove(&catalog->by_id, LOG_KEY(log->id));
    map_remove(&catalog->by_folder, string_bytes(log->folder));
}

/* The log goes on being written until its turn comes, since a crash before that would keep it. */
static void take_out(struct catalog *catalog, struct log *log)
{
    mover_forget(log);
    forget(catalog, log);
    log_watch(log, NULL);
    log_overtake_reads(log, INT64_MAX);
}

static void set_aside(struct catalog *catalog, struct log *log)
{
    const struct path name = folder_aside_name(log->id, log->folder.data, new_tag(catalog));
    diag_warn(loop_diag(catalog->store->loop), "%s is not this broker's replica: moving it to %s",
              log->folder.data, name.text);
    take_out(catalog, log);
    if (!log_is_busy(log)) {
        flush_request_all(log);
    }
    catalog_adopt_aside(catalog, bytes_of(name.text));
    enqueue(catalog, (struct change){.kind = CHANGE_SET_ASIDE,
                                     .log = log,
                                     .from = string_copy(string_bytes(log->folder)),
                                     .to = string_copy(bytes_of(name.text))});
}

static void clear_name(struct catalog *catalog, const char *folder)
{
    struct log *namesake = catalog_find_folder(catalog, bytes_of(folder));
    if (namesake != NULL) {
        ASSERT(namesake->watcher == NULL);
        set_aside(catalog, namesake);
    }
}

static struct log *open_empty(struct log_store *store, struct log_id id, const char *folder)
{
    struct summary summary;
    summary_init(&summary, 0);
    return log_open(store, id, bytes_of(folder), &summary);
}

struct log *log_store_create(struct log_store *store, struct log_id id, struct bytes topic_name)
{
    struct catalog *catalog = store->catalog;
    ASSERT(log_store_find(store, id) == NULL);
    const struct path folder = folder_name(topic_name, id.index);
    clear_name(catalog, folder.text);
    struct log *log = open_empty(store, id, folder.text);
    enter(catalog, log);
    enqueue(catalog, (struct change){.kind = CHANGE_CREATE, .log = log});
    return log;
}

static uint64_t delete_folder(struct catalog *catalog, struct log *log, struct bytes name)
{
    return enqueue(catalog, (struct change){
                                .kind = CHANGE_DELETE,
                                .log = log,
                                .from = string_copy(name),
                                .to = string_format("%016" PRIx64 TRASH_SUFFIX, new_tag(catalog))});
}

void log_store_remove(struct log_store *store, struct log_id id, enum log_disposal disposal)
{
    struct catalog *catalog = store->catalog;
    struct log *log = log_store_find(store, id);
    if (log != NULL && disposal == LOG_SET_ASIDE) {
        set_aside(catalog, log);
    } else if (log != NULL) {
        take_out(catalog, log);
        delete_folder(catalog, log, string_bytes(log->folder));
    }
    if (disposal != LOG_PURGE) {
        return;
    }
    const struct path prefix = folder_aside_prefix(id);
    for (struct map_entry *entry;
         (entry = map_seek(&catalog->aside, bytes_of(prefix.text))) != NULL &&
         bytes_start_with(entry->key, bytes_of(prefix.text));) {
        delete_folder(catalog, NULL, entry->key);
        map_remove(&catalog->aside, entry->key);
    }
}

void log_store_set_aside_unwatched(struct log_store *store)
{
    MAP_EACH (entry, &store->catalog->by_id) {
        struct log *log = entry->value;
        if (log->watcher == NULL && !log->may_be_outdated) {
            set_aside(store->catalog, log);
        }
    }
}

bool log_store_deletions_are_done(struct log_store *store, struct log_store_waiter *waiter)
{
    if (store->catalog->deletions > 0) {
        list_include(&store->catalog->deletion_waiters, &waiter->node);
    }
    return store->catalog->deletions == 0;
}

void catalog_note_failure(struct catalog *catalog)
{
    log_store_wake(&catalog->deletion_waiters);
    MAP_EACH (entry, &catalog->by_id) {
        log_tell_watcher(entry->value);
    }
}

void catalog_transfer(struct log *log, struct log_store *target)
{
    forget(log->store->catalog, log);
    log->store = target;
    enter(target->catalog, log);
}

uint64_t catalog_admit(struct catalog *catalog, struct log_id id, const char *folder,
                       struct bytes summary_entry)
{
    clear_name(catalog, folder);
    return enqueue(catalog,
                   (struct change){.kind = CHANGE_ADMIT,
                                   .from = string_copy(bytes_of(folder_future_name(id).text)),
                                   .to = string_copy(bytes_of(folder)),
                                   .summary_entry = string_copy(summary_entry)});
}

uint64_t catalog_relabel(const struct log *log, bool is_moving)
{
    return enqueue(log->store->catalog,
                   (struct change){.kind = CHANGE_RELABEL,
                                   .to = string_copy(string_bytes(log->folder)),
                                   .label = {log->id.topic_id, log->rank, is_moving}});
}

uint64_t catalog_discard(struct catalog *catalog, struct log_id id, const char *folder)
{
    return delete_folder(catalog, open_empty(catalog->store, id, folder), bytes_of(folder));
}

bool catalog_has_made(const struct catalog *catalog, uint64_t ticket)
{
    return catalog->made_count >= ticket;
}

bool catalog_is_idle(const struct catalog *catalog)
{
    return catalog_has_made(catalog, catalog->asked_count);
}

static bool removes(const struct change *change)
{
    return change->kind == CHANGE_SET_ASIDE || change->kind == CHANGE_DELETE;
}

static bool may_take(const struct catalog *catalog, const struct change *change)
{
    const struct change *first = LIST_FRONT(&catalog->taken, struct change, node);
    if (first != NULL && !(removes(first) && removes(change)) &&
        !(first->kind == CHANGE_CREATE && change->kind == CHANGE_CREATE)) {
        return false;
    }
    return change->kind != CHANGE_SET_ASIDE ||
           (flush_is_complete(change->log) && !log_is_busy(change->log));
}

void catalog_plan(struct catalog *catalog)
{
    if (chore_is_pending(&catalog->chore)) {
        return;
    }
    LIST_EACH (change, &catalog->queue, struct change, node) {
        if (catalog->taken.count == CHANGES_PER_CHORE || !may_take(catalog, change)) {
            break;
        }
        list_append(&catalog->taken, list_pop(&catalog->queue));
        if (removes(change) && change->log != NULL) {
            checkpoint_note_gone(change->log);
            log_withdraw(change->log);
        }
    }
    if (!list_is_empty(&catalog->taken)) {
        chores_submit(&catalog->store->chores, LANE_WRITE, &catalog->chore);
    }
}

static bool create_folders(struct catalog *catalog, struct error *err)
{
    struct dir *root = catalog->store->root;
    struct sync_set syncs = {.chore = &catalog->chore};
    bool ok = true;
    LIST_EACH (change, &catalog->taken, struct change, node) {
        const struct log *log = change->log;
        ok = ok &&
             folder_create(root, log->folder.data,
                           (struct folder_label){.topic_id = log->id.topic_id, .rank = log->rank},
                           &syncs, err);
    }
    ok = ok && sync_set_run(&syncs, root, err) && (dir_sync(root, err) || sync_failed(err));
    sync_set_deinit(&syncs);
    return ok;
}

/* The journal lets go of a log only when its folder has gone, and before a new one can be made. */
static bool move_folders(struct catalog *catalog, struct error *err)
{
    struct log_store *store = catalog->store;
    LIST_EACH (change, &catalog->taken, struct change, node) {
        if (change->log != NULL) {
            segment_writer_close(&change->log->writer);
        }
        /* An operator may have removed a folder that was aside. */
        if (!dir_rename(store->root, change->from.data, change->to.data, err) &&
            err->code != ENOENT) {
            return false;
        }
    }
    if (!dir_sync(store->root, err)) {
        return sync_failed(err);
    }
    LIST_EACH (change, &catalog->taken, struct change, node) {
        if (change->log != NULL) {
            journal_add(&store->disk.journal,
                        (struct entry){.kind = ENTRY_GONE, .id = change->log->id}, NULL, 0);
        }
    }
    return journal_write(&store->disk.journal, true, err);
}

static bool make_changes(void *context, struct error *err)
{
    struct catalog *catalog = context;
    struct log_store *store = catalog->store;
    const struct change *first = LIST_FRONT(&catalog->taken, struct change, node);
    switch (first->kind) {
    case CHANGE_CREATE:
        return create_folders(catalog, err);
    case CHANGE_SET_ASIDE:
    case CHANGE_DELETE:
        return move_folders(catalog, err);
    case CHANGE_ADMIT:
        return journal_commit(&store->disk.journal, string_bytes(first->summary_entry), err) &&
               dir_rename(store->root, first->from.data, first->to.data, err) &&
               (dir_sync(store->root, err) || sync_failed(err));
    case CHANGE_RELABEL:
        return folder_replace_label(store->root, first->to.data, first->label, err);
    }
    UNREACHABLE();
}

static void close_change(struct change *change)
{
    if (removes(change) && change->log != NULL) {
        log_close(&change->log);
    }
    string_deinit(&change->from);
    string_deinit(&change->to);
    string_deinit(&change->summary_entry);
    memory_free(change);
}

void catalog_establish(struct log *log)
{
    list_append(&log->store->established, &log->in_store);
    checkpoint_note_change(log);
    if (log_end_offset(log) > 0 || log->flushing.completion == COMPLETION_WANTED) {
        log->flushing.must_write = true; /* The tail may have asked for that too early. */
        flush_request(log);
    }
    scrub_resume_check(log);
    retention_resume(log);
    cleaner_review(log);
    log_tell_watcher(log);
}

static void on_changed(void *context)
{
    struct catalog *catalog = context;
    while (!list_is_empty(&catalog->taken)) {
        struct change *change = LIST_POP(&catalog->taken, struct change, node);
        if (change->kind == CHANGE_CREATE) {
            catalog_establish(change->log);
        } else if (change->kind == CHANGE_DELETE) {
            sweep_path(catalog->store->sweeper, change->to.data, true);
            catalog->deletions--;
        }
        close_change(change);
        catalog->made_count++;
    }
    if (catalog->deletions == 0) {
        log_store_wake(&catalog->deletion_waiters);
    }
}

struct catalog *catalog_open(struct log_store *store)
{
    struct catalog *catalog = NEW(struct catalog);
    catalog->store = store;
    catalog->chore = (struct chore){.work = make_changes, .done = on_changed, .context = catalog};
    return catalog;
}

void catalog_close(struct catalog **catalog)
{
    struct catalog *closing = *catalog;
    *catalog = NULL;
    while (!list_is_empty(&closing->taken)) {
        close_change(LIST_POP(&closing->taken, struct change, node));
    }
    while (!list_is_empty(&closing->queue)) {
        close_change(LIST_POP(&closing->queue, struct change, node));
    }
    MAP_EACH (entry, &closing->by_id) {
        struct log *log = entry->value;
        log_close(&log);
    }
    while (list_pop(&closing->deletion_waiters) != NULL) {
    }
    map_deinit(&closing->by_id);
    map_deinit(&closing->by_folder);
    map_deinit(&closing->aside);
    memory_free(closing);
}
