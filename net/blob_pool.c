#include "net/blob_pool.h"

#include <stdalign.h>

#include "common/memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

#define MIN_BLOB_SIZE ((size_t)256)
#define MAX_SPARE_SIZE (32 * MIB)
#define SWEEP_MS 1000

struct pooled_blob {
    struct blob blob;
    struct blob_pool *pool;
    struct list_node in_class;
    struct list_node by_age;
    bool is_stale; /* It was a spare at the last sweep already. */
    alignas(max_align_t) uint8_t data[];
};

/* The exponent of the first power of two that holds `size` bytes. */
static int class_of(size_t size)
{
    return BLOB_POOL_CLASSES - __builtin_clzll(MAX(size, MIN_BLOB_SIZE) - 1);
}

static void withdraw_spare(struct blob_pool *pool, struct pooled_blob *spare)
{
    list_remove(&spare->in_class);
    list_remove(&spare->by_age);
    pool->spare_size -= spare->blob.size;
    ASAN_UNPOISON_MEMORY_REGION(spare->data, spare->blob.size);
}

static void trim_spares(struct blob_pool *pool, size_t size)
{
    LIST_EACH (oldest, &pool->spares_by_age, struct pooled_blob, by_age) {
        if (pool->spare_size <= size) {
            return;
        }
        withdraw_spare(pool, oldest);
        memory_free(oldest);
    }
}

static void sweep(void *context)
{
    struct blob_pool *pool = context;
    size_t kept_size = 0;
    LIST_EACH (spare, &pool->spares_by_age, struct pooled_blob, by_age) {
        kept_size += spare->is_stale ? 0 : spare->blob.size;
        spare->is_stale = true;
    }
    trim_spares(pool, kept_size);
    if (kept_size > 0) {
        timer_start(&pool->sweeper, SWEEP_MS);
    }
}

void blob_pool_init(struct blob_pool *pool, struct loop *loop, size_t limit)
{
    *pool = (struct blob_pool){.limit = limit};
    timer_init(&pool->sweeper, loop, sweep, pool);
}

static void recycle(struct blob *blob)
{
    struct pooled_blob *pooled = CONTAINER_OF(blob, struct pooled_blob, blob);
    struct blob_pool *pool = pooled->pool;
    pool->used -= blob->size;
    if (blob->size >= MAX_SPARE_SIZE || blob->size > pool->limit) {
        memory_free(pooled);
        return;
    }
    trim_spares(pool, MIN(MAX_SPARE_SIZE, pool->limit) - blob->size);
    ASAN_POISON_MEMORY_REGION(pooled->data, blob->size);
    list_insert_after(&pool->spares[class_of(blob->size)], NULL, &pooled->in_class);
    list_append(&pool->spares_by_age, &pooled->by_age);
    pool->spare_size += blob->size;
    pooled->is_stale = false;
    if (!timer_is_running(&pool->sweeper)) {
        timer_start(&pool->sweeper, SWEEP_MS);
    }
}

struct blob *blob_pool_take(struct blob_pool *pool, size_t size)
{
    const int class = class_of(size);
    struct pooled_blob *pooled = LIST_FRONT(&pool->spares[class], struct pooled_blob, in_class);
    if (pooled != NULL) {
        withdraw_spare(pool, pooled);
    } else {
        const size_t capacity = (size_t)1 << class;
        pooled = memory_alloc(sizeof *pooled + capacity);
        *pooled = (struct pooled_blob){
            .blob = {.data = pooled->data, .size = capacity, .dispose = recycle},
            .pool = pool,
        };
    }
    atomic_init(&pooled->blob.references, 1);
    pool->used += pooled->blob.size;
    return &pooled->blob;
}

void blob_pool_deinit(struct blob_pool *pool)
{
    ASSERT(pool->used == 0);
    timer_stop(&pool->sweeper);
    trim_spares(pool, 0);
}
