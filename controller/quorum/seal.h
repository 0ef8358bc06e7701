/*
 * The count of the database's commits, kept in a file of its own. These calls block.
 *
 * SQLite takes damage in its write-ahead log for a torn end, and drops what follows without a word.
 * A commit is sealed before anybody hears of it, so a database that is behind its seal has lost
 * something that its voter may have promised.
 */
#pragma once

#include "platform/file.h"

#define SEAL_NAME "quorum.seal"

/* Makes the file, durably, with a count of 0. */
bool seal_create(struct dir *dir, struct error *err);

/* Gives the highest count that can be read. The caller closes the file. */
struct file *seal_open(struct dir *dir, int64_t *commit_count, struct error *err);

/* Durable on return. A power cut meanwhile leaves the count before it readable. */
bool seal_write(struct file *seal, int64_t commit_count, struct error *err);
