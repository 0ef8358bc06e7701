/*
 * Brings one log's folder to a whole, verified state. It blocks, and leaves the syncing to its
 * caller. A crash at any point leaves what the next attempt can finish.
 *
 * The stored summary is trusted if the files' sizes agree with it, and only what follows it is
 * read. Otherwise all is read. The log ends before the first bad batch. That is a torn tail, unless
 * the log is known to have been durable past it: then it is damage, and the rest is set aside.
 */
#pragma once

#include "storage/log/folder.h"
#include "storage/log/history.h"
#include "storage/log/summary.h"

struct log_recovery {
    struct loop *loop;
    struct dir *root;
    const char *folder;
    const char *aside; /* The folder to make for what follows damage. */
    const struct log_history *history;
    int32_t index_interval_bytes;

    /* The results. Deinit the summary also on failure. */
    struct summary summary;
    bool is_as_stored; /* It has a summary, and nothing differs from it. */
    bool has_set_aside;
    bool has_mended; /* An index has been changed. */

    /* On the way. */
    bool has_abort_files;
    bool has_stale_transactions; /* Compaction may have removed markers that the summary needs. */
};

static inline struct segment_name log_recovery_segment(const struct log_recovery *recovery,
                                                       int64_t base_offset)
{
    return (struct segment_name){recovery->root, recovery->folder, base_offset};
}

bool log_recover(struct log_recovery *recovery, struct error *err);
