/* Integers of variable length: seven bits a byte, the lowest first. Signed ones are zigzagged. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"

#define VARINT_MAX_SIZE ((size_t)10)

/* Fails the cursor unless the number ends within `max_size` bytes. */
static inline uint64_t varint_read(struct cursor *cursor, size_t max_size)
{
    const uint8_t *at = cursor->rest.data;
    const size_t left = cursor->rest.size;
    if (__builtin_expect(left > 0 && at[0] < 0x80, 1)) {
        cursor->rest = bytes_at(at + 1, left - 1);
        return at[0];
    }
    uint64_t value = 0;
    for (size_t i = 0; i < MIN(left, max_size); i++) {
        value |= (uint64_t)(at[i] & 0x7f) << (7 * i);
        if (at[i] < 0x80) {
            cursor->rest = bytes_at(at + i + 1, left - i - 1);
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint32_t varint_read_uint32(struct cursor *cursor)
{
    const uint64_t value = varint_read(cursor, 5);
    if (value > UINT32_MAX) {
        cursor_fail(cursor);
        return 0;
    }
    return (uint32_t)value;
}

static inline int64_t varint_unzigzag(uint64_t value)
{
    return (int64_t)((value >> 1) ^ -(value & 1));
}

static inline uint64_t varint_zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ -((uint64_t)value >> 63);
}

static inline int32_t varint_read_int32(struct cursor *cursor)
{
    return (int32_t)varint_unzigzag(varint_read_uint32(cursor));
}

static inline int64_t varint_read_int64(struct cursor *cursor)
{
    return varint_unzigzag(varint_read(cursor, VARINT_MAX_SIZE));
}

static inline size_t varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* `out` has room for varint_size(value) bytes. */
static inline void varint_store(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *out++ = (uint8_t)(value | 0x80);
    }
    *out = (uint8_t)value;
}

static inline void varint_put(struct buffer *buffer, uint64_t value)
{
    varint_store(buffer_extend(buffer, varint_size(value)), value);
}
