/*
 * Batches that this broker lately refused for a passing reason, from producers unknown to their
 * log.
 *
 * A log takes any first sequence from an unknown producer. With several batches in flight, the
 * second could be taken after the first was refused, and the first could then never be written
 * (KAFKA-15591). So later batches are refused until the first comes back. Zeroed is empty.
 */
#pragma once

#include "common/instant.h"
#include "common/list.h"
#include "common/map.h"
#include "protocol/batch.h"

/* Past this, the oldest are forgotten. */
#define REFUSALS_MAX 16384

struct refusals {
    struct map by_key;
    struct list by_age;
};

/* A partition as the producer named it: the refusal may be that there is no such partition yet. */
struct destination {
    struct bytes topic; /* Its name, or the bytes of its id if this broker knew no name for it. */
    int32_t index;
};

void refusals_note(struct refusals *refusals, struct destination destination,
                   const struct batch_header *batch, struct instant now);

/* False if an earlier batch of the producer has still to come back. If not, forgets the refusal. */
bool refusals_admit(struct refusals *refusals, struct destination destination,
                    const struct batch_header *batch, struct instant now);

/* For a partition that is gone: another of its name would wait for batches long since written. */
void refusals_forget(struct refusals *refusals, struct destination destination);

void refusals_deinit(struct refusals *refusals);
