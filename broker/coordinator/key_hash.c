#include "broker/coordinator/key_hash.h"

#include "common/assert.h"

#define REPLACEMENT_CHARACTER 0xfffdU

/* Takes one character off `*rest`. A byte that starts none counts as a replacement character. */
static uint32_t take_code_point(struct bytes *rest)
{
    const struct bytes text = *rest;
    const uint32_t lead = text.data[0];
    *rest = bytes_range(text, 1, text.size);
    if (lead < 0x80) {
        return lead;
    }

    const size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || length > text.size) {
        return REPLACEMENT_CHARACTER;
    }
    uint32_t code_point = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.data[i] & 0xc0) != 0x80) {
            return REPLACEMENT_CHARACTER;
        }
        code_point = code_point << 6 | (text.data[i] & 0x3fU);
    }
    *rest = bytes_range(text, length, text.size);
    return code_point;
}

int32_t key_hash_partition(struct bytes key, int32_t partition_count)
{
    ASSERT(partition_count > 0);
    uint32_t hash = 0;
    while (key.size > 0) {
        const uint32_t code_point = take_code_point(&key);
        if (code_point < 0x10000) {
            hash = 31 * hash + code_point;
        } else {
            /* Java hashes UTF-16, where this is a surrogate pair. */
            hash = 31 * hash + 0xd800 + ((code_point - 0x10000) >> 10);
            hash = 31 * hash + 0xdc00 + (code_point & 0x3ff);
        }
    }
    /* The lowest integer has no opposite, and counts as zero. */
    const uint32_t magnitude = (hash > INT32_MAX ? -hash : hash) & INT32_MAX;
    return (int32_t)(magnitude % (uint32_t)partition_count);
}
