/*
 * Reads what a broker has set aside: whole logs, and the bytes that damage or a lossy election
 * removed from one. These calls block, write nothing and need no lock on the data folder.
 */
#pragma once

#include "platform/file.h"
#include "protocol/batch.h"
#include "storage/log/aborted.h"

struct aside_file {
    struct string path;   /* In the data folder. */
    struct string folder; /* TOPIC-INDEX; cut short if the name was very long. */
    int64_t size;
};

struct aside_files {
    ARRAY_OF(struct aside_file); /* Sorted by path. */
};

/* Deinit `files` also on failure. */
bool salvage_list(struct dir *root, struct aside_files *files, struct error *err);
void aside_files_deinit(struct aside_files *files);

struct salvage_visitor {
    void (*visit)(void *context, const struct batch *batch);
    void *context;
};

/*
 * Visits every batch of a file whose CRC holds, also those that follow a bad one, and adds the
 * number of all other bytes to `*skipped`. Any segment's file will do.
 */
bool salvage_read(struct dir *root, const char *path, struct salvage_visitor visitor,
                  int64_t *skipped, struct error *err);

/*
 * Fills `aborted`, which is empty, for aborted_contain to judge the batches of `file`, one of
 * `files`. A marker counts if it is in that file or a later one of the same aside folder, and no
 * batch before it is missing: that may have been a commit. So a failed read only leaves some out.
 */
void salvage_find_aborted(struct dir *root, const struct aside_files *files,
                          const struct aside_file *file, struct aborted_transactions *aborted);
