#include "tests/sim/world/content.h"

#include "platform/file.h"
#include "tests/sim/world/world.h"

enum {
    SECTOR_SIZE = 512, /* What a disk writes whole or not at all. */
    TORN_PERCENT = 25,
};

static size_t blocks_for(size_t size)
{
    return howmany(size, FILE_BLOCK_SIZE);
}

static void set_cached(struct block *block, uint8_t *data)
{
    if (block->cached != block->stored) {
        memory_free(block->cached);
    }
    block->cached = data;
}

static void store(struct block *block)
{
    if (block->dirty && block->stored != block->cached) {
        memory_free(block->stored);
        block->stored = block->cached;
    }
    block->dirty = false;
}

static void copy_out(const uint8_t *data, size_t from, uint8_t *out, size_t size)
{
    if (data != NULL) {
        memcpy(out, data + from, size);
    } else {
        memset(out, 0, size);
    }
}

static struct block *soil(struct content *content, size_t index)
{
    struct block *block = &content->items[index];
    if (!block->dirty) {
        block->dirty = true;
        ARRAY_PUSH(content->dirty, index);
    }
    return block;
}

static uint8_t *writable(struct block *block)
{
    if (block->cached == NULL || block->cached == block->stored) {
        uint8_t *copy = memory_alloc(FILE_BLOCK_SIZE);
        copy_out(block->cached, 0, copy, FILE_BLOCK_SIZE);
        block->cached = copy;
    }
    return block->cached;
}

size_t content_read(const struct content *content, size_t position, uint8_t *out, size_t size)
{
    const size_t total = position < content->size ? MIN(size, content->size - position) : 0;
    for (size_t done = 0; done < total;) {
        const size_t from = (position + done) % FILE_BLOCK_SIZE;
        const size_t piece = MIN(total - done, FILE_BLOCK_SIZE - from);
        copy_out(content->items[(position + done) / FILE_BLOCK_SIZE].cached, from, out + done,
                 piece);
        done += piece;
    }
    return total;
}

void content_write(struct content *content, size_t position, struct bytes bytes)
{
    if (bytes.size > 0 && position + bytes.size > content->size) {
        content_resize(content, position + bytes.size);
    }
    for (size_t done = 0; done < bytes.size;) {
        const size_t from = (position + done) % FILE_BLOCK_SIZE;
        const size_t piece = MIN(bytes.size - done, FILE_BLOCK_SIZE - from);
        struct block *block = soil(content, (position + done) / FILE_BLOCK_SIZE);
        memcpy(writable(block) + from, bytes.data + done, piece);
        done += piece;
    }
}

void content_resize(struct content *content, size_t size)
{
    while (content->count < blocks_for(size)) {
        ARRAY_PUSH(*content, (struct block){0});
    }
    for (size_t i = blocks_for(size); i < blocks_for(content->size); i++) {
        set_cached(soil(content, i), NULL);
    }
    const size_t tail = size % FILE_BLOCK_SIZE;
    if (size < content->size && tail > 0) {
        memset(writable(soil(content, size / FILE_BLOCK_SIZE)) + tail, 0, FILE_BLOCK_SIZE - tail);
    }
    content->size = size;
}

void content_sync(struct content *content)
{
    EACH (index, content->dirty) {
        store(&content->items[*index]);
    }
    content->dirty.count = 0;
    content->stored_size = content->size;
}

void content_sync_range(struct content *content, size_t from, size_t to)
{
    for (size_t i = from / FILE_BLOCK_SIZE; i < MIN(blocks_for(to), content->count); i++) {
        store(&content->items[i]);
    }
    while (content->dirty.count > 0 && !content->items[ARRAY_LAST(content->dirty)].dirty) {
        content->dirty.count--;
    }
    content->stored_size = MAX(content->stored_size, MIN(to, content->size));
}

void content_fail_sync(struct content *content)
{
    EACH (index, content->dirty) {
        struct block *block = &content->items[*index];
        /* Freeing a block is the file system's own business, and it does not forget that. */
        if (block->cached == NULL) {
            store(block);
        }
        block->dirty = false;
    }
    content->dirty.count = 0;
}

void content_drop_cache(struct content *content, size_t from, size_t to)
{
    for (size_t i = blocks_for(from); i < MIN(to / FILE_BLOCK_SIZE, content->count); i++) {
        if (!content->items[i].dirty) {
            set_cached(&content->items[i], content->items[i].stored);
        }
    }
}

static void tear(struct block *block, struct sim *sim)
{
    uint8_t *data = writable(block);
    for (size_t at = 0; at < FILE_BLOCK_SIZE; at += SECTOR_SIZE) {
        if (world_chance(sim, 50)) {
            copy_out(block->stored, at, data + at, SECTOR_SIZE);
        }
    }
}

static size_t surviving_size(const struct content *content, struct sim *sim, unsigned kept_percent)
{
    if (content->size == content->stored_size || !world_chance(sim, kept_percent)) {
        return content->stored_size;
    }
    if (content->size > content->stored_size && world_chance(sim, TORN_PERCENT)) {
        return content->stored_size + sim_random_below(sim, content->size - content->stored_size);
    }
    return content->size;
}

void content_cut_power(struct content *content, struct sim *sim, unsigned kept_percent)
{
    const size_t size = surviving_size(content, sim, kept_percent);
    EACH (block, *content) {
        if (block->dirty && world_chance(sim, kept_percent)) {
            if (kept_percent < 100 && world_chance(sim, TORN_PERCENT)) {
                tear(block, sim);
            }
            store(block);
        }
        set_cached(block, block->stored);
        block->dirty = false;
    }
    /* Whatever lies past the surviving size must read as zeroes when the file grows again. */
    content->size = content->count * FILE_BLOCK_SIZE;
    content_resize(content, size);
    content_sync(content);
}

void content_deinit(struct content *content)
{
    EACH (block, *content) {
        set_cached(block, NULL);
        memory_free(block->stored);
    }
    ARRAY_DEINIT(content->dirty);
    ARRAY_DEINIT(*content);
}
