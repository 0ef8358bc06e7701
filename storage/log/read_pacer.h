/*
 * Makes the reads of those who are behind give way to appends. Loop thread only.
 *
 * A store that takes no appends reads at the disk's pace. Otherwise those reads are small, go one
 * at a time, and together keep to `log.catchup.bytes.per.second`. On top of that each may go as
 * fast as the logs that are being read grow, so that however many there are, none is kept from
 * catching up.
 */
#pragma once

#include "storage/log/store_private.h"

struct read_pacer *read_pacer_open(struct log_store *store);

/* After the read lane has been closed. Discards the jobs that wait. */
void read_pacer_close(struct read_pacer **pacer);
void read_pacer_plan(struct read_pacer *pacer);

void read_pacer_note_append(const struct log *log, size_t size, int64_t wall_ms);

/* How much of `size` one read should take now. */
size_t read_pacer_slice(const struct read_pacer *pacer, size_t size);

/* In place of lane_submit. The job's `done` must call read_pacer_note_done. */
void read_pacer_submit(struct log_read *read);
void read_pacer_note_done(struct read_pacer *pacer, size_t size);
