/* The partitions of a transaction, in the order of their coming. Zeroed is empty. */
#pragma once

#include "common/array.h"
#include "common/map.h"
#include "protocol/internal/txn_post.h"

struct partition_set {
    ARRAY_OF(struct txn_partition);
    struct map index;
};

bool partition_set_has(const struct partition_set *set, struct txn_partition partition);

/* Does nothing if the set has it. */
void partition_set_add(struct partition_set *set, struct txn_partition partition);

/* Replaces all from `position` on with `partitions`. */
void partition_set_overwrite(struct partition_set *set, size_t position,
                             struct txn_partition_array partitions);

void partition_set_deinit(struct partition_set *set);
