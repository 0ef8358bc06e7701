#include "storage/log/tail.h"

#include "platform/pages.h"

/*
 * A chunk is one huge page if the pool has room for enough of those, and else a part of the pool.
 */
#define HUGE_CHUNK_SIZE (2 * MIB)
#define HUGE_CHUNKS_MIN 8
#define SMALL_CHUNKS 16

/* What a batch takes in its tail's array and its chunk's, with their spare room. */
#define BATCH_OVERHEAD ((size_t)64)

struct tail_chunk {
    struct list_node node;
    struct blob *blob;
    size_t used;
    size_t unwritten; /* In batches. */
    bool has_named_laggards;
    struct {
        ARRAY_OF(struct tail *); /* Of each batch; NULL if its tail has let go. */
    } owners;
};

void tail_pool_init(struct tail_pool *pool, size_t limit)
{
    const bool is_huge = limit >= HUGE_CHUNKS_MIN * HUGE_CHUNK_SIZE;
    *pool = (struct tail_pool){.limit = limit,
                               .chunk_size = is_huge ? HUGE_CHUNK_SIZE : limit / SMALL_CHUNKS};
}

/* What counts against the limit. */
static size_t weight(const struct tail_chunk *chunk)
{
    return chunk->blob->size + chunk->owners.count * BATCH_OVERHEAD;
}

static void close_chunk(struct tail_chunk *chunk)
{
    blob_release(&chunk->blob);
    ARRAY_DEINIT(chunk->owners);
    memory_free(chunk);
}

void tail_pool_deinit(struct tail_pool *pool)
{
    while (!list_is_empty(&pool->chunks)) {
        close_chunk(LIST_POP(&pool->chunks, struct tail_chunk, node));
    }
    while (!list_is_empty(&pool->lent)) {
        close_chunk(LIST_POP(&pool->lent, struct tail_chunk, node));
    }
}

static void drop_first(struct tail *tail)
{
    tail->start_offset = tail->items[tail->first++].end_offset;
    if (tail->first == tail->count) {
        tail_reset(tail, tail->start_offset);
    } else if (tail->first > tail->count / 4) {
        ARRAY_REMOVE(*tail, 0, tail->first);
        tail->first = 0;
    }
}

/* Moves the oldest chunk out of the tails and to the lent ones, unless a segment still lacks it. */
static bool evict(struct tail_pool *pool)
{
    struct tail_chunk *chunk = LIST_FRONT(&pool->chunks, struct tail_chunk, node);
    if (chunk == NULL || chunk->unwritten > 0) {
        return false;
    }
    EACH (owner, chunk->owners) {
        if (*owner != NULL) {
            drop_first(*owner);
        }
    }
    list_append(&pool->lent, list_pop(&pool->chunks));
    pool->size -= weight(chunk);
    pool->lent_size += chunk->blob->size;
    return true;
}

/*
 * Frees the lent chunks that no reader holds, except for one of `wanted` bytes, which it returns.
 */
static struct tail_chunk *reclaim(struct tail_pool *pool, size_t wanted)
{
    struct tail_chunk *spare = NULL;
    LIST_EACH (chunk, &pool->lent, struct tail_chunk, node) {
        if (chunk->blob->references == 1) {
            list_remove(&chunk->node);
            pool->lent_size -= chunk->blob->size;
            if (spare == NULL && chunk->blob->size == wanted) {
                spare = chunk;
            } else {
                close_chunk(chunk);
            }
        }
    }
    return spare;
}

void tail_pool_shrink_if_idle(struct tail_pool *pool)
{
    while (!pool->is_in_use && evict(pool)) {
    }
    pool->is_in_use = false;
    reclaim(pool, 0);
}

bool tail_pool_is_empty(const struct tail_pool *pool)
{
    return pool->size + pool->lent_size == 0;
}

/* The limit is kept to the nearest chunk, so that a little overhead does not cost a whole one. */
static bool may_grow(const struct tail_pool *pool, size_t size)
{
    return pool->size + size <= pool->limit + pool->chunk_size / 2;
}

bool tail_pool_wants_spare(const struct tail_pool *pool)
{
    return pool->is_in_use && pool->chunk_size == HUGE_CHUNK_SIZE && list_is_empty(&pool->lent) &&
           may_grow(pool, pool->chunk_size);
}

