#include "storage/log/catalog.h"
#include "storage/log/log_dirs_private.h"

/* Any client can ask for more, so at this many they are all forgotten. */
#define PREFERENCES_MAX 100000

const struct log_dir_array *log_dirs_list(const struct log_dirs *dirs)
{
    return &dirs->folders;
}

struct dir *log_dirs_home(const struct log_dirs *dirs)
{
    return dirs->stores.items[0]->root;
}

const struct identity *log_dirs_identity(const struct log_dirs *dirs)
{
    return &dirs->identity;
}

int64_t log_dirs_clean_epoch(const struct log_dirs *dirs)
{
    return dirs->clean_epoch;
}

struct log *log_dirs_find_any(const struct log_dirs *dirs, struct log_id id)
{
    EACH (store, dirs->stores) {
        struct log *log = log_store_find(*store, id);
        if (log != NULL) {
            return log;
        }
    }
    return NULL;
}

struct log *log_dirs_find(const struct log_dirs *dirs, struct log_id id)
{
    struct log *log = log_dirs_find_any(dirs, id);
    return log != NULL && !log->may_be_outdated ? log : NULL;
}

static bool is_offline(const struct log_dirs *dirs, const struct log_store *store)
{
    return dirs->folders.count > 1 && log_store_has_failed(store);
}

bool log_dirs_is_offline(const struct log_dirs *dirs, const struct log *log)
{
    return is_offline(dirs, log->store);
}

bool log_dirs_may_hide_logs(const struct log_dirs *dirs)
{
    return dirs->stores.count < dirs->folders.count;
}

static bool is_better(const struct log_store *a, const struct log_store *b)
{
    const enum space_level level = log_store_space(a).level;
    if (log_store_has_failed(a) != log_store_has_failed(b)) {
        return log_store_has_failed(b);
    }
    return level != log_store_space(b).level
               ? level < log_store_space(b).level
               : catalog_count(a->catalog) < catalog_count(b->catalog);
}

static struct log_store *choose_store(struct log_dirs *dirs, struct bytes folder)
{
    struct log_store *best = map_remove(&dirs->preferences, folder);
    if (best != NULL && !log_store_has_failed(best)) {
        return best;
    }
    best = dirs->stores.items[0];
    EACH (store, dirs->stores) {
        best = is_better(*store, best) ? *store : best;
    }
    return best;
}

struct log *log_dirs_create(struct log_dirs *dirs, struct log_id id, struct bytes topic_name,
                            int32_t partition_epoch)
{
    int64_t rank = partition_epoch * RANKS_PER_EPOCH;
    const struct log *offline = log_dirs_find_any(dirs, id);
    if (offline != NULL) {
        rank = MAX(rank, offline->rank + 2); /* A move may have left a copy that is one higher. */
        log_store_remove(offline->store, id, offline->may_be_outdated ? LOG_SET_ASIDE : LOG_DELETE);
    }
    const struct path folder = folder_name(topic_name, id.index);
    EACH (store, dirs->stores) {
        struct log *namesake = catalog_find_folder((*store)->catalog, bytes_of(folder.text));
        if (namesake != NULL) {
            mover_forget(namesake);
        }
    }
    struct log *log = log_store_create(choose_store(dirs, bytes_of(folder.text)), id, topic_name);
    log->rank = rank;
    return log;
}

void log_dirs_remove(struct log_dirs *dirs, struct log_id id, enum log_disposal disposal)
{
    /* The caller cannot see such a log, so it cannot know that it is not the last copy. */
    const struct log *log = log_dirs_find_any(dirs, id);
    if (log != NULL && log->may_be_outdated && disposal == LOG_DELETE) {
        disposal = LOG_SET_ASIDE;
    }
    EACH (store, dirs->stores) {
        log_store_remove(*store, id, disposal);
    }
}

void log_dirs_set_aside_unwatched(struct log_dirs *dirs)
{
    EACH (store, dirs->stores) {
        if (!is_offline(dirs, *store)) {
            log_store_set_aside_unwatched(*store);
        }
    }
}

bool log_dirs_deletions_are_done(struct log_dirs *dirs, struct log_store_waiter *waiter)
{
    EACH (store, dirs->stores) {
        if (!is_offline(dirs, *store) && !log_store_deletions_are_done(*store, waiter)) {
            return false;
        }
    }
    return true;
}

bool log_dirs_are_crowded(const struct log_dirs *dirs)
{
    EACH (store, dirs->stores) {
        if (log_store_is_crowded(*store)) {
            return true;
        }
    }
    return false;
}

bool log_dirs_have_failed(const struct log_dirs *dirs)
{
    EACH (store, dirs->stores) {
        if (!log_store_has_failed(*store)) {
            return false;
        }
    }
    return true;
}

int64_t log_dirs_busy_ms(const struct log_dirs *dirs)
{
    int64_t busy_ms = mover_held_ms(dirs->mover);
    EACH (store, dirs->stores) {
        if (!is_offline(dirs, *store)) {
            busy_ms = MAX(busy_ms, log_store_busy_ms(*store));
        }
    }
    return busy_ms;
}

static struct bytes without_last_slashes(struct bytes path)
{
    while (path.size > 1 && path.data[path.size - 1] == '/') {
        path.size--;
    }
    return path;
}

enum kafka_error log_dirs_resolve(const struct log_dirs *dirs, struct bytes path,
                                  struct log_store **store)
{
    EACH (folder, dirs->folders) {
        if (bytes_equal(without_last_slashes(string_bytes(folder->path)),
                        without_last_slashes(path))) {
            *store = folder->store;
            return *store == NULL || log_store_has_failed(*store) ? KAFKA_STORAGE_ERROR
                                                                  : KAFKA_NONE;
        }
    }
    return KAFKA_LOG_DIR_NOT_FOUND;
}

void log_dirs_prefer(struct log_dirs *dirs, struct bytes topic_name, int32_t index,
                     struct log_store *store)
{
    if (dirs->preferences.count == PREFERENCES_MAX) {
        map_deinit(&dirs->preferences);
    }
    map_put(&dirs->preferences, bytes_of(folder_name(topic_name, index).text), store);
}

void log_dirs_move(struct log_dirs *dirs, struct log *log, struct log_store *target)
{
    mover_move(dirs->mover, log, target);
}

struct log_future log_dirs_future(const struct log *log)
{
    return mover_future(log);
}
