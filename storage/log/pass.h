/*
 * One pass of the cleaner over one log: the part that runs in jobs, a bounded step at a time. It
 * holds a copy of all it needs, and changes no file that the log has.
 *
 * It learns the keys of the dirty segments, for as long as its map has room. Then it goes through
 * the segments from the oldest, and writes those that lose records or can be merged anew, and
 * those that hold a transaction's records.
 */
#pragma once

#include "common/siphash.h"
#include "storage/log/dirt.h"
#include "storage/log/swap.h"

struct pass_order {
    struct segment_name name; /* Its base is not used. */
    const struct summary *summary;
    const struct topic_settings *settings;
    struct dirt dirt;
    size_t map_bytes;
    size_t inflated_max;
    struct hash128 secret;
    uint64_t tag;
};

enum pass_status {
    PASS_GOING,
    PASS_WANTS_SWAP, /* Of files that are whole and synced. The next step takes it as made. */
    PASS_DONE,
    PASS_FAILED,
};

struct pass_report {
    enum pass_status status;
    int64_t step_bytes; /* Read and written by the last step. */

    bool has_files; /* Those of `swap`. They are the caller's to swap or to remove. */
    struct swap swap;

    struct error err;
    int64_t suspect_base; /* With a failure: of a segment that could not be read; or -1. */
    bool suspects_aborts; /* With a failure: a file of aborted transactions could not be read. */

    /* When it is done: */
    int64_t clean_end;
    int64_t resolved_end; /* After the last transactional batch or marker learned; or 0. */
    struct grave grave;   /* Without a time. It ends at 0 if there was no tombstone. */
    size_t key_count;
    int64_t size_before; /* Of the segments that it went through. */
    int64_t size_after;
};

struct pass;

struct pass *pass_open(const struct pass_order *order);
void pass_close(struct pass **pass); /* Accepts NULL. */

/* Blocks. Not after PASS_DONE or PASS_FAILED. */
void pass_step(struct pass *pass);

const struct pass_report *pass_report(const struct pass *pass);
