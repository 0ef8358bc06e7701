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

/* How far file_copy has got. */
struct copy {
    struct file *from;
    struct file *to;
    int64_t from_position;
    int64_t to_position;
    bool has_holes; /* Blocks that cannot be read become zeroes. */
};

/* Goes on until `from_position` is `limit`, or the end of the file. Syncs nothing. */
bool file_copy(struct copy *copy, int64_t limit, struct error *err);

/*
 * Copies the bytes from `position` on to a file of the same name in the folder `aside`, which it
 * makes if need be. Durable on return, and may be repeated. A missing segment has nothing to copy.
 */
bool segment_copy_aside(struct segment_name segment, int64_t position, const char *aside,
                        struct error *err);

/* The same for a whole segment that is about to be removed, at no cost in time or space. */
bool segment_link_aside(struct segment_name segment, const char *aside, struct error *err);

/*
 * For a sync that has failed. Returns false, and makes sure that `err` does not pass for one after
 * which a chore is repeated. The syncs in this header have done so already.
 */
bool sync_failed(struct error *err);

/* Files and folders that are to be synced together. Zeroed is empty. */
struct sync_set {
    struct dir_listing names;
    struct string *spoiled; /* Optional. Gets the path of a file whose sync fails: see chore.h. */
};

void sync_set_add_file(struct sync_set *set, const char *path);
void sync_set_add_folder(struct sync_set *set, const char *path);

/* Syncs those that still exist. */
bool sync_set_try(const struct sync_set *set, struct dir *root, struct error *err);

/* The same, and empties the set. */
bool sync_set_run(struct sync_set *set, struct dir *root, struct error *err);
void sync_set_deinit(struct sync_set *set);

/* Whose a log's folder is. */
struct folder_label {
    struct uuid topic_id;
    int64_t rank; /* Of two folders of one log, the later has the higher. */
};

/* Makes a log's folder, with an empty segment at offset 0. It is durable once `syncs` has run.
 * The folder may be left from an attempt that failed. */
bool folder_create(struct dir *root, const char *folder, struct folder_label label,
                   struct sync_set *syncs, struct error *err);

/* Durable on return, and so are the folder's other names. */
bool folder_replace_label(struct dir *root, const char *folder, struct folder_label label,
                          struct error *err);

/* `*label` is zeroed if its file is missing or damaged. */
bool folder_read_label(struct dir *root, const char *folder, struct folder_label *label,
                       struct error *err);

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
