/* What generated code encodes with. Encoding cannot fail. */
#pragma once

#include "protocol/message.h"
#include "protocol/varint.h"

/* Shared bytes that belong at a position in the encoder's buffer. */
struct splice {
    size_t position;
    struct slice slice; /* Borrowed from the message. */
};

struct encoder {
    struct buffer buffer;
    struct {
        ARRAY_OF(struct splice);
    } splices;
    size_t spliced_size;
    int copy_depth; /* While above zero, all goes into the buffer and nothing is spliced. */
    int16_t version;
    bool is_flexible;
};

/* Moves all that was encoded to the end of `out`, and frees the rest of the encoder. */
void encoder_finish(struct encoder *encoder, struct chain *out);

#define DEFINE_ENCODE(name, type, wire)                                                            \
    static inline void encode_##name(struct encoder *encoder, type value)                          \
    {                                                                                              \
        buffer_put_##wire(&encoder->buffer, (wire##_t)value);                                      \
    }

DEFINE_ENCODE(bool, bool, int8)
DEFINE_ENCODE(int8, int8_t, int8)
DEFINE_ENCODE(int16, int16_t, int16)
DEFINE_ENCODE(uint16, uint16_t, int16)
DEFINE_ENCODE(int32, int32_t, int32)
DEFINE_ENCODE(int64, int64_t, int64)
DEFINE_ENCODE(error, enum kafka_error, int16)

static inline void encode_float64(struct encoder *encoder, double number)
{
    int64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    encode_int64(encoder, bits);
}

static inline void encode_uuid(struct encoder *encoder, struct uuid id)
{
    buffer_put(&encoder->buffer, uuid_bytes(&id));
}

static inline void encode_count(struct encoder *encoder, size_t count)
{
    varint_put(&encoder->buffer, count);
}

/* Writes what precedes the items of an array, or the content of bytes. */
static inline void encode_array(struct encoder *encoder, size_t count, bool is_null)
{
    const size_t absent = is_null && count == 0;
    if (encoder->is_flexible) {
        encode_count(encoder, count + 1 - absent);
    } else {
        encode_int32(encoder, (int32_t)(count - absent));
    }
}

/* A string is cut at the protocol's limit of 32,767 bytes. */
void encode_string(struct encoder *encoder, struct bytes string, bool nullable);
void encode_bytes(struct encoder *encoder, struct bytes bytes, bool nullable);
void encode_records(struct encoder *encoder, struct records records);

/* A tagged field's value is encoded between these two. */
size_t encode_begin_tag(struct encoder *encoder, uint32_t tag);
void encode_end_tag(struct encoder *encoder, size_t start);
