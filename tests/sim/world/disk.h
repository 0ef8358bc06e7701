/* A simulated file system: a tree of names, twice, and the changes that lie between the two. */
#pragma once

#include "common/map.h"
#include "tests/sim/world/content.h"

struct inode {
    size_t references;
    bool is_dir;
    bool locked;
    struct content content;
    struct map entries;
    struct map stored_entries;
};

/* A name in a folder. */
struct place {
    struct inode *folder;
    struct bytes name;
};

struct disk {
    struct inode *root;
    struct list changes; /* Of names, not yet stored, oldest first. */
    size_t capacity;
    struct string limited_path; /* Of a folder that has a capacity of its own; or empty. */
    size_t limited_capacity;
    enum sim_loss loss;
};

void disk_init(struct disk *disk);
void disk_deinit(struct disk *disk);

struct inode *inode_retain(struct inode *inode);
void inode_release(struct inode *inode);

/* Finds where `path` leads from `start`. Returns 0, or the errno of a missing folder on the way. */
int disk_locate(struct disk *disk, struct inode *start, const char *path, struct place *place);

/* NULL if nothing is there. An empty name means the folder itself. */
struct inode *disk_lookup(struct place place);

/* The caller has checked that these make sense. */
struct inode *disk_create(struct disk *disk, struct place place, bool is_dir);
void disk_link(struct disk *disk, struct place from, struct place to);
void disk_rename(struct disk *disk, struct place from, struct place to);
void disk_remove(struct disk *disk, struct place place);

void disk_sync_folder(struct disk *disk, const struct inode *folder);
void disk_sync_everything(struct disk *disk);
void disk_cut_power(struct disk *disk, struct sim *sim);

/* How many bytes the files at `path` may take, and how many more. */
size_t disk_capacity(const struct disk *disk, struct string path);
size_t disk_room(struct disk *disk, struct string path);
