/*
 * A data folder as the parts of an input. Each is a byte of flags, a path, a NUL, and bytes to add
 * to that file. The checkpoint and the journal have a part for each frame. Checksums are mended as
 * the files are written, unless a flag says not to.
 */
#pragma once

#include "platform/file.h"
#include "tests/fuzz/fuzz.h"

/* Makes a seed of the files in `root` and in its folders. */
void folder_image_seed(struct dir *root, struct arena *arena);

/* Leaves out the files that cannot be made. */
void folder_image_write(struct parts parts, struct dir *root, struct arena *arena);

/* A parser's `mutate`. */
bool folder_image_mutate(struct buffer *part, struct arena *arena);
