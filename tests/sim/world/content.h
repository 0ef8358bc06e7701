/* A simulated file's bytes, twice: in the page cache and on the disk. Zeroed is empty. */
#pragma once

#include "common/array.h"
#include "tests/sim/sim.h"

/* NULL stands for zeroes. The two pointers are equal while the two copies are. */
struct block {
    uint8_t *cached;
    uint8_t *stored;
    bool dirty;
};

struct content {
    ARRAY_OF(struct block);
    size_t size;
    size_t stored_size;
    struct {
        ARRAY_OF(size_t);
    } dirty; /* Indexes of all the dirty blocks, and perhaps of others. */
};

/* Returns how many bytes there were. */
size_t content_read(const struct content *content, size_t position, uint8_t *out, size_t size);
void content_write(struct content *content, size_t position, struct bytes bytes);
void content_resize(struct content *content, size_t size);

void content_sync(struct content *content);
void content_sync_range(struct content *content, size_t from, size_t to);

/* Calls the dirty blocks clean without storing them, as Linux does when a sync fails. */
void content_fail_sync(struct content *content);

/* From now on, the clean blocks of the range are read from the disk. */
void content_drop_cache(struct content *content, size_t from, size_t to);

/* Each dirty block reaches the disk with a chance of `kept_percent`; then the cache is lost. */
void content_cut_power(struct content *content, struct sim *sim, unsigned kept_percent);

void content_deinit(struct content *content);
