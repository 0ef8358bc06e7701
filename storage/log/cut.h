/*
 * Cuts and resets, for any number of logs at once. Each step is durable before the next:
 *
 *  1. A round puts all of the log in its segments, so the journal's entries about it are needless.
 *  2. The place of the cut is looked up, and what is to be set aside is copied or linked. If a
 *     settled marker is to go, the log is rescanned up to there.
 *  3. The shortened summary goes into the journal, and voids those entries.
 *  4. The files are shortened, last first.
 *
 * So a crash on the way leaves a prefix of the old log, and replay never revives a cut record.
 */
#pragma once

#include "storage/log/store_private.h"

struct cutter *cutter_open(struct log_store *store);
void cutter_close(struct cutter **cutter);
void cutter_plan(struct cutter *cutter);

/* Where the log's present cut sets aside what it removes. */
struct path cut_aside_folder(const struct log *log);

/* Step 1 is done, if the log is being cut at all. */
void cut_note_flushed(struct log *log);

/* Takes over the rescan, which has ended early if it met a bad batch. */
void cut_note_rescanned(struct log *log, struct rescan **rescan);
