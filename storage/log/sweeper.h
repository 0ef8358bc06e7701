/*
 * Removes what has been renamed to TRASH_SUFFIX. Freeing blocks is slow, so no append waits for it.
 */
#pragma once

#include "storage/log/store_private.h"

struct sweeper *sweeper_open(struct log_store *store);
void sweeper_close(struct sweeper **sweeper);
void sweeper_plan(struct sweeper *sweeper);

void sweep_path(struct sweeper *sweeper, const char *path, bool is_dir);

/* After segment_discard. */
void sweep_segment(const struct log *log, int64_t base_offset);
