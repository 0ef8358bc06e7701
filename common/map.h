/*
 * An ordered map from bytes to pointers. Zeroed is empty. It copies its keys and borrows its
 * values.
 *
 * It is a balanced tree, so no choice of keys can slow it, and it is walked in the same order on
 * every run. For a key made of numbers, store them big-endian (common/endian.h).
 */
#pragma once

#include "common/bytes.h"

struct map_entry {
    struct bytes key;
    void *value;
    struct map_entry *next; /* In key order. */

    struct map_entry *child[2];
    int height;
};

struct map {
    struct map_entry *root;
    struct map_entry *first;
    size_t count;
};

/* NULL if absent. */
void *map_get(const struct map *map, struct bytes key);

/* Returns the value that was there, or NULL. `value` is not NULL. */
void *map_put(struct map *map, struct bytes key, void *value);

/* Returns the value that was there, or NULL. `key` may be the entry's own. */
void *map_remove(struct map *map, struct bytes key);

/* The first entry whose key is at least `key`, or NULL. */
struct map_entry *map_seek(const struct map *map, struct bytes key);

/* Frees the entries but not their values, and leaves the map empty. */
void map_deinit(struct map *map);

/* The body may remove `entry`, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name being declared. */
#define MAP_EACH(entry, map)                                                                       \
    for (struct map_entry *entry = (map)->first, *entry##_next = NULL;                             \
         entry != NULL && (entry##_next = entry->next, true); entry = entry##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
