/* Kafka's 128-bit ids, of clusters, topics and disks. All zeroes means none. */
#pragma once

#include "common/bytes.h"

struct uuid {
    uint8_t data[16];
};

/* Kafka's spelling: 22 characters of URL-safe base64. Use as `uuid_format(id).text`. */
struct uuid_text {
    char text[25];
};

struct uuid_text uuid_format(struct uuid id);
bool uuid_parse(struct bytes text, struct uuid *id);

static inline struct bytes uuid_bytes(const struct uuid *id)
{
    return bytes_at(id->data, sizeof id->data);
}

static inline bool uuid_equal(struct uuid a, struct uuid b)
{
    return memcmp(a.data, b.data, sizeof a.data) == 0;
}

static inline bool uuid_is_none(struct uuid id)
{
    return uuid_equal(id, (struct uuid){{0}});
}
