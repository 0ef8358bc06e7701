/*
 * The markers of a log that are not committed yet, and what each has changed. Their transactions
 * still hold back the last stable offset, and a cut can take them back without reading the log.
 * A plain value; zeroed is empty.
 */
#pragma once

#include "storage/log/producers.h"

/* Past this, the older half is settled ahead of the high watermark. */
#define ENDINGS_MAX 4096

struct ending {
    int64_t offset;
    int64_t producer_id;
    int64_t wall_ms;
    int64_t oldest_open_offset; /* Of all producers, just before it; or INT64_MAX. */
    struct producer_phase ended;
};

struct endings {
    ARRAY_OF(struct ending); /* Ascending. */

    /* One past the last marker that is no longer here. A cut below it needs the log read anew. */
    int64_t settled_end;
    int64_t early_open_offset; /* No transaction that was settled early began before it. */
};

void endings_add(struct endings *endings, struct ending ending, int64_t high_watermark);

/* Lets go of those below the high watermark. */
void endings_settle(struct endings *endings, int64_t high_watermark);

/* The last stable offset, but for the log's start and end. */
int64_t endings_stable_offset(const struct endings *endings, const struct producers *producers,
                              int64_t high_watermark);

/* Takes back those at or after `offset`. */
void endings_cut(struct endings *endings, struct producers *producers, int64_t offset);

void endings_encode(const struct endings *endings, struct buffer *out);
void endings_decode(struct endings *endings, struct cursor *in);
