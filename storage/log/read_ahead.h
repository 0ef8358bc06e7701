/*
 * Whoever reads old batches will most likely ask for the next ones, so those are read while the
 * last are on their way. What nobody claims soon is dropped. Loop thread only.
 */
#pragma once

#include "storage/log/store_private.h"

struct read_ahead *read_ahead_open(struct log_store *store);

/* After all logs have been closed. */
void read_ahead_close(struct read_ahead **ahead);

/* `read` is done, and still in its log's list. Guesses the next one, if that is worth
 * it. */
void read_ahead_follow(struct log_read *read);

/* A guess, done or not, that has no more than `range` allows; or NULL. The caller takes it over. */
struct log_read *read_ahead_claim(struct log *log, struct log_range range);
