/*
 * Copies aside the end of a segment that a cut is about to remove. That can be most of a segment,
 * so it has a lane of its own, and only that log waits for it, also while the disk lacks room.
 */
#pragma once

#include "storage/log/store_private.h"

struct keeper *keeper_open(struct log_store *store);
void keeper_close(struct keeper **keeper);

/* Keeps what follows `position` in the segment of the log's cut, and has that cut go on. */
void keeper_keep(struct log *log, int64_t position);

void keeper_forget(struct log *log);
