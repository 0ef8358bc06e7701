/*
 * Records that a coordinator wants stored. Zeroed is empty.
 *
 * A draft that fits in a batch is stored whole or not at all. A larger one is cut between its
 * parts, and a failure can then leave only the first few stored.
 */
#pragma once

#include "protocol/message.h"
#include "protocol/record.h"

struct draft_record {
    size_t key_size;
    size_t value_size; /* 0 for a tombstone: any stored value has at least its version. */
    bool ends_part;
};

struct draft {
    ARRAY_OF(struct draft_record);
    struct buffer bytes; /* Each key, and then its value. */
    size_t part_size;    /* Of the last part. */
    size_t largest_part_size;
};

/* Encodes both at once. A NULL `value` makes a tombstone. */
void draft_add(struct draft *draft, const struct stored_type *key_type, const void *key,
               const struct stored_type *value_type, const void *value);

/* Adds a tombstone for a key that is encoded already, and ends the part. */
void draft_delete(struct draft *draft, struct bytes key);

/* Lets the draft be cut after the records that it has so far. */
void draft_end_part(struct draft *draft);

/* The most that its records can add to a batch. */
size_t draft_size(const struct draft *draft);

/* How much of a draft has been copied. Zeroed is the start. */
struct draft_place {
    size_t index;
    size_t position;
};

/* Copies as many whole parts from `*place` on as fit in `room`, and moves it past them. */
void draft_copy_to(const struct draft *draft, struct draft_place *place, size_t room,
                   int64_t timestamp_ms, struct batch_builder *builder);

void draft_deinit(struct draft *draft);
