/*
 * Runs of batches that a pass of the cleaner has learned. One in which no record is the last with
 * its key need not be read again. Zeroed is empty.
 */
#pragma once

#include "common/array.h"
#include "protocol/batch.h"

struct stretch {
    struct batch_header gap; /* Of the empty batch that can stand for it. */
    int64_t size;
    size_t record_count;
};

struct stretches {
    ARRAY_OF(struct stretch);
    size_t passed;
};

/* In the order of the log, and only batches of which nothing must be kept but their records. */
void stretches_add(struct stretches *stretches, const struct batch_header *header,
                   bool starts_segment);

/* The one that starts at `offset`, or NULL. Offsets may not go back. */
const struct stretch *stretches_at(struct stretches *stretches, int64_t offset);
