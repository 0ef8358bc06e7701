/* A machine's disk: an ext4 file system of its own, in a sparse file on a loop device. */
#pragma once

#include "common/bytes.h"

struct disk {
    struct string image;
    struct string mount_point;
    struct string data_path; /* For the daemon. It does not exist at first. */
    int root;
    int64_t capacity; /* The bytes that were free when it was new. */
    int64_t filler_size;
    bool must_resize_filler; /* As soon as the disk takes writes. */
    bool is_frozen;
    bool has_lost_power;
};

/* Makes its files in `folder`. */
void disk_init(struct disk *disk, const char *folder);

/* Nothing may have a file open on it. The same goes for the next two. */
void disk_deinit(struct disk *disk);
void disk_replace(struct disk *disk);

/* Mounts it again if it has lost power. */
void disk_restore_power(struct disk *disk);

/* From this moment nothing more reaches the disk: not the page cache, and not ext4's journal. */
void disk_cut_power(struct disk *disk);

/* While it is frozen every write hangs, and so does a process that is killed in one. */
void disk_freeze(struct disk *disk);
void disk_thaw(struct disk *disk);

/* Takes up all the room beyond `size` bytes in all. -1 gives it back. */
void disk_limit(struct disk *disk, int64_t size);

/* Takes up all but `room` bytes of what is free now. */
void disk_fill(struct disk *disk, size_t room);
