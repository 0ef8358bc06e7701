/* A file named on a command line, where platform/file.h wants a folder and a name. These block. */
#pragma once

#include "common/settings/settings.h"
#include "platform/file.h"

/* Opens the folder that holds `path`, and points `name` at the last part of `path`. */
struct dir *named_file_folder(struct loop *loop, const char *path, const char **name,
                              struct error *err);

/* Adds the whole of a small text file to `content`. */
bool named_file_load(struct loop *loop, const char *path, struct buffer *content,
                     struct error *err);

/* Likewise for one that may be large. */
bool named_file_load_up_to(struct loop *loop, const char *path, size_t size_limit,
                           struct buffer *content, struct error *err);

/* As settings_parse_for: call settings_deinit even if it fails. */
bool named_file_load_settings(struct loop *loop, const char *path, enum node_role role,
                              struct settings *settings, struct error *err);
