#include "controller/quorum/seal.h"

#include "common/crc32c.h"

/* Counts take turns in the slots, and each slot has a block to itself, since a write may tear. */
#define SLOT_COUNT 2

struct slot {
    uint8_t count[sizeof(int64_t)];
    uint8_t checksum[sizeof(int32_t)];
};

static struct slot slot_of(int64_t commit_count)
{
    struct slot slot;
    store_int64(slot.count, commit_count);
    store_int32(slot.checksum, (int32_t)crc32c(bytes_at(slot.count, sizeof slot.count)));
    return slot;
}

bool seal_create(struct dir *dir, struct error *err)
{
    const struct slot slot = slot_of(0);
    uint8_t blocks[SLOT_COUNT][FILE_BLOCK_SIZE] = {0};
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        memcpy(blocks[i], &slot, sizeof slot);
    }
    return file_replace(dir, SEAL_NAME, bytes_at(blocks, sizeof blocks), 0, err);
}

static bool read_count(struct file *seal, int64_t *commit_count, struct error *err)
{
    *commit_count = -1;
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        struct slot slot = {0};
        size_t got = 0;
        if (!file_read(seal, (int64_t)(i * FILE_BLOCK_SIZE), &slot, sizeof slot, &got, err)) {
            return false;
        }
        const struct slot intact = slot_of(load_int64(slot.count));
        if (got == sizeof slot && memcmp(&slot, &intact, sizeof slot) == 0) {
            *commit_count = MAX(*commit_count, load_int64(slot.count));
        }
    }
    return *commit_count >= 0 || error_set(err, SEAL_NAME " is damaged");
}

struct file *seal_open(struct dir *dir, int64_t *commit_count, struct error *err)
{
    /* A process that was killed may have left its name in the cache alone. */
    struct file *seal = file_open(dir, SEAL_NAME, FILE_WRITE, err);
    if (seal != NULL && !(dir_sync(dir, err) && read_count(seal, commit_count, err))) {
        file_close(&seal);
    }
    return seal;
}

bool seal_write(struct file *seal, int64_t commit_count, struct error *err)
{
    const struct slot slot = slot_of(commit_count);
    const struct bytes part = bytes_at(&slot, sizeof slot);
    const int64_t position = commit_count % SLOT_COUNT * (int64_t)FILE_BLOCK_SIZE;
    return file_write(seal, position, &part, 1, err) && file_sync(seal, err);
}
