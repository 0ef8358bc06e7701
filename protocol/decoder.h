/*
 * What generated code decodes with. After the first failure every read gives zero or empty, so
 * only loops look for it. A `field` argument is static text that names what is being read.
 */
#pragma once

#include "protocol/message.h"
#include "protocol/varint.h"

/* The arrays of a message may take this much, and so many times the size of its bytes. */
#define DECODE_BASE_ALLOWANCE (4 * MIB)

enum decode_expansion {
    EXPANSION_FOR_REQUESTS = 8,
    EXPANSION_FOR_OWN_MESSAGES = 64,
};

struct decoder {
    struct cursor cursor;
    struct arena *arena;
    size_t allowance;
    size_t items_left; /* For all arrays together. */
    int16_t version;
    bool is_flexible;
    const char *failed_field;
    const char *failure;
};

struct decoder decoder_over(struct bytes bytes, struct arena *arena,
                            enum decode_expansion expansion);

/* Decodes a message from the rest of the bytes. The caller has set the version. */
bool decoder_run(struct decoder *decoder, const struct message_type *type, void *message,
                 struct error *err);

void decoder_fail(struct decoder *decoder, const char *field, const char *failure)
    __attribute__((cold));

static inline bool decoder_failed(const struct decoder *decoder)
{
    return decoder->cursor.failed;
}

/* Blames `field` if the read just made was the first to fail. */
static inline void decoder_check(struct decoder *decoder, const char *field)
{
    if (decoder_failed(decoder)) {
        decoder_fail(decoder, field, "is cut short or malformed");
    }
}

#define DEFINE_DECODE(name, type, read)                                                            \
    static inline type decode_##name(struct decoder *decoder, const char *field)                   \
    {                                                                                              \
        const type value = (type)read(&decoder->cursor);                                           \
        decoder_check(decoder, field);                                                             \
        return value;                                                                              \
    }

DEFINE_DECODE(bool, bool, cursor_int8)
DEFINE_DECODE(int8, int8_t, cursor_int8)
DEFINE_DECODE(int16, int16_t, cursor_int16)
DEFINE_DECODE(uint16, uint16_t, cursor_int16)
DEFINE_DECODE(int32, int32_t, cursor_int32)
DEFINE_DECODE(int64, int64_t, cursor_int64)
DEFINE_DECODE(error, enum kafka_error, cursor_int16)
DEFINE_DECODE(count, uint32_t, varint_read_uint32)

static inline double decode_float64(struct decoder *decoder, const char *field)
{
    const union {
        int64_t bits;
        double number;
    } value = {.bits = decode_int64(decoder, field)};
    return value.number;
}

struct uuid decode_uuid(struct decoder *decoder, const char *field);
struct bytes decode_string(struct decoder *decoder, bool nullable, const char *field);
struct bytes decode_bytes(struct decoder *decoder, bool nullable, const char *field);

static inline struct records decode_records(struct decoder *decoder, const char *field)
{
    return (struct records){.bytes = decode_bytes(decoder, true, field)};
}

/* Reads an array's count, and returns room for its items. */
void *decode_array(struct decoder *decoder, size_t item_size, bool nullable, const char *field,
                   size_t *count, bool *is_null);

#define DECODE_ARRAY(decoder, array, nullable, field)                                              \
    ((array).items = decode_array(decoder, sizeof *(array).items, nullable, field, &(array).count, \
                                  &(array).is_null))

/* The tagged fields that end a struct. */
struct tag_reader {
    const char *field;
    uint32_t left;
    uint32_t tag;
    struct bytes after; /* What follows the current field's value. */
};

static inline struct tag_reader decode_tags(struct decoder *decoder, const char *field)
{
    return (struct tag_reader){
        .field = field,
        .left = decoder->is_flexible ? decode_count(decoder, field) : 0,
    };
}

/* Confines the decoder to the next tag's value, read or not. After the last, frees it again. */
bool decode_next_tag(struct decoder *decoder, struct tag_reader *tags);

static inline void decode_skip_tags(struct decoder *decoder, const char *field)
{
    struct tag_reader tags = decode_tags(decoder, field);
    bool has_more = tags.left > 0;
    while (has_more) {
        has_more = decode_next_tag(decoder, &tags);
    }
}
