#include "broker/txn/partition_set.h"

_Static_assert(sizeof(struct txn_partition) == sizeof(struct uuid) + sizeof(int32_t),
               "a partition is its own key, so it must have no padding");

static struct bytes key_of(const struct txn_partition *partition)
{
    return bytes_at(partition, sizeof *partition);
}

bool partition_set_has(const struct partition_set *set, struct txn_partition partition)
{
    return map_get(&set->index, key_of(&partition)) != NULL;
}

void partition_set_add(struct partition_set *set, struct txn_partition partition)
{
    if (map_put(&set->index, key_of(&partition), set) == NULL) {
        ARRAY_PUSH(*set, partition);
    }
}

void partition_set_overwrite(struct partition_set *set, size_t position,
                             struct txn_partition_array partitions)
{
    /* Most often, the new ones only continue the old. */
    size_t kept = 0;
    while (kept < partitions.count && position + kept < set->count &&
           bytes_equal(key_of(&set->items[position + kept]), key_of(&partitions.items[kept]))) {
        kept++;
    }
    while (set->count > position + kept) {
        map_remove(&set->index, key_of(&set->items[--set->count]));
    }
    if (set->count == 0) {
        partition_set_deinit(set); /* An idle id keeps nothing of a wide transaction. */
    }
    for (size_t i = kept; i < partitions.count; i++) {
        partition_set_add(set, partitions.items[i]);
    }
}

void partition_set_deinit(struct partition_set *set)
{
    map_deinit(&set->index);
    ARRAY_DEINIT(*set);
}
