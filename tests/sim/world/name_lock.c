/* Simulated jobs run one at a time, so none ever waits. */
#include "platform/name_lock.h"

#include "common/memory.h"

struct name_locks {
    struct list held;
};

struct name_locks *name_locks_open(void)
{
    return NEW(struct name_locks);
}

void name_locks_close(struct name_locks **locks)
{
    ASSERT(list_is_empty(&(*locks)->held));
    memory_free(*locks);
    *locks = NULL;
}

void name_lock_take(struct name_locks *locks, struct name_lock *lock)
{
    ASSERT(list_is_empty(&locks->held));
    list_append(&locks->held, &lock->node);
}

void name_lock_release(struct name_locks *locks, struct name_lock *lock)
{
    ASSERT(LIST_FRONT(&locks->held, struct name_lock, node) == lock);
    list_remove(&lock->node);
}
