/*
 * The newest batches of every log, in memory. Loop thread only.
 *
 * All logs fill the same chunks in the order of their appends, so a quiet log pins no more than
 * its own bytes. At the limit the oldest chunk is used again, once all of it is in segments.
 */
#pragma once

#include "storage/log/segment_writer.h"

struct tail_pool {
    size_t limit;
    size_t chunk_size;
    struct list chunks; /* The oldest first. */
    size_t size;        /* Of those, with what it takes to find their batches. */
    struct list lent;   /* Out of every tail, and free once no reader holds them. */
    size_t lent_size;
    bool is_in_use;
};

struct tail_batch {
    int64_t end_offset;
    struct tail_chunk *chunk;
    uint32_t at; /* In the chunk. */
    uint32_t size;
    uint32_t position; /* In the segment. */
    uint32_t slot;     /* Among the chunk's owners. */
};

/* One log's part. It must not move. */
struct tail {
    ARRAY_OF(struct tail_batch);
    size_t first; /* The items before it are gone. */
    int64_t start_offset;
    int64_t written_end; /* What follows is in no segment yet, and so it stays. */
    size_t unwritten_size;
};

void tail_pool_init(struct tail_pool *pool, size_t limit);

/* Every tail must be empty. */
void tail_pool_deinit(struct tail_pool *pool);

/* Frees what it can, if nothing was appended since the last call. */
void tail_pool_shrink_if_idle(struct tail_pool *pool);
bool tail_pool_is_empty(const struct tail_pool *pool);

/* True if the next chunk would be a huge page that has never been touched. */
bool tail_pool_wants_spare(const struct tail_pool *pool);

/* Takes over a blob of `chunk_size` bytes, for the next chunk. */
void tail_pool_add_spare(struct tail_pool *pool, struct blob *blob);

/* False while too little can be used again. */
bool tail_pool_has_room(const struct tail_pool *pool);

/* Names the tails whose unwritten batches are in the way, once for each such batch. */
void tail_pool_find_laggards(struct tail_pool *pool, void (*found)(struct tail *tail));

/* Empties the tail, to go on from `offset`. Also makes a zeroed tail ready. */
void tail_reset(struct tail *tail, int64_t offset);

/* `position` is where the batch will lie in its segment. */
void tail_append(struct tail_pool *pool, struct tail *tail, const struct batch *batch,
                 int64_t position);

void tail_mark_written(struct tail *tail, int64_t end_offset);

/* Lets go of the batches that end at or before `offset`, which must have been written. */
void tail_drop_before(struct tail *tail, int64_t offset);

/* Takes the unwritten batches to another pool, and lets go of the rest. */
void tail_move(struct tail_pool *to, struct tail *tail);

/* Of the batch that holds `offset`, which the tail must have. */
int64_t tail_position(const struct tail *tail, int64_t offset);

/* Adds the unwritten batches of [from, to) to `parts`. They stay until they are marked written. */
void tail_gather(const struct tail *tail, int64_t from, int64_t to, struct byte_parts *parts);

/* This is log_read_tail. */
bool tail_read(const struct tail_pool *pool, const struct tail *tail, struct log_range range,
               struct chain *out, int64_t *next);
