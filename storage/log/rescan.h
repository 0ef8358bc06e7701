/*
 * Reads a log from its start, to learn anew what its batches say of producers and transactions. It
 * goes a bounded step at a time, and writes over the log's files of aborts on the way.
 */
#pragma once

#include "storage/log/summary.h"

struct rescan {
    struct summary summary; /* Of what it has read. Its segments mean nothing. */
    int64_t to;             /* A boundary between batches. */
};

struct rescan *rescan_open(const struct summary *summary, int64_t to);
void rescan_close(struct rescan **rescan); /* Accepts NULL. */

static inline int64_t rescan_reached(const struct rescan *rescan)
{
    return rescan->summary.end_offset;
}

/*
 * Blocks. Goes on in the segment that holds what it has reached, whose file has `size` bytes and
 * ends at `end_offset`. It may get part way and fail.
 */
bool rescan_step(struct rescan *rescan, struct segment_name segment, int64_t size,
                 int64_t end_offset, int64_t wall_ms, struct error *err);
