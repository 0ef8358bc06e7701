/*
 * Keeps the logs' files of aborts, on a thread of its own: adds to them, removes those that are no
 * longer needed, and rebuilds them from the segments. Logs take turns, a step at a time.
 *
 * Nothing waits for a filing, since the summary holds an abort until its file is synced. So a
 * failure only has the step repeated later.
 */
#pragma once

#include "storage/log/store_private.h"

struct abort_filer *abort_filer_open(struct log_store *store);

/* Every log must have been forgotten. */
void abort_filer_close(struct abort_filer **filer);

/* Gives the log a turn, if it needs one. */
void abort_filer_review(struct log *log);

/* A read of the log's files has failed. If a second one does, they are rebuilt. */
void abort_filer_suspect(struct log *log);

/*
 * For a cut that takes back a settled marker. Rescans the log up to `offset`, or to a bad batch
 * before it, and then calls cut_note_rescanned.
 */
void abort_filer_rescan(struct log *log, int64_t offset);

/* The cleaner must then leave the log, and review it: no step is taken until it has. */
bool abort_filer_is_rescanning(const struct log *log);

/* Calls off all that is under way for the log. */
void abort_filer_forget(struct log *log);
