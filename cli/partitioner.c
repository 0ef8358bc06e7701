#include "cli/partitioner.h"

/* MurmurHash2, with Kafka's seed. */
#define SEED 0x9747b28cU
#define MULTIPLIER 0x5bd1e995U

static uint32_t little_endian(const uint8_t *data, size_t size)
{
    uint32_t word = 0;
    for (size_t i = 0; i < size; i++) {
        word |= (uint32_t)data[i] << 8 * i;
    }
    return word;
}

int32_t partitioner_choose(struct bytes key, int32_t partition_count)
{
    uint32_t hash = SEED ^ (uint32_t)key.size;
    size_t done = 0;
    for (; key.size - done >= 4; done += 4) {
        const uint32_t word = little_endian(key.data + done, 4) * MULTIPLIER;
        hash = hash * MULTIPLIER ^ (word ^ word >> 24) * MULTIPLIER;
    }
    if (done < key.size) {
        hash = (hash ^ little_endian(key.data + done, key.size - done)) * MULTIPLIER;
    }
    hash = (hash ^ hash >> 13) * MULTIPLIER;
    return (int32_t)((hash ^ hash >> 15) & INT32_MAX) % partition_count;
}
