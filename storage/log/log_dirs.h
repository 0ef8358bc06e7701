/*
 * A broker's data folders, each with a store of its own. Loop thread only.
 *
 * One that cannot be opened, or whose store fails, is *offline* until the next start, and so are
 * its logs. They are not made again elsewhere meanwhile, since the folder may yet return with them.
 */
#pragma once

#include "storage/identity.h"
#include "storage/log/log_store.h"

struct log_dirs;

struct log_dir {
    struct string path; /* As the settings have it. */
    struct dir *dir;
    struct log_store *store; /* NULL if it could not be opened. */
};

struct log_dir_array {
    ARRAY_OF(struct log_dir);
};

/*
 * Blocks: call it before the loop runs. Fails if no folder can be opened, or if one is in use, or
 * is not this broker's. Of a log that is in two folders, it keeps the later one. Borrows
 * `settings`, and `move_rate`: the bytes a second that moves may copy.
 */
struct log_dirs *log_dirs_open(struct loop *loop, const struct settings *settings,
                               const int64_t *move_rate, struct error *err);

/* As log_store_shut_down, for every folder that it can. */
bool log_dirs_shut_down(struct log_dirs *dirs, int64_t broker_epoch, struct error *err);
void log_dirs_close(struct log_dirs **dirs); /* Accepts NULL. */

const struct log_dir_array *log_dirs_list(const struct log_dirs *dirs);

/* The first that could be opened. */
struct dir *log_dirs_home(const struct log_dirs *dirs);

/* Its disk id stands for the set of folders that could be opened, so it changes with that. */
const struct identity *log_dirs_identity(const struct log_dirs *dirs);

/* -1 unless log_store_clean_epoch is the same for all. */
int64_t log_dirs_clean_epoch(const struct log_dirs *dirs);

/*
 * In any store, failed or not; or NULL. A log whose move was interrupted is not found while
 * log_dirs_may_hide_logs, since the folder that is missing may have a later copy.
 */
struct log *log_dirs_find(const struct log_dirs *dirs, struct log_id id);

/* Whether the log is in a store that has failed, of several. A sole store's stay readable. */
bool log_dirs_is_offline(const struct log_dirs *dirs, const struct log *log);

/* Whether a log that cannot be found may lie in a folder that could not be opened. */
bool log_dirs_may_hide_logs(const struct log_dirs *dirs);

/*
 * As log_store_create, in the preferred folder or else in the one with room and the fewest logs.
 * It replaces an offline log. `partition_epoch` ranks it above any that an earlier record led to.
 */
struct log *log_dirs_create(struct log_dirs *dirs, struct log_id id, struct bytes topic_name,
                            int32_t partition_epoch);

/* These three do as their namesakes in log_store.h. An offline folder's files stay as they are. */
void log_dirs_remove(struct log_dirs *dirs, struct log_id id, enum log_disposal disposal);
void log_dirs_set_aside_unwatched(struct log_dirs *dirs);
bool log_dirs_deletions_are_done(struct log_dirs *dirs, struct log_store_waiter *waiter);

/* Whether log_store_is_crowded holds for any. */
bool log_dirs_are_crowded(const struct log_dirs *dirs);

/* Whether every folder is offline. */
bool log_dirs_have_failed(const struct log_dirs *dirs);

/* The highest log_store_busy_ms, or for how long a move has been holding a log. */
int64_t log_dirs_busy_ms(const struct log_dirs *dirs);

/*
 * LOG_DIR_NOT_FOUND for a path that the settings lack, and STORAGE_ERROR for one that is offline.
 */
enum kafka_error log_dirs_resolve(const struct log_dirs *dirs, struct bytes path,
                                  struct log_store **store);

/* Where log_dirs_create is to put that log, if it is made before many more are asked for. */
void log_dirs_prefer(struct log_dirs *dirs, struct bytes topic_name, int32_t index,
                     struct log_store *store);

/*
 * Moves the log while it is in use, in place of any earlier move; to its own store calls that off.
 * The watcher is told when log_store_of changes. A move that fails leaves the log where it is.
 */
void log_dirs_move(struct log_dirs *dirs, struct log *log, struct log_store *target);

/* The copy that a move is making. */
struct log_future {
    struct log_store *store; /* NULL if there is none. */
    int64_t size_bytes;
    int64_t end_offset; /* An estimate. */
};

struct log_future log_dirs_future(const struct log *log);
