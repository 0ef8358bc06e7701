/* An AVL tree whose entries are also chained in key order. */
#include "common/map.h"

#include "common/memory.h"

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
    const int side = bytes_compare(entry->key, tree->key) > 0;
    tree->child[side] = attach(tree->child[side], entry);
    return balance(tree);
}

static struct map_entry *detach(struct map_entry *tree, const struct map_entry *entry)
{
    if (tree != entry) {
        const int side = bytes_compare(entry->key, tree->key) > 0;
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
        const int side = bytes_compare(key, tree->key) > 0;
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
        const int order = bytes_compare(key, tree->key);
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
    return entry != NULL && bytes_equal(entry->key, key) ? entry->value : NULL;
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
