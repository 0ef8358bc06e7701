/*
 * Finds the store's entries by a hash of their keys. In a large store each level of the ordered map
 * is a miss of the cache, and a broker's failure looks up thousands of keys that lie far apart.
 * No client can aim keys at one chain, since the nodes draw the ids in them at random.
 */
#pragma once

#include "common/map.h"
#include "controller/store/multi_op.h"

/* The key and then the value follow it in memory. */
struct indexed_entry {
    struct store_entry entry;
    struct bytes key;
    struct map_entry *place; /* The ordered map's, whose value this is. */
    struct indexed_entry *next;
    uint32_t hash;
};

/* Zeroed is empty. It borrows its entries. */
struct store_index {
    struct indexed_entry **chains;
    size_t chain_count; /* A power of two. */
    size_t count;
};

/* NULL if absent. */
struct indexed_entry *store_index_find(const struct store_index *index, struct bytes key);

/* No entry in the index has its key. */
void store_index_add(struct store_index *index, struct indexed_entry *entry);
void store_index_remove(struct store_index *index, const struct indexed_entry *entry);
void store_index_deinit(struct store_index *index);
