/* What every simulated call of platform/file.h goes through: the checks, counts and faults. */
#pragma once

#include "platform/file.h"
#include "tests/sim/world/world.h"

struct dir {
    struct sim_node *node;
    struct inode *inode;
    struct string path;
    bool holds_lock;
};

/* True if a fault will strike the next operation, which may then do a part of its work first. */
bool operation_is_doomed(const struct sim_node *node);

/* Returns 0, or the errno that the operation must fail with. */
int operation_begin(struct sim_node *node);

/* Also finds `name` in `dir`. */
int operation_begin_at(struct dir *dir, const char *name, struct place *place);

/* True if `code` is 0. `name` may be NULL. */
bool operation_end(int code, const char *doing, struct string path, const char *name,
                   struct error *err);
