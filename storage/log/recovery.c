#include "storage/log/recovery.h"

#include <errno.h>

#include "storage/log/catalog.h"
#include "storage/log/checkpoint.h"
#include "storage/log/log_recovery.h"
#include "storage/log/sweeper.h"

#define CLEAN_SHUTDOWN_FILE "clean-shutdown"

struct recovery {
    struct log_store *store;
    struct history history;
    size_t logs_as_stored;
    bool needs_sync;
};

bool store_record_clean_shutdown(struct log_store *store, int64_t broker_epoch, int64_t generation,
                                 struct error *err)
{
    uint8_t frame[STORED_FRAME_HEADER_SIZE + sizeof broker_epoch];
    store_int64(frame + STORED_FRAME_HEADER_SIZE, broker_epoch);
    stored_frame_seal(frame, sizeof frame, generation, 0);
    return file_replace(store->root, CLEAN_SHUTDOWN_FILE, bytes_at(frame, sizeof frame), 0, err);
}

/* Reads the record of a clean shutdown, if it goes with the checkpoint, and removes it. */
static bool take_clean_epoch(struct recovery *recovery, int64_t *epoch, struct error *err)
{
    struct dir *root = recovery->store->root;
    struct buffer content = {0};
    struct stored_frame frame;
    const bool loaded = file_load(root, CLEAN_SHUTDOWN_FILE, KIB, &content, err);
    *epoch = -1;
    if (loaded && stored_frame_parse(buffer_bytes(&content), &frame) &&
        frame.generation == recovery->history.checkpoint_generation &&
        frame.entries.size == sizeof *epoch) {
        *epoch = load_int64(frame.entries.data);
    }
    buffer_deinit(&content);

    /* The sync also covers a removal by a run that crashed before its own. */
    return (loaded || err->code == ENOENT || err->code == EFBIG) &&
           folder_erase(root, CLEAN_SHUTDOWN_FILE, false, err) && dir_sync(root, err);
}

static bool move_aside(struct recovery *recovery, const char *folder, struct log_id id,
                       struct error *err)
{
    struct log_store *store = recovery->store;
    const struct path name =
        folder_aside_name(id, folder, loop_random_below(store->loop, UINT64_MAX));
    diag_warn(loop_diag(store->loop), "%s has no topic id of its own: moving it to %s", folder,
              name.text);
    catalog_adopt_aside(store->catalog, bytes_of(name.text));
    recovery->needs_sync = true;
    return dir_rename(store->root, folder, name.text, err);
}

/* The folder's own word counts. If that is unreadable, the checkpoint's restores it. */
static bool identify(struct recovery *recovery, const char *folder, struct folder_label *label,
                     struct error *err)
{
    struct dir *root = recovery->store->root;
    if (!folder_read_label(root, folder, label, err)) {
        return false;
    }
    const struct log_history *known = map_get(&recovery->history.by_folder, bytes_of(folder));
    if (!uuid_is_none(label->topic_id) || known == NULL) {
        return true;
    }
    label->topic_id = known->id.topic_id;
    return folder_replace_label(root, folder, *label, err);
}

static bool recover_folder(struct recovery *recovery, const char *folder, int32_t index,
                           struct error *err)
{
    struct log_store *store = recovery->store;
    struct folder_label label;
    if (!identify(recovery, folder, &label, err)) {
        return false;
    }
    const struct log_id id = {label.topic_id, index};
    if (uuid_is_none(id.topic_id) || log_store_find(store, id) != NULL) {
        return move_aside(recovery, folder, id, err);
    }
    const struct log_history unknown = {0};
    const struct log_history *history = map_get(&recovery->history.by_id, LOG_KEY(id));
    const struct path aside =
        folder_aside_name(id, folder, loop_random_below(store->loop, UINT64_MAX));
    struct log_recovery log = {
        .loop = store->loop,
        .root = store->root,
        .folder = folder,
        .aside = aside.text,
        .history = history != NULL ? history : &unknown,
        .index_interval_bytes = store->settings->topic_defaults.index_interval_bytes,
    };
    if (!log_recover(&log, err)) {
        summary_deinit(&log.summary);
        return false;
    }
    struct log *opened = log_open(store, id, bytes_of(folder), &log.summary);
    opened->rank = label.rank;
    opened->may_be_outdated = label.is_moving;
    catalog_adopt(store->catalog, opened);
    if (log.has_set_aside) {
        catalog_adopt_aside(store->catalog, bytes_of(aside.text));
    }
    recovery->logs_as_stored += log.is_as_stored;
    recovery->needs_sync |= !log.is_as_stored || log.has_mended;
    return true;
}

static bool recover_folders(struct recovery *recovery, struct error *err)
{
    struct log_store *store = recovery->store;
    struct dir_listing listing;
    bool ok = dir_list(store->root, &listing, err);
    EACH (entry, listing) {
        const struct bytes name = string_bytes(entry->name);
        int32_t index = 0;
        struct log_id id;
        if (!ok || !entry->is_dir) {
            continue;
        }
        if (folder_parse_name(name, &index)) {
            ok = recover_folder(recovery, entry->name.data, index, err);
        } else if (name_has_suffix(name, TRASH_SUFFIX)) {
            sweep_path(store->sweeper, entry->name.data, true);
        } else if (name_has_suffix(name, ASIDE_SUFFIX)) {
            catalog_adopt_aside(store->catalog, name);
        } else if (folder_parse_future_name(name, &id)) {
            ARRAY_PUSH(store->futures, id);
        }
    }
    dir_listing_deinit(&listing);
    return ok;
}

static bool recover(struct recovery *recovery, struct error *err)
{
    struct log_store *store = recovery->store;
    const struct history *history = &recovery->history;
    int64_t clean_epoch = -1;
    if (!take_clean_epoch(recovery, &clean_epoch, err) || !recover_folders(recovery, err)) {
        return false;
    }
    const size_t count = store->established.count;
    if (count > 0 && history->checkpoint_generation == 0) {
        diag_warn(loop_diag(store->loop),
                  "the checkpoint was missing or damaged, and has been rebuilt from the logs");
    }
    const bool is_as_stored = recovery->logs_as_stored == count && history->by_id.count == count;
    store->clean_epoch = is_as_stored ? clean_epoch : -1;

    /* What a killed process wrote may be in the page cache only. */
    if ((recovery->needs_sync || (clean_epoch < 0 && count > 0)) &&
        !dir_sync_everything(store->root, err)) {
        return false;
    }
    int64_t nonce = 0;
    loop_random(store->loop, &nonce, sizeof nonce);
    return checkpoint_rewrite(store->checkpointer, history->next_generation, err) &&
           journal_init(&store->disk.journal, store->root, history->next_generation, nonce, err);
}

bool store_recover(struct log_store *store, struct error *err)
{
    struct recovery recovery = {.store = store};
    const bool ok = history_load(&recovery.history, store->root, err) && recover(&recovery, err);
    history_deinit(&recovery.history);
    return ok;
}
