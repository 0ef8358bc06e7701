/* An AVL tree whose entries are also chained in key order. */
#include "common/map.h"

#include "common/endian.h"
#include "common/memory.h"

/* As bytes_compare. Keys are short, and a call of memcmp for each would be half of a lookup. */
static inline int compare(struct bytes a, struct bytes b)
{
    const size_t shared = MIN(a.size, b.size);
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= shared; at += sizeof(uint64_t)) {
        const uint64_t first = (uint64_t)load_int64(a.data + at);
        const uint64_t second = (uint64_t)load_int64(b.data + at);
        if (first != second) {
            return first > second ? 1 : -1;
        }
    }
    for (; at < shared; at++) {
        if (a.data[at] != b.data[at]) {
            return a.data[at] - b.data[at];
        }
    }
    return (a.size > b.size) - (a.size < b.size);
}

static int height(const struct map_entry *tree)
{
    return tree != NULL ? tree->height : 0;
}

static void measure(struct map_entry *tree)
{
    tree->height = 1 + MAX(height(tree->child[0]), height(tree->child[1]));
}

/* Makes the child on `side` the root. */
static struct map_entry *rotate(struct map_entry *tree, int side)
{
    struct map_entry *root = tree->child[side];
    tree->child[side] = root->child[!side];
    root->child[!side] = tree;
    measure(tree);
    measure(root);
    return root;
}

static struct map_entry *balance(struct map_entry *tree)
{
    measure(tree);
    const int side = height(tree->child[1]) > height(tree->child[0]);
    struct map_entry *tall = tree->child[side];
    if (tall == NULL || tall->height - height(tree->child[!side]) < 2) {
        return tree;
    }
    if (tall->child[!side] != NULL && height(tall->child[!side]) > height(tall->child[side])) {
        tree->child[side] = rotate(tall, !side);
    }
    return rotate(tree, side);
}

static struct map_entry *attach(struct map_entry *tree, struct map_entry *entry)
{
    if (tree == NULL) {
        return entry;
    }
    const int side = compare(entry->key, tree->key) > 0;
    tree->child[side] = attach(tree->child[side], entry);
    return balance(tree);
}

static struct map_entry *detach(struct map_entry *tree, const struct map_entry *entry)
{
    if (tree != entry) {
        const int side = compare(entry->key, tree->key) > 0;
        tree->child[side] = detach(tree->child[side], entry);
        return balance(tree);
    }
    if (tree->child[1] == NULL) {
        return tree->child[0];
    }
    struct map_entry *heir = tree->next;
    heir->child[1] = detach(tree->child[1], heir);
    heir->child[0] = tree->child[0];
    return balance(heir);
}

/* The link in the chain that leads to the first entry whose key is at least `key`. */
static struct map_entry **link_to(struct map *map, struct bytes key)
{
    struct map_entry **link = &map->first;
    for (struct map_entry *tree = map->root; tree != NULL;) {
        const int side = compare(key, tree->key) > 0;
        if (side == 1) {
            link = &tree->next;
        }
        tree = tree->child[side];
    }
    return link;
}

struct map_entry *map_seek(const struct map *map, struct bytes key)
{
    struct map_entry *found = NULL;
    for (struct map_entry *tree = map->root; tree != NULL;) {
        const int order = compare(key, tree->key);
        if (order == 0) {
            return tree;
        }
        if (order < 0) {
            found = tree;
        }
        tree = tree->child[order > 0];
    }
    return found;
}

void *map_get(const struct map *map, struct bytes key)
{
    const struct map_entry *entry = map_seek(map, key);
    return entry != NULL && compare(entry->key, key) == 0 ? entry->value : NULL;
}

void *map_put(struct map *map, struct bytes key, void *value)
{
    struct map_entry **link = link_to(map, key);
    if (*link != NULL && bytes_equal((*link)->key, key)) {
        void *replaced = (*link)->value;
        (*link)->value = value;
        return replaced;
    }
    struct map_entry *entry = memory_alloc(sizeof *entry + key.size);
    *entry = (struct map_entry){
        .key = bytes_at(entry + 1, key.size), .value = value, .next = *link, .height = 1};
    if (key.size > 0) {
        memcpy(entry + 1, key.data, key.size);
    }
    *link = entry;
    map->root = attach(map->root, entry);
    map->count++;
    return NULL;
}

void *map_remove(struct map *map, struct bytes key)
{
    struct map_entry **link = link_to(map, key);
    struct map_entry *entry = *link;
    if (entry == NULL || !bytes_equal(entry->key, key)) {
        return NULL;
    }
    map->root = detach(map->root, entry);
    *link = entry->next;
    map->count--;
    void *value = entry->value;
    memory_free(entry);
    return value;
}

void map_deinit(struct map *map)
{
    MAP_EACH (entry, map) {
        memory_free(entry);
    }
    *map = (struct map){0};
}
