/* Copies of files, and of the segments that are set aside. These calls block. */
#pragma once

#include "storage/log/folder.h"

/* How far file_copy has got. */
struct copy {
    struct file *from;
    struct file *to;
    int64_t from_position;
    int64_t to_position;
    bool has_holes; /* Blocks that cannot be read become zeroes. */
};

/* Goes on until `from_position` is `limit`, or the end of the file. Syncs nothing. */
bool file_copy(struct copy *copy, int64_t limit, struct error *err);

/*
 * Copies the bytes from `position` on to a file of the same name in the folder `aside`, which it
 * makes if need be. Durable on return, and may be repeated. A missing segment has nothing to copy.
 */
bool segment_copy_aside(struct segment_name segment, int64_t position, const char *aside,
                        struct error *err);

/* The same for a whole segment that is about to be removed, at no cost in time or space. */
bool segment_link_aside(struct segment_name segment, const char *aside, struct error *err);
