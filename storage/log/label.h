/*
 * The file that says whose a log's folder is, and the making of such a folder. These calls block.
 */
#pragma once

#include "storage/log/folder.h"

struct folder_label {
    struct uuid topic_id;
    int64_t rank;   /* Of two folders of one log, the later has the higher. */
    bool is_moving; /* Another data folder may have a later one. */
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
