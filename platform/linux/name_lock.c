#include "platform/name_lock.h"

#include <pthread.h>
#include <string.h>

#include "common/memory.h"

struct name_locks {
    pthread_mutex_t mutex;
    pthread_cond_t released;
    struct list held; /* At most one for each lane. */
};

struct name_locks *name_locks_open(void)
{
    struct name_locks *locks = NEW(struct name_locks);
    pthread_mutex_init(&locks->mutex, NULL);
    pthread_cond_init(&locks->released, NULL);
    return locks;
}

void name_locks_close(struct name_locks **locks)
{
    ASSERT(list_is_empty(&(*locks)->held));
    pthread_cond_destroy(&(*locks)->released);
    pthread_mutex_destroy(&(*locks)->mutex);
    memory_free(*locks);
    *locks = NULL;
}

static bool is_held(const struct name_locks *locks, const char *name)
{
    LIST_EACH (lock, &locks->held, struct name_lock, node) {
        if (strcmp(lock->name, name) == 0) {
            return true;
        }
    }
    return false;
}

void name_lock_take(struct name_locks *locks, struct name_lock *lock)
{
    pthread_mutex_lock(&locks->mutex);
    while (is_held(locks, lock->name)) {
        pthread_cond_wait(&locks->released, &locks->mutex);
    }
    list_append(&locks->held, &lock->node);
    pthread_mutex_unlock(&locks->mutex);
}

void name_lock_release(struct name_locks *locks, struct name_lock *lock)
{
    pthread_mutex_lock(&locks->mutex);
    list_remove(&lock->node);
    pthread_cond_broadcast(&locks->released);
    pthread_mutex_unlock(&locks->mutex);
}
