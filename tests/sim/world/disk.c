#include "tests/sim/world/disk.h"

#include <errno.h>

#include "tests/sim/world/world.h"

/*
 * One atomic change: `moved` leaves `from`, unless it is new, and takes `to`, unless it is removed.
 */
struct name_change {
    struct list_node node;
    struct inode *moved;
    struct inode *replaced;
    struct inode *from_folder;
    struct inode *to_folder;
    struct string from_name;
    struct string to_name;
};

struct inode *inode_retain(struct inode *inode)
{
    if (inode != NULL) {
        inode->references++;
    }
    return inode;
}

static void clear_entries(struct map *entries)
{
    MAP_EACH (entry, entries) {
        inode_release(entry->value);
    }
    map_deinit(entries);
}

void inode_release(struct inode *inode)
{
    if (inode != NULL && --inode->references == 0) {
        clear_entries(&inode->entries);
        clear_entries(&inode->stored_entries);
        content_deinit(&inode->content);
        memory_free(inode);
    }
}

static struct inode *new_inode(bool is_dir)
{
    struct inode *inode = NEW(struct inode);
    inode->is_dir = is_dir;
    return inode;
}

static void free_change(struct name_change *change)
{
    list_remove(&change->node);
    inode_release(change->moved);
    inode_release(change->replaced);
    inode_release(change->from_folder);
    inode_release(change->to_folder);
    string_deinit(&change->from_name);
    string_deinit(&change->to_name);
    memory_free(change);
}

void disk_init(struct disk *disk)
{
    *disk = (struct disk){.root = inode_retain(new_inode(true)), .capacity = SIZE_MAX};
}

void disk_deinit(struct disk *disk)
{
    LIST_EACH (change, &disk->changes, struct name_change, node) {
        free_change(change);
    }
    inode_release(disk->root);
    string_deinit(&disk->limited_path);
}

struct inode *disk_lookup(struct place place)
{
    return place.name.size > 0 ? map_get(&place.folder->entries, place.name) : place.folder;
}

int disk_locate(struct disk *disk, struct inode *start, const char *path, struct place *place)
{
    *place = (struct place){.folder = path[0] == '/' ? disk->root : start};
    for (struct bytes rest = bytes_of(path); !bytes_is_null(rest);) {
        const struct bytes name = bytes_split(&rest, '/');
        if (name.size == 0 || bytes_equal(name, BYTES("."))) {
            continue;
        }
        struct inode *folder = disk_lookup(*place);
        if (folder == NULL || !folder->is_dir) {
            return folder == NULL ? ENOENT : ENOTDIR;
        }
        if (name.size > NAME_MAX) {
            return ENAMETOOLONG;
        }
        *place = (struct place){folder, name};
    }
    return 0;
}

static void change_names(struct disk *disk, struct inode *moved, struct place from, struct place to)
{
    struct name_change *change = NEW(struct name_change);
    *change = (struct name_change){
        .moved = inode_retain(moved),
        .from_folder = inode_retain(from.folder),
        .to_folder = inode_retain(to.folder),
        .from_name = string_copy(from.name),
        .to_name = string_copy(to.name),
    };
    list_append(&disk->changes, &change->node);
    if (from.folder != NULL) {
        inode_release(map_remove(&from.folder->entries, from.name));
    }
    if (to.folder != NULL) {
        change->replaced = map_put(&to.folder->entries, to.name, inode_retain(moved));
    }
}

struct inode *disk_create(struct disk *disk, struct place place, bool is_dir)
{
    struct inode *inode = new_inode(is_dir);
    change_names(disk, inode, (struct place){0}, place);
    return inode;
}

void disk_link(struct disk *disk, struct place from, struct place to)
{
    change_names(disk, disk_lookup(from), (struct place){0}, to);
}

void disk_rename(struct disk *disk, struct place from, struct place to)
{
    change_names(disk, disk_lookup(from), from, to);
}

void disk_remove(struct disk *disk, struct place place)
{
    change_names(disk, disk_lookup(place), place, (struct place){0});
}

