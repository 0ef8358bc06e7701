/*
 * Finds bad batches in the segments. A slow *round* reads every log once in each interval. Whatever
 * it or a reader stumbles over is only a suspicion, which starts a *check* of that segment from its
 * first byte, at full speed. So a flaw has failed twice, and its position rests on no index.
 */
#pragma once

#include "storage/log/store_private.h"

struct scrubber *scrubber_open(struct log_store *store);
void scrubber_close(struct scrubber **scrubber);

/* Has the segment that holds `offset` checked, unless the log has a flaw or a check already. */
void scrub_suspect(struct log *log, int64_t offset);

/* Counts that segment as a flaw until a check has found it whole. Calls off any check. */
void scrub_distrust(struct log *log, int64_t base_offset);

/* Has the check of a flawed log go on: after a patch, a renewal or recovery. */
void scrub_resume_check(struct log *log);

/* After a cut or retention, which may have removed the flaw or a place that was reached. */
void scrub_note_shortened(struct log *log);

/* The cleaner has read the segments of [from, to), and their positions no longer hold. */
void scrub_note_replaced(struct log *log, int64_t from, int64_t to);

void scrub_forget(struct log *log);
