/* Records that a coordinator wants stored together: all of them, or none. Zeroed is empty. */
#pragma once

#include "protocol/message.h"
#include "protocol/record.h"

struct draft_record {
    size_t key_size;
    size_t value_size; /* 0 for a tombstone: any stored value has at least its version. */
};

struct draft {
    ARRAY_OF(struct draft_record);
    struct buffer bytes; /* Each key, and then its value. */
};

/* Encodes both at once. A NULL `value` makes a tombstone. */
void draft_add(struct draft *draft, const struct stored_type *key_type, const void *key,
               const struct stored_type *value_type, const void *value);

/* The most that its records can add to a batch. */
size_t draft_size(const struct draft *draft);

void draft_copy_to(const struct draft *draft, int64_t timestamp_ms, struct batch_builder *builder);
void draft_deinit(struct draft *draft);