/* A change that builds on a lost one is lost with it. */
static void store_change(struct name_change *change)
{
    struct inode *from = change->from_folder;
    struct inode *to = change->to_folder;
    const struct bytes from_name = string_bytes(change->from_name);
    const struct bytes to_name = string_bytes(change->to_name);
    if ((from == NULL || map_get(&from->stored_entries, from_name) == change->moved) &&
        (to == NULL || map_get(&to->stored_entries, to_name) == change->replaced)) {
        if (from != NULL) {
            inode_release(map_remove(&from->stored_entries, from_name));
        }
        if (to != NULL) {
            inode_release(map_put(&to->stored_entries, to_name, inode_retain(change->moved)));
        }
    }
    free_change(change);
}

static bool touches(const struct name_change *change, const struct inode *folder)
{
    return change->from_folder == folder || change->to_folder == folder;
}

void disk_sync_folder(struct disk *disk, const struct inode *folder)
{
    /* A move between folders builds on the other folder's past, so all before it goes too. */
    size_t seen = 0;
    size_t forced = 0;
    LIST_EACH (change, &disk->changes, struct name_change, node) {
        seen++;
        if (touches(change, folder) && change->from_folder != NULL && change->to_folder != NULL &&
            change->from_folder != change->to_folder) {
            forced = seen;
        }
    }
    seen = 0;
    LIST_EACH (change, &disk->changes, struct name_change, node) {
        if (++seen <= forced || touches(change, folder)) {
            store_change(change);
        }
    }
}

static void sync_tree(struct inode *inode)
{
    content_sync(&inode->content);
    MAP_EACH (entry, &inode->entries) {
        sync_tree(entry->value);
    }
}

void disk_sync_everything(struct disk *disk)
{
    LIST_EACH (change, &disk->changes, struct name_change, node) {
        store_change(change);
    }
    sync_tree(disk->root);
}

/* The extremes are where most bugs show, so they get more than their share. */
static unsigned choose_kept_percent(const struct disk *disk, struct sim *sim)
{
    static const unsigned choices[] = {0, 0, 50, 50, 90, 100};
    return disk->loss == SIM_LOSS_TOTAL ? 0 : choices[sim_random_below(sim, COUNT_OF(choices))];
}

static void reload_tree(const struct disk *disk, struct inode *inode, struct sim *sim)
{
    content_cut_power(&inode->content, sim, choose_kept_percent(disk, sim));
    clear_entries(&inode->entries);
    MAP_EACH (entry, &inode->stored_entries) {
        map_put(&inode->entries, entry->key, inode_retain(entry->value));
        reload_tree(disk, entry->value, sim);
    }
}

void disk_cut_power(struct disk *disk, struct sim *sim)
{
    const unsigned kept_percent = choose_kept_percent(disk, sim);
    LIST_EACH (change, &disk->changes, struct name_change, node) {
        if (world_chance(sim, kept_percent)) {
            store_change(change);
        } else {
            free_change(change);
        }
    }
    reload_tree(disk, disk->root, sim);
}

static size_t size_of_tree(const struct inode *inode)
{
    size_t size = inode->content.size;
    MAP_EACH (entry, &inode->entries) {
        size += size_of_tree(entry->value);
    }
    return size;
}

static bool is_limited(const struct disk *disk, struct string path)
{
    const struct string folder = disk->limited_path;
    return folder.size > 0 && bytes_start_with(string_bytes(path), string_bytes(folder)) &&
           (path.size == folder.size || path.data[folder.size] == '/');
}

size_t disk_capacity(const struct disk *disk, struct string path)
{
    return is_limited(disk, path) ? disk->limited_capacity : disk->capacity;
}

size_t disk_room(struct disk *disk, struct string path)
{
    const size_t capacity = disk_capacity(disk, path);
    if (capacity == SIZE_MAX) {
        return SIZE_MAX;
    }
    struct place top = {.folder = disk->root};
    if (is_limited(disk, path)) {
        disk_locate(disk, disk->root, disk->limited_path.data, &top);
    }
    return capacity - MIN(size_of_tree(disk_lookup(top)), capacity);
}