void tail_pool_add_spare(struct tail_pool *pool, struct blob *blob)
{
    struct tail_chunk *chunk = NEW(struct tail_chunk);
    chunk->blob = blob;
    list_append(&pool->lent, &chunk->node);
    pool->lent_size += blob->size;
}

static struct tail_chunk *add_chunk(struct tail_pool *pool, size_t needed)
{
    const size_t size = roundup(needed, pool->chunk_size);
    while (!may_grow(pool, size) && evict(pool)) {
    }
    struct tail_chunk *chunk = reclaim(pool, size);
    if (chunk == NULL) {
        chunk = NEW(struct tail_chunk);
        chunk->blob = pages_open(size);
    }
    chunk->used = 0;
    chunk->owners.count = 0;
    chunk->has_named_laggards = false;
    list_append(&pool->chunks, &chunk->node);
    pool->size += size;
    return chunk;
}

bool tail_pool_has_room(const struct tail_pool *pool)
{
    size_t held = pool->size;
    LIST_EACH (chunk, &pool->chunks, struct tail_chunk, node) {
        if (held < pool->limit || chunk->unwritten > 0) {
            break;
        }
        held -= weight(chunk);
    }
    return held < pool->limit;
}

void tail_pool_find_laggards(struct tail_pool *pool, void (*found)(struct tail *tail))
{
    /* The later, the larger the writes. The rest of the pool takes appends while they are made. */
    const size_t patience = pool->limit / 4 * 3;
    size_t held = pool->size;
    LIST_EACH (chunk, &pool->chunks, struct tail_chunk, node) {
        if (held <= patience) {
            break;
        }
        held -= weight(chunk);
        if (chunk->unwritten == 0 || chunk->has_named_laggards) {
            continue;
        }
        chunk->has_named_laggards = true;
        EACH (owner, chunk->owners) {
            if (*owner != NULL) {
                found(*owner);
            }
        }
    }
}

