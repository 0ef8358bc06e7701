#include "controller/store/index.h"

#include "common/crc32c.h"

#define CHAINS_MIN 64

static struct indexed_entry **chain_of(const struct store_index *index, uint32_t hash)
{
    return &index->chains[hash & (index->chain_count - 1)];
}

struct indexed_entry *store_index_find(const struct store_index *index, struct bytes key)
{
    const uint32_t hash = crc32c(key);
    struct indexed_entry *entry = index->count > 0 ? *chain_of(index, hash) : NULL;
    while (entry != NULL && (entry->hash != hash || !bytes_equal(entry->key, key))) {
        entry = entry->next;
    }
    return entry;
}

static void link_in(const struct store_index *index, struct indexed_entry *entry)
{
    entry->next = *chain_of(index, entry->hash);
    *chain_of(index, entry->hash) = entry;
}

static void grow(struct store_index *index)
{
    const struct store_index old = *index;
    index->chain_count = MAX(2 * old.chain_count, CHAINS_MIN);
    index->chains = memory_zeroed(index->chain_count, sizeof(struct indexed_entry *));
    for (size_t i = 0; i < old.chain_count; i++) {
        for (struct indexed_entry *entry = old.chains[i], *next; entry != NULL; entry = next) {
            next = entry->next;
            link_in(index, entry);
        }
    }
    memory_free(old.chains);
}

void store_index_add(struct store_index *index, struct indexed_entry *entry)
{
    if (index->count++ == index->chain_count) {
        grow(index);
    }
    entry->hash = crc32c(entry->key);
    link_in(index, entry);
}

void store_index_remove(struct store_index *index, const struct indexed_entry *entry)
{
    struct indexed_entry **link = chain_of(index, entry->hash);
    while (*link != entry) {
        link = &(*link)->next;
    }
    *link = entry->next;
    index->count--;
}

void store_index_deinit(struct store_index *index)
{
    memory_free(index->chains);
    *index = (struct store_index){0};
}
