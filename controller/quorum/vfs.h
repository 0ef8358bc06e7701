/*
 * SQLite's files, behind platform/file.h. It serves one connection, whose locking mode must be
 * exclusive: there are no locks and no shared memory. The data folder's lock keeps others out.
 */
#pragma once

#include "platform/file.h"

struct vfs;

/* Blocks. Borrows `dir`, in which file names are looked up. */
struct vfs *vfs_open(struct loop *loop, struct dir *dir);

/* After its connection. Accepts NULL. */
void vfs_close(struct vfs **vfs);

/* For sqlite3_open_v2. */
const char *vfs_name(const struct vfs *vfs);

/* The first failure, or NULL. After one, every operation fails without touching the disk. */
const struct error *vfs_failure(const struct vfs *vfs);

/* Sets `*exists`. A failure counts as the VFS's own. */
bool vfs_find(struct vfs *vfs, const char *name, bool *exists);
