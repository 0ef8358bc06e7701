/* The start and the end of a broker's data folders. */
#include "storage/log/catalog.h"
#include "storage/log/failure.h"
#include "storage/log/log_dirs_private.h"

/* The disk's fault, as opposed to a mistake that the operator should hear of at once. */
static bool means_offline(const struct error *err)
{
    return err->code != 0 && err->code != EWOULDBLOCK && !failure_is_passing(err);
}

struct opening {
    struct log_dirs *dirs;
    const struct settings *settings;
    struct uuid disk_ids[DATA_FOLDERS_MAX];
    bool has_identity;
};

static bool claim(struct opening *opening, struct log_dir *folder, struct error *err)
{
    struct log_dirs *dirs = opening->dirs;
    struct identity identity;
    folder->dir =
        identity_claim_path(dirs->loop, opening->settings, folder->path.data, &identity, err);
    if (folder->dir == NULL) {
        return false;
    }
    if (opening->has_identity && !cluster_keys_agree(&identity.key, &dirs->identity.key)) {
        return error_set(err, "the data folder %s belongs to another cluster than those before it",
                         folder->path.data);
    }
    const size_t index = (size_t)(folder - dirs->folders.items);
    for (size_t i = 0; i < index; i++) {
        if (uuid_equal(opening->disk_ids[i], identity.disk_id)) {
            return error_set(err, "the data folder %s is a copy of %s", folder->path.data,
                             dirs->folders.items[i].path.data);
        }
    }
    opening->disk_ids[index] = identity.disk_id;
    if (!opening->has_identity || cluster_key_is_ahead(&identity.key, &dirs->identity.key)) {
        dirs->identity = identity;
    }
    opening->has_identity = true;
    dirs->identity.disk_id = (struct uuid){0};
    return true;
}

static bool recover(struct opening *opening, struct log_dir *folder, struct error *err)
{
    struct log_dirs *dirs = opening->dirs;
    folder->store =
        log_store_open(dirs->loop, folder->dir, opening->settings, dirs->folders.count, err);
    if (folder->store == NULL) {
        return false;
    }
    const int64_t epoch = log_store_clean_epoch(folder->store);
    dirs->clean_epoch = dirs->stores.count == 0 || dirs->clean_epoch == epoch ? epoch : -1;
    ARRAY_PUSH(dirs->stores, folder->store);
    const struct uuid *disk_id = &opening->disk_ids[folder - dirs->folders.items];
    for (size_t i = 0; i < sizeof disk_id->data; i++) {
        dirs->identity.disk_id.data[i] ^= disk_id->data[i];
    }
    return true;
}

/* Every folder is claimed before any is recovered, so that a refusal changes nothing. */
static bool open_folders(struct opening *opening, struct error *err)
{
    struct log_dirs *dirs = opening->dirs;
    for (int recovers = 0; recovers <= 1; recovers++) {
        EACH (folder, dirs->folders) {
            if (recovers ? folder->dir == NULL || recover(opening, folder, err)
                         : claim(opening, folder, err)) {
                continue;
            }
            if (!means_offline(err) || dirs->folders.count == 1) {
                return false;
            }
            diag_error(loop_diag(dirs->loop), "the data folder %s is offline: %s",
                       folder->path.data, err->message);
            dir_close(&folder->dir);
        }
    }
    return dirs->stores.count > 0 || error_wrap(err, "every data folder is offline");
}

/* Equal ranks come from a copy made by hand, of which the longer has been used since. */
static bool is_later(const struct log *a, const struct log *b)
{
    return a->rank != b->rank ? a->rank > b->rank : log_end_offset(a) > log_end_offset(b);
}

