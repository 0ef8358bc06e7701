/*
 * Blobs for incoming frames, recycled. Loop thread only, their release included.
 *
 * The blob released last is handed out first, so a busy connection reads into memory that is still
 * in the cache, and no frame pays for an mmap or a page fault. One that nobody has taken for a
 * second or two is freed.
 */
#pragma once

#include "common/blob.h"
#include "common/list.h"
#include "platform/loop.h"

enum {
    BLOB_POOL_CLASSES = 64 /* One for each power of two. */
};

struct blob_pool {
    size_t limit; /* Advice to the pool's users: taking a blob never fails. */
    size_t used;  /* The size of all blobs that are out. */

    struct list spares[BLOB_POOL_CLASSES];
    struct list spares_by_age;
    size_t spare_size;
    struct timer sweeper; /* Runs while there are spares. */
};

void blob_pool_init(struct blob_pool *pool, struct loop *loop, size_t limit);

/* At least `size` uninitialised bytes, and under twice as many unless `size` is tiny. */
struct blob *blob_pool_take(struct blob_pool *pool, size_t size);

static inline bool blob_pool_is_exhausted(const struct blob_pool *pool)
{
    return pool->used >= pool->limit;
}

/* Every blob must have been released. */
void blob_pool_deinit(struct blob_pool *pool);
