/*
 * Which records of a run are the last with their key, in bounded memory. Records are numbered from
 * 0 as they are added. One thread at a time.
 *
 * A key is known by 96 bits of a hash under a secret, so no client can make one key pass for
 * another. Among ten million keys, the chance that any two do is below 2^-50.
 */
#pragma once

#include "common/siphash.h"

/* Keys are taken in groups of at most this many, so that their cache misses overlap. */
#define KEY_GROUP_MAX ((size_t)32)

struct key_map;

/* It starts small, and never takes more than `memory_bytes`, also while it grows. */
struct key_map *key_map_open(size_t memory_bytes, struct hash128 secret);
void key_map_close(struct key_map **map); /* Accepts NULL. */

/* Adds the next records, and returns how many fitted. One with a null key is never the last. */
size_t key_map_add(struct key_map *map, const struct bytes *keys, size_t count);

/* Sets `found[i]` to whether some record has `keys[i]`. */
void key_map_find(const struct key_map *map, const struct bytes *keys, size_t count, bool *found);

size_t key_map_key_count(const struct key_map *map);
size_t key_map_record_count(const struct key_map *map);

/* How many of the records numbered [from, to) are the last with their key. */
size_t key_map_count_last(const struct key_map *map, size_t from, size_t to);
