/*
 * Reads big-endian values from untrusted bytes. A read past the end sets `failed`, and from then
 * on every read gives zero, so one check after the last read is enough.
 */
#pragma once

#include "common/bytes.h"
#include "common/endian.h"

struct cursor {
    struct bytes rest;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.rest = bytes_is_null(bytes) ? BYTES("") : bytes};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->rest.size = 0;
}

/* Null if fewer than `size` bytes are left. */
static inline struct bytes cursor_take(struct cursor *cursor, size_t size)
{
    if (size > cursor->rest.size) {
        cursor_fail(cursor);
        return BYTES_NULL;
    }
    const struct bytes taken = {cursor->rest.data, size};
    cursor->rest = bytes_at(taken.data + size, cursor->rest.size - size);
    return taken;
}

static inline int8_t cursor_int8(struct cursor *cursor)
{
    const uint8_t *at = cursor_take(cursor, sizeof(int8_t)).data;
    return (int8_t)(at != NULL ? *at : 0);
}

static inline int16_t cursor_int16(struct cursor *cursor)
{
    const uint8_t *at = cursor_take(cursor, sizeof(int16_t)).data;
    return (int16_t)(at != NULL ? load_int16(at) : 0);
}

static inline int32_t cursor_int32(struct cursor *cursor)
{
    const uint8_t *at = cursor_take(cursor, sizeof(int32_t)).data;
    return at != NULL ? load_int32(at) : 0;
}

static inline int64_t cursor_int64(struct cursor *cursor)
{
    const uint8_t *at = cursor_take(cursor, sizeof(int64_t)).data;
    return at != NULL ? load_int64(at) : 0;
}
