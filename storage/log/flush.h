/* Rounds of writing. One round takes whatever all logs have appended since the last. */
#pragma once

#include "storage/log/store_private.h"

struct flusher *flusher_open(struct log_store *store);
void flusher_close(struct flusher **flusher);
void flusher_plan(struct flusher *flusher);

/* The size of the journal's generation after the last round. */
int64_t flusher_journal_size(const struct flusher *flusher);

/* True while more segments wait to be closed than one round takes. Appends should wait then. */
bool flusher_is_behind(const struct flusher *flusher);

/* Puts the log in the next round, as soon as it is established. */
void flush_request(struct log *log);

/* Asks for all of the log to be in its segments and synced there, with no padding. */
void flush_request_all(struct log *log);

/* True once that is so. */
bool flush_is_complete(const struct log *log);
