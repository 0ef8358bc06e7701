/* Bytes being built, in one growing piece. Zeroed is empty. Integers go in big-endian. */
#pragma once

#include "common/array.h"
#include "common/bytes.h"
#include "common/endian.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Adds `size` bytes for the caller to fill. Earlier pointers into the buffer are void. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->data == NULL || size > buffer->capacity - buffer->size) {
        buffer->data =
            array_reserve(buffer->data, &buffer->capacity, MAX(buffer->size + size, 128), 1);
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_put(struct buffer *buffer, struct bytes bytes)
{
    if (bytes.size > 0) {
        memcpy(buffer_extend(buffer, bytes.size), bytes.data, bytes.size);
    }
}

static inline void buffer_put_int8(struct buffer *buffer, int8_t value)
{
    *buffer_extend(buffer, 1) = (uint8_t)value;
}

static inline void buffer_put_int16(struct buffer *buffer, int16_t value)
{
    store_int16(buffer_extend(buffer, sizeof value), value);
}

static inline void buffer_put_int32(struct buffer *buffer, int32_t value)
{
    store_int32(buffer_extend(buffer, sizeof value), value);
}

static inline void buffer_put_int64(struct buffer *buffer, int64_t value)
{
    store_int64(buffer_extend(buffer, sizeof value), value);
}

void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Adds `text` with backslashes and control characters escaped, so that it stays text. */
void buffer_put_escaped(struct buffer *buffer, struct bytes text);

/* Never null. Valid until the buffer changes. */
static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return buffer->data != NULL ? bytes_at(buffer->data, buffer->size) : BYTES("");
}

void buffer_deinit(struct buffer *buffer);
