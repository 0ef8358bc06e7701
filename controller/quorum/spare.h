/*
 * Blocks that a controller holds in a file, where no other program can take them, for the day that
 * its disk is full. These calls block. Their failures matter to nothing stored, and are ignored.
 */
#pragma once

#include "platform/file.h"

struct spare {
    struct dir *dir;
    int64_t size;
    bool is_unsupported; /* Not every file system can allocate blocks ahead. */
};

/* Borrows `dir`. Takes over what an earlier run has left. */
void spare_init(struct spare *spare, struct dir *dir);

/* Grows it to its full size, if that leaves as much free. It costs nothing once that is done. */
void spare_replenish(struct spare *spare);

/* Frees a piece of it. False if there is none to free. */
bool spare_give_piece(struct spare *spare);