static void resolve_twins(struct log_dirs *dirs, struct log *a, struct log *b)
{
    const struct log *kept = is_later(b, a) ? b : a;
    struct log *lost = kept == a ? b : a;
    const bool was_moved = lost->may_be_outdated && kept->rank != lost->rank &&
                           kept->rank / RANKS_PER_EPOCH == lost->rank / RANKS_PER_EPOCH &&
                           !log_is_damaged(kept) && log_end_offset(kept) >= log_end_offset(lost);
    diag_warn(loop_diag(dirs->loop), "%s is in both %s and %s: keeping the first, which is later",
              kept->folder.data, dir_path(kept->store->root), dir_path(lost->store->root));
    log_store_remove(lost->store, lost->id, was_moved ? LOG_DELETE : LOG_SET_ASIDE);
    dirs->clean_epoch = -1;
}

static void resolve_all_twins(struct log_dirs *dirs)
{
    for (size_t i = 1; i < dirs->stores.count; i++) {
        LIST_EACH (log, &dirs->stores.items[i]->established, struct log, in_store) {
            struct log *first = log_dirs_find_any(dirs, log->id);
            if (first != log) {
                resolve_twins(dirs, first, log);
            }
        }
    }
}

/* Only with every folder here is it certain that a log that is left is the latest. */
static void decide_interrupted_moves(struct log_dirs *dirs)
{
    EACH (store, dirs->stores) {
        LIST_EACH (log, &(*store)->established, struct log, in_store) {
            if (!log->may_be_outdated || log_dirs_find_any(dirs, log->id) != log) {
                continue;
            }
            if (log_dirs_may_hide_logs(dirs)) {
                diag_error(loop_diag(dirs->loop),
                           "%s is offline: it was being moved, and an offline data folder may have "
                           "a later copy",
                           log->folder.data);
            } else {
                log->may_be_outdated = false;
                log->rank += 2; /* Past a copy in a folder that was taken out of the settings. */
                catalog_relabel(log, false);
            }
        }
    }
}

static void resume_moves(struct log_dirs *dirs)
{
    EACH (store, dirs->stores) {
        EACH (id, (*store)->futures) {
            struct log *log = log_dirs_find(dirs, *id);
            if (log != NULL && log->store != *store) {
                mover_move(dirs->mover, log, *store);
            } else {
                mover_erase(dirs->mover, *id, *store);
            }
        }
    }
}

struct log_dirs *log_dirs_open(struct loop *loop, const struct settings *settings,
                               const int64_t *move_rate, struct error *err)
{
    struct log_dirs *dirs = NEW(struct log_dirs);
    dirs->loop = loop;
    dirs->mover = mover_open(loop, move_rate);
    for (struct bytes rest = string_bytes(settings->data_path); !bytes_is_null(rest);) {
        ARRAY_PUSH(dirs->folders, (struct log_dir){.path = string_copy(bytes_split(&rest, ','))});
    }
    if (!open_folders(&(struct opening){.dirs = dirs, .settings = settings}, err)) {
        log_dirs_close(&dirs);
        return NULL;
    }
    resolve_all_twins(dirs);
    decide_interrupted_moves(dirs);
    resume_moves(dirs);
    return dirs;
}

bool log_dirs_shut_down(struct log_dirs *dirs, int64_t broker_epoch, struct error *err)
{
    const int64_t epoch = mover_shut_down(dirs->mover) ? broker_epoch : -1;
    bool ok = true;
    EACH (store, dirs->stores) {
        struct error later;
        ok = log_store_shut_down(*store, epoch, ok ? err : &later) && ok;
    }
    return ok;
}

void log_dirs_close(struct log_dirs **dirs)
{
    struct log_dirs *closing = *dirs;
    *dirs = NULL;
    if (closing == NULL) {
        return;
    }
    mover_close(&closing->mover);
    EACH (folder, closing->folders) {
        log_store_close(&folder->store);
        dir_close(&folder->dir);
        string_deinit(&folder->path);
    }
    ARRAY_DEINIT(closing->folders);
    ARRAY_DEINIT(closing->stores);
    map_deinit(&closing->preferences);
    memory_free(closing);
}