/* The index of the first batch that ends after `offset`. */
static size_t seek(const struct tail *tail, int64_t offset)
{
    /* Nearly every caller wants one of the last few, so the search widens from the end. */
    size_t high = tail->count;
    size_t low = high;
    for (size_t step = 1; low > tail->first && tail->items[low - 1].end_offset > offset;
         step *= 2) {
        high = low - 1;
        low -= MIN(step, low - tail->first);
    }
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (tail->items[middle].end_offset > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

void tail_mark_written(struct tail *tail, int64_t end_offset)
{
    for (size_t i = seek(tail, tail->written_end);
         i < tail->count && tail->items[i].end_offset <= end_offset; i++) {
        tail->items[i].chunk->unwritten--;
        tail->unwritten_size -= tail->items[i].size;
    }
    tail->written_end = end_offset;
}

void tail_drop_before(struct tail *tail, int64_t offset)
{
    ASSERT(offset <= tail->written_end);
    while (tail->first < tail->count && tail->items[tail->first].end_offset <= offset) {
        const struct tail_batch *batch = &tail->items[tail->first];
        batch->chunk->owners.items[batch->slot] = NULL;
        drop_first(tail);
    }
}

void tail_reset(struct tail *tail, int64_t offset)
{
    tail_mark_written(tail, INT64_MAX);
    for (size_t i = tail->first; i < tail->count; i++) {
        tail->items[i].chunk->owners.items[tail->items[i].slot] = NULL;
    }
    memory_free(tail->items);
    *tail = (struct tail){.start_offset = offset, .written_end = offset};
}

/* A large batch is placed so that the disk can take it from where it lies. */
static size_t place(size_t used, size_t size, int64_t position)
{
    return size < SEGMENT_UNCOPIED_MIN ? used : used + ((size_t)position - used) % FILE_BLOCK_SIZE;
}

void tail_append(struct tail_pool *pool, struct tail *tail, const struct batch *batch,
                 int64_t position)
{
    const size_t size = batch->bytes.size;
    struct tail_chunk *chunk = LIST_OWNER(pool->chunks.last, struct tail_chunk, node);
    if (chunk == NULL || chunk->has_named_laggards ||
        place(chunk->used, size, position) + size > chunk->blob->size) {
        chunk = add_chunk(pool, place(0, size, position) + size);
    }
    const size_t at = place(chunk->used, size, position);
    memcpy(chunk->blob->data + at, batch->bytes.data, size);
    batch_stamp(&batch->header, chunk->blob->data + at);
    chunk->used = at + size;
    chunk->unwritten++;
    tail->unwritten_size += size;
    pool->is_in_use = true;
    ARRAY_PUSH(*tail, (struct tail_batch){.end_offset = batch->header.end_offset,
                                          .chunk = chunk,
                                          .at = (uint32_t)at,
                                          .size = (uint32_t)size,
                                          .position = (uint32_t)position,
                                          .slot = (uint32_t)chunk->owners.count});
    ARRAY_PUSH(chunk->owners, tail);
    pool->size += BATCH_OVERHEAD;
}

int64_t tail_position(const struct tail *tail, int64_t offset)
{
    const size_t index = seek(tail, offset);
    ASSERT(offset >= tail->start_offset && index < tail->count);
    return tail->items[index].position;
}

static struct bytes bytes_in_chunk(const struct tail_batch *batch)
{
    return bytes_at(batch->chunk->blob->data + batch->at, batch->size);
}

void tail_move(struct tail_pool *to, struct tail *tail)
{
    struct {
        ARRAY_OF(struct tail_batch);
    } unwritten = {0};
    for (size_t i = seek(tail, tail->written_end); i < tail->count; i++) {
        ARRAY_PUSH(unwritten, tail->items[i]);
    }
    tail_reset(tail, tail->written_end); /* The chunks keep their bytes until the next append. */
    EACH (item, unwritten) {
        struct bytes bytes = bytes_in_chunk(item);
        struct batch batch;
        const bool is_whole = batch_take(&bytes, &batch) == BATCH_OK;
        ASSERT(is_whole);
        tail_append(to, tail, &batch, item->position);
    }
    ARRAY_DEINIT(unwritten);
}

void tail_gather(const struct tail *tail, int64_t from, int64_t to, struct byte_parts *parts)
{
    ASSERT(from >= tail->written_end);
    const size_t first = seek(tail, from);
    for (size_t i = first; i < tail->count && tail->items[i].end_offset <= to; i++) {
        const struct tail_batch *batch = &tail->items[i];
        if (i > first && batch[-1].chunk == batch->chunk &&
            batch[-1].at + batch[-1].size == batch->at) {
            ARRAY_LAST(*parts).size += batch->size;
        } else {
            ARRAY_PUSH(*parts, bytes_in_chunk(batch));
        }
    }
}

/* Of the batches that a read spans, up to `end`. */
static bool is_skipped(const struct tail_batch *batch, const struct tail_batch *end,
                       struct log_range range)
{
    return batch->size == BATCH_HEADER_SIZE && range.skips_empty && batch + 1 < end;
}

static void add_copy(struct chain *out, const struct tail_batch *batch,
                     const struct tail_batch *end, struct log_range range, size_t size)
{
    struct blob *copy = blob_open(size);
    uint8_t *at = copy->data;
    for (; batch < end; batch++) {
        if (!is_skipped(batch, end, range)) {
            at = mempcpy(at, bytes_in_chunk(batch).data, batch->size);
        }
    }
    chain_add(out, (struct slice){copy, bytes_at(copy->data, (size_t)(at - copy->data))});
    blob_release(&copy);
}

bool tail_read(const struct tail_pool *pool, const struct tail *tail, struct log_range range,
               struct chain *out, int64_t *next)
{
    *next = range.from;
    if (range.from < tail->start_offset) {
        return range.from >= range.to;
    }
    const size_t first = seek(tail, range.from);
    size_t after = first;
    size_t size = 0;
    bool owes_one = range.at_least_one;
    for (; after < tail->count && tail->items[after].end_offset <= range.to; after++) {
        const struct tail_batch *batch = &tail->items[after];
        if (size + batch->size > range.max_bytes && !owes_one) {
            break;
        }
        owes_one &= range.skips_empty && batch->size == BATCH_HEADER_SIZE;
        size += batch->size;
        *next = batch->end_offset;
    }
    if (size == 0) {
        return true;
    }
    const struct tail_batch *end = tail->items + after;

    /* A stalled reader pins a whole chunk for each slice, so there is a limit to sharing. */
    if (pool->lent_size >= pool->limit / 2) {
        add_copy(out, tail->items + first, end, range, size);
        return true;
    }
    for (const struct tail_batch *batch = tail->items + first; batch < end; batch++) {
        if (!is_skipped(batch, end, range)) {
            chain_add(out, (struct slice){batch->chunk->blob, bytes_in_chunk(batch)});
        }
    }
    return true;
}
