#include "storage/log/key_map.h"

#include "common/assert.h"
#include "common/memory.h"

enum {
    WORD_BITS = 64,
    BITMAP_SHARE = 8, /* One byte in this many holds a bit for each record. */
    FIRST_CAPACITY = 1024,
};

struct slot {
    uint64_t low;
    uint32_t high;
    uint32_t record; /* The last one's number and 1; 0 in a free slot. */
};

struct key_map {
    struct hash128 secret;
    struct slot *slots; /* Open addressing. Their order follows `high`, so growing is sequential. */
    size_t capacity;
    size_t capacity_max;
    unsigned doublings_left;
    size_t key_count;

    uint64_t *is_last;
    size_t record_count;
    size_t record_count_max;
};

struct key_map *key_map_open(size_t memory_bytes, struct hash128 secret)
{
    const size_t words =
        MIN(memory_bytes / BITMAP_SHARE / sizeof(uint64_t), UINT32_MAX / WORD_BITS);
    struct key_map *map = NEW(struct key_map);
    map->secret = secret;
    map->record_count_max = words * WORD_BITS;
    map->is_last = memory_alloc(words * sizeof(uint64_t));

    /* The last doubling needs the old table beside the new one. */
    const size_t table_bytes = (memory_bytes - words * sizeof(uint64_t)) / 3 * 2;
    map->capacity_max = MIN(table_bytes / sizeof(struct slot), UINT32_MAX);
    ASSERT(words > 0 && map->capacity_max > 1);
    while (map->capacity_max >> map->doublings_left > FIRST_CAPACITY) {
        map->doublings_left++;
    }
    map->capacity = map->capacity_max >> map->doublings_left;
    map->slots = memory_zeroed(map->capacity, sizeof(struct slot));
    return map;
}

void key_map_close(struct key_map **map)
{
    if (*map != NULL) {
        memory_free((*map)->slots);
        memory_free((*map)->is_last);
        memory_free(*map);
        *map = NULL;
    }
}

static size_t home(const struct key_map *map, struct slot wanted)
{
    return (size_t)((uint64_t)wanted.high * map->capacity >> 32);
}

/* The key's slot, or the free one that it would take. */
static struct slot *probe(const struct key_map *map, struct slot wanted)
{
    for (size_t at = home(map, wanted);; at = at + 1 < map->capacity ? at + 1 : 0) {
        struct slot *slot = &map->slots[at];
        if (slot->record == 0 || (slot->low == wanted.low && slot->high == wanted.high)) {
            return slot;
        }
    }
}

static void grow(struct key_map *map)
{
    struct slot *old = map->slots;
    const size_t old_capacity = map->capacity;
    map->capacity = map->capacity_max >> --map->doublings_left;
    map->slots = memory_zeroed(map->capacity, sizeof(struct slot));
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].record != 0) {
            *probe(map, old[i]) = old[i];
        }
    }
    memory_free(old);
}

static void digest(const struct key_map *map, const struct bytes *keys, size_t count,
                   struct slot *wanted)
{
    ASSERT(count <= KEY_GROUP_MAX);
    for (size_t i = 0; i < count; i++) {
        const struct hash128 hash = siphash(map->secret, keys[i]);
        wanted[i] = (struct slot){.low = hash.low, .high = (uint32_t)hash.high};
        __builtin_prefetch(&map->slots[home(map, wanted[i])]);
    }
}

static uint64_t bit_of(size_t record)
{
    return (uint64_t)1 << record % WORD_BITS;
}

/* False if the key is new and the table is full. */
static bool enter(struct key_map *map, struct slot wanted)
{
    struct slot *slot = probe(map, wanted);
    if (slot->record != 0) {
        map->is_last[(slot->record - 1) / WORD_BITS] &= ~bit_of(slot->record - 1);
    } else if (map->key_count >= map->capacity * 7 / 8) {
        return false;
    } else {
        map->key_count++;
    }
    *slot = (struct slot){wanted.low, wanted.high, (uint32_t)map->record_count + 1};
    map->is_last[map->record_count / WORD_BITS] |= bit_of(map->record_count);
    return true;
}

size_t key_map_add(struct key_map *map, const struct bytes *keys, size_t count)
{
    if (map->doublings_left > 0 && map->key_count + count > map->capacity / 2) {
        grow(map);
    }
    struct slot wanted[KEY_GROUP_MAX];
    count = MIN(count, map->record_count_max - map->record_count);
    digest(map, keys, count, wanted);
    for (size_t i = 0; i < count; i++, map->record_count++) {
        if (map->record_count % WORD_BITS == 0) {
            map->is_last[map->record_count / WORD_BITS] = 0;
        }
        if (!bytes_is_null(keys[i]) && !enter(map, wanted[i])) {
            return i;
        }
    }
    return count;
}

void key_map_find(const struct key_map *map, const struct bytes *keys, size_t count, bool *found)
{
    struct slot wanted[KEY_GROUP_MAX];
    digest(map, keys, count, wanted);
    for (size_t i = 0; i < count; i++) {
        found[i] = !bytes_is_null(keys[i]) && probe(map, wanted[i])->record != 0;
    }
}

size_t key_map_key_count(const struct key_map *map)
{
    return map->key_count;
}

size_t key_map_record_count(const struct key_map *map)
{
    return map->record_count;
}

size_t key_map_count_last(const struct key_map *map, size_t from, size_t to)
{
    ASSERT(to <= map->record_count);
    size_t count = 0;
    while (from < to) {
        const size_t skipped = from % WORD_BITS;
        const size_t bits = MIN(WORD_BITS - skipped, to - from);
        const uint64_t word = map->is_last[from / WORD_BITS] >> skipped << (WORD_BITS - bits);
        count += bits == 1 ? word != 0 : (size_t)__builtin_popcountll(word);
        from += bits;
    }
    return count;
}
