/*
 * Batches that a partition lately refused for a passing reason, from producers unknown to its log.
 *
 * A log takes any first sequence from an unknown producer. With several batches in flight, the
 * second could be taken after the first was refused, and the first could then never be written
 * (KAFKA-15591). So later batches are refused until the first comes back. Zeroed is empty.
 */
#pragma once

#include "common/array.h"
#include "common/instant.h"
#include "protocol/batch.h"

struct refusal {
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t base_sequence;
    struct instant at;
};

struct refusals {
    ARRAY_OF(struct refusal); /* Oldest first. */
};

void refusals_note(struct refusals *refusals, const struct batch_header *batch, struct instant now);

/* Whether an earlier batch of the same producer has still to come back. */
bool refusals_precede(struct refusals *refusals, const struct batch_header *batch,
                      struct instant now);

void refusals_deinit(struct refusals *refusals);
