/* Keeps jobs of different lanes from doing something to the same name at once. Jobs only. */
#pragma once

#include "common/list.h"

struct name_locks;

/* Lives on its holder's stack. */
struct name_lock {
    struct list_node node;
    const char *name;
};

struct name_locks *name_locks_open(void);

/* None may be held. */
void name_locks_close(struct name_locks **locks);

/* Waits until no other job holds `lock->name`. Borrows `lock` until its release. */
void name_lock_take(struct name_locks *locks, struct name_lock *lock);
void name_lock_release(struct name_locks *locks, struct name_lock *lock);
