/* All the logs of one data folder, and the threads that write and read them. Loop thread only. */
#pragma once

#include "common/settings/settings.h"
#include "platform/file.h"
#include "storage/log/log.h"

struct log_store;

/*
 * Blocks: call it before the loop runs. Borrows `dir` and `settings`. Recovers every log, and syncs
 * what it finds. The record of a clean shutdown is durably gone before anything else is written.
 * It keeps to one of `share_count` equal shares of the memory and descriptors that logs may have.
 */
struct log_store *log_store_open(struct loop *loop, struct dir *dir,
                                 const struct settings *settings, size_t share_count,
                                 struct error *err);

/* The last run's broker epoch, if it shut down cleanly and every log is as it left it; or -1. */
int64_t log_store_clean_epoch(const struct log_store *store);

/*
 * Blocks: call it after the loop has stopped. Makes everything durable and then, unless
 * `broker_epoch` is -1, records a clean shutdown. Only log_store_close may follow.
 */
bool log_store_shut_down(struct log_store *store, int64_t broker_epoch, struct error *err);

/* Frees the logs too. Accepts NULL. */
void log_store_close(struct log_store **store);

const char *log_store_path(const struct log_store *store);
struct log_store *log_store_of(const struct log *log);

/* NULL if there is no such log. */
struct log *log_store_find(const struct log_store *store, struct log_id id);

/*
 * An empty log that takes appends at once; see log_is_established. A log of another topic that has
 * the same folder name is moved aside, and must not be watched.
 */
struct log *log_store_create(struct log_store *store, struct log_id id, struct bytes topic_name);

enum log_disposal {
    LOG_SET_ASIDE,
    LOG_DELETE,
    LOG_PURGE, /* Also deletes what was set aside from it earlier. */
};

/* Frees the log, if there is one, and disposes of its files. */
void log_store_remove(struct log_store *store, struct log_id id, enum log_disposal disposal);

/* Moves aside, and frees, every log that nobody watches. Their files are kept. */
void log_store_set_aside_unwatched(struct log_store *store);

/* Embedded in its owner, which takes `node` off its list with list_remove to stop waiting. */
struct log_store_waiter {
    struct list_node node;
    struct task *wake;
};

/* True if no deletion is unfinished. If not, `waiter` is woken and unlinked when that is so. */
bool log_store_deletions_are_done(struct log_store *store, struct log_store_waiter *waiter);

/*
 * False while the bytes not yet written fill their share of memory. Appends still succeed, but
 * their sources should wait: `waiter` is woken and unlinked when there is room.
 */
bool log_store_has_room(struct log_store *store, struct log_store_waiter *waiter);

/* Whether clients' appends should wait for room, as opposed to going ahead or being refused. */
bool log_store_is_crowded(const struct log_store *store);

enum space_level {
    SPACE_AMPLE,
    SPACE_RESERVE, /* What is left is for replication and the internal topics. */
    SPACE_NONE,    /* Nothing should be appended, and log_store_has_room says so. */
};

/* Of the folder's volume, as it was at most about a second ago. */
struct log_space {
    enum space_level level;
    int64_t free_bytes;
    int64_t total_bytes;
};

struct log_space log_store_space(const struct log_store *store);

/*
 * True once the disk has failed in a way that neither waiting nor a new file can mend, as in a sync
 * of the journal or of a folder. From then on no durable end moves.
 */
bool log_store_has_failed(const struct log_store *store);

/* The age of the oldest unfinished work that appends or reads wait behind; 0 if there is none. */
int64_t log_store_busy_ms(const struct log_store *store);
