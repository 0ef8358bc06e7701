/*
 * Writes the files of a swap: a compacted segment and its index. It blocks.
 *
 * Offsets stay contiguous. A run of batches that have lost all their records becomes one empty
 * batch for each leader epoch, so every check of a segment also holds for a compacted one.
 */
#pragma once

#include "storage/log/swap.h"

/* A file that is written in large pieces. */
struct spool {
    struct file *file;
    int64_t position;
    int64_t synced_position;
    struct buffer pending;
};

/* Zeroed is closed. */
struct rewrite {
    struct swap swap; /* So far. Its times and its purged_end are the caller's to set. */
    int32_t index_interval_bytes;
    int64_t indexed_position;
    struct batch_header gap; /* The offsets after the last batch that was written, if it has any. */
    struct spool batches;
    struct spool index;
};

/* Deinit it also on failure. */
bool rewrite_init(struct rewrite *rewrite, struct segment_name name, uint64_t tag,
                  int32_t index_interval_bytes, struct error *err);
void rewrite_deinit(struct rewrite *rewrite);

/*
 * Of a batch without records only the header is used, and it keeps its place if it has a producer.
 */
bool rewrite_add(struct rewrite *rewrite, const struct batch *batch, struct error *err);

/* What the segment's size would be if it were finished now. */
int64_t rewrite_size(const struct rewrite *rewrite);

/* Syncs the files, but not their names. */
bool rewrite_finish(struct rewrite *rewrite, struct error *err);
