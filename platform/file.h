/*
 * The door to files. Every call may block, so the simulator asserts that it is in a job, or that
 * the loop is not running (start-up, shutdown, the `ballast` command). Closing is the exception.
 *
 * Written bytes survive a power cut only after file_sync, and a new, renamed or removed name only
 * after dir_sync of the folder that holds it. Errors name the path and carry errno in `code`.
 * Several jobs may use one `struct dir` at once. A `name` may be a relative path.
 */
#pragma once

#include "common/array.h"
#include "common/buffer.h"
#include "common/error.h"
#include "platform/loop.h"

struct dir;
struct file;

/* With `create`, makes any missing folders of `path`, durably. */
struct dir *dir_open(struct loop *loop, const char *path, bool create, struct error *err);
struct dir *dir_open_child(struct dir *parent, const char *name, struct error *err);
void dir_close(struct dir **dir); /* Accepts NULL. */
const char *dir_path(const struct dir *dir);

/* Excludes other processes until `dir` is closed, and writes nothing. EWOULDBLOCK if it is held. */
bool dir_lock(struct dir *dir, struct error *err);

struct dir_entry {
    struct string name;
    bool is_dir;
};

struct dir_listing {
    ARRAY_OF(struct dir_entry); /* Sorted by name. */
};

bool dir_list(struct dir *dir, struct dir_listing *listing, struct error *err);
void dir_listing_deinit(struct dir_listing *listing);

bool dir_make(struct dir *dir, const char *name, struct error *err);
bool dir_rename(struct dir *dir, const char *from, const char *to, struct error *err);

/* Gives a file a second name. */
bool dir_link(struct dir *dir, const char *from, const char *to, struct error *err);

/* A file or an empty folder. */
bool dir_remove(struct dir *dir, const char *name, struct error *err);
bool dir_sync(struct dir *dir, struct error *err);

/* Syncs the whole file system: cheaper than syncing thousands of files one by one. */
bool dir_sync_everything(struct dir *dir, struct error *err);

/* Of the file system: what this process could still write, and its size. */
bool dir_space(struct dir *dir, int64_t *free_bytes, int64_t *total_bytes, struct error *err);

/* What FILE_DIRECT asks of positions, sizes and addresses. */
#define FILE_BLOCK_SIZE ((size_t)4096)

enum file_mode {
    FILE_READ = 0,
    FILE_WRITE = 1 << 0,   /* And read. */
    FILE_CREATE = 1 << 1,  /* If missing. Implies FILE_WRITE. */
    FILE_EMPTY = 1 << 2,   /* Drop any content. */
    FILE_DIRECT = 1 << 3,  /* Past the page cache, on file systems that can. */
    FILE_SYNCED = 1 << 4,  /* A write is durable when it returns. */
    FILE_PRIVATE = 1 << 5, /* Created for its owner's eyes only. */
};

/* `mode` is a union of `enum file_mode`. */
struct file *file_open(struct dir *dir, const char *name, unsigned mode, struct error *err);
void file_close(struct file **file); /* Accepts NULL. */

bool file_size(struct file *file, int64_t *size, struct error *err);

/* `*got` falls short of `size` only at the end of the file. */
bool file_read(struct file *file, int64_t position, void *out, size_t size, size_t *got,
               struct error *err);

/* Writes all of any number of parts. After a failure, some of it may have been written. */
bool file_write(struct file *file, int64_t position, const struct bytes *parts, size_t count,
                struct error *err);

bool file_truncate(struct file *file, int64_t size, struct error *err);

/* Grows the file to `size`, with blocks that are taken but not written. It may get part way. */
bool file_allocate(struct file *file, int64_t size, struct error *err);

/* Never retry a failed sync: the kernel has dropped the pages, and a second one would succeed. */
bool file_sync(struct file *file, struct error *err);

/* A hint to give up the cached pages of a range that is already on disk. */
void file_drop_cache(struct file *file, int64_t position, int64_t size);

/* Adds the whole of a file to `content`. EFBIG if it is longer than `limit`. */
bool file_load(struct dir *dir, const char *name, size_t limit, struct buffer *content,
               struct error *err);

/* Durable on return. After a crash, `name` holds the old content or the new, never a mix. */
bool file_replace(struct dir *dir, const char *name, struct bytes content, unsigned mode,
                  struct error *err);
