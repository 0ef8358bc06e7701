/*
 * Recovery's walk over a log's batches, which adds them to its summary and its index. It blocks.
 * No CRC covers a batch's leader epoch, so only their order vouches for those.
 */
#pragma once

#include "storage/log/log_recovery.h"

struct scan {
    struct summary *summary;
    int64_t last_offset; /* Of the last batch that it has read. */
    int64_t sound_end;   /* Where the order shows a wrong epoch. The summary may have passed it. */
    bool files_aborts;   /* May be set. Ends at a write that fails. */
};

struct scan scan_into(struct summary *summary);

/* Goes on from the end of the summary's active segment, for as long as the batches are sound. */
bool scan_active(const struct log_recovery *recovery, struct scan *scan, int64_t limit,
                 struct error *err);
