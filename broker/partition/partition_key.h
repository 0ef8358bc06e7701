/* A partition's id as the key of a `struct map`. */
#pragma once

#include "common/endian.h"
#include "storage/log/log.h"

struct partition_key {
    uint8_t data[sizeof(struct uuid) + sizeof(int32_t)];
};

static inline struct partition_key partition_key(struct log_id id)
{
    struct partition_key key;
    memcpy(key.data, id.topic_id.data, sizeof id.topic_id.data);
    store_int32(key.data + sizeof id.topic_id.data, id.index);
    return key;
}

/* Lasts until the end of the full expression that holds it. */
#define PARTITION_KEY(id) bytes_at(partition_key(id).data, sizeof(struct partition_key))
