/* The names in a data folder, and what is done to them. Calls that take a `struct dir` block. */
#pragma once

#include "platform/file.h"
#include "storage/log/log.h"

#define SEGMENT_SUFFIX ".log"
#define INDEX_SUFFIX ".seek"
#define TRASH_SUFFIX ".deleted" /* A file or folder that only waits to be removed. */
#define ASIDE_SUFFIX ".aside"   /* One that is kept for an operator. */
#define FUTURE_SUFFIX "future"  /* The copy that a move from another data folder is making. */

/* Relative to the data folder. Use as `segment_path(...).text`. */
struct path {
    char text[384];
};

struct path path_format(const char *format, ...) PRINTF_LIKE(1);
bool name_has_suffix(struct bytes name, const char *suffix);

/* Names a segment's files. */
struct segment_name {
    struct dir *root;
    const char *folder;
    int64_t base_offset;
};

struct path segment_path(struct segment_name segment, const char *suffix);

/* False unless `name` is that of a segment's batches; or of its file with that suffix. */
bool segment_parse_name(struct bytes name, int64_t *base_offset);
bool segment_parse_file_name(struct bytes name, const char *suffix, int64_t *base_offset);

/* -1 if the file is missing. */
bool segment_file_size(struct segment_name segment, const char *suffix, int64_t *size,
                       struct error *err);

/* Creates the file if it is missing. Syncs nothing. */
bool segment_file_truncate(struct segment_name segment, const char *suffix, int64_t size,
                           struct error *err);

/* Removes the index and renames the batches to segment_path(TRASH_SUFFIX). Syncs nothing. */
bool segment_discard(struct segment_name segment, struct error *err);

/*
 * For a sync that has failed. Returns false, and makes sure that `err` does not pass for one after
 * which a chore is repeated. The syncs in this header have done so already.
 */
bool sync_failed(struct error *err);

/* Files and folders that a chore is to sync together. Empty if only `chore` is set. */
struct sync_set {
    struct dir_listing names;
    struct chore *chore; /* A file whose sync fails is spoiled in its name: see chore.h. */
};

void sync_set_add_file(struct sync_set *set, const char *path);
void sync_set_add_folder(struct sync_set *set, const char *path);

/*
 * Syncs those that still exist. The kernel reports a file's lost pages only once, so this fails
 * with EAGAIN if another lane's sync has failed, and may have taken the report.
 */
bool sync_set_try(const struct sync_set *set, struct dir *root, struct error *err);

/* The same, and empties the set. */
bool sync_set_run(struct sync_set *set, struct dir *root, struct error *err);
void sync_set_deinit(struct sync_set *set);

/* TOPIC-INDEX. Parsing is false unless `name` has that form. */
struct path folder_name(struct bytes topic_name, int32_t index);
bool folder_parse_name(struct bytes name, int32_t *index);

struct path folder_future_name(struct log_id id);
bool folder_parse_future_name(struct bytes name, struct log_id *id);

/* For a folder that keeps a log, or a part of one. It starts with folder_aside_prefix. */
struct path folder_aside_name(struct log_id id, const char *folder, uint64_t tag);
struct path folder_aside_prefix(struct log_id id);

/* False unless `name` is such a name. Otherwise `*folder` is the part that the log had. */
bool folder_parse_aside_name(struct bytes name, struct bytes *folder);

bool folder_list(struct dir *root, const char *folder, struct dir_listing *listing,
                 struct error *err);
bool folder_sync(struct dir *root, const char *folder, struct error *err);

/* Removes a file, or a folder of files, if it exists. Syncs nothing. */
bool folder_erase(struct dir *root, const char *path, bool is_dir, struct error *err);
