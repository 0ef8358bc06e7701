#include "protocol/decoder.h"

struct decoder decoder_over(struct bytes bytes, struct arena *arena,
                            enum decode_expansion expansion)
{
    return (struct decoder){
        .cursor = cursor_over(bytes),
        .arena = arena,
        .allowance = DECODE_BASE_ALLOWANCE + (size_t)expansion * bytes.size,
        .items_left = SIZE_MAX,
    };
}

bool decoder_run(struct decoder *decoder, const struct message_type *type, void *message,
                 struct error *err)
{
    type->decode(decoder, message);
    if (decoder_failed(decoder)) {
        return error_set(err, "%s %s, in version %d", decoder->failed_field, decoder->failure,
                         decoder->version);
    }
    return true;
}

void decoder_fail(struct decoder *decoder, const char *field, const char *failure)
{
    cursor_fail(&decoder->cursor);
    if (decoder->failure == NULL) {
        decoder->failed_field = field;
        decoder->failure = failure;
    }
}

struct uuid decode_uuid(struct decoder *decoder, const char *field)
{
    struct uuid id = {{0}};
    const struct bytes bytes = cursor_take(&decoder->cursor, sizeof id.data);
    if (!bytes_is_null(bytes)) {
        memcpy(id.data, bytes.data, sizeof id.data);
    }
    decoder_check(decoder, field);
    return id;
}

/* Returns -1 for null, and otherwise no more than the bytes that are left. */
static inline int64_t decode_length(struct decoder *decoder, size_t fixed_size, bool nullable,
                                    const char *field)
{
    int64_t length = 0;
    if (decoder->is_flexible) {
        length = (int64_t)decode_count(decoder, field) - 1;
    } else if (fixed_size == sizeof(int16_t)) {
        length = decode_int16(decoder, field);
    } else {
        length = decode_int32(decoder, field);
    }

    if (length < 0 && !nullable) {
        decoder_fail(decoder, field, "may not be null");
        return 0;
    }
    if (length > (int64_t)decoder->cursor.rest.size) {
        decoder_fail(decoder, field, "is longer than the rest of the message");
        return 0;
    }
    return MAX(length, -1);
}

struct bytes decode_string(struct decoder *decoder, bool nullable, const char *field)
{
    const int64_t length = decode_length(decoder, sizeof(int16_t), nullable, field);
    if (length > INT16_MAX) {
        decoder_fail(decoder, field, "is longer than 32767 bytes");
    }
    return length < 0 ? BYTES_NULL : cursor_take(&decoder->cursor, (size_t)length);
}

struct bytes decode_bytes(struct decoder *decoder, bool nullable, const char *field)
{
    const int64_t length = decode_length(decoder, sizeof(int32_t), nullable, field);
    return length < 0 ? BYTES_NULL : cursor_take(&decoder->cursor, (size_t)length);
}

void *decode_array(struct decoder *decoder, size_t item_size, bool nullable, const char *field,
                   size_t *count, bool *is_null)
{
    const int64_t length = decode_length(decoder, sizeof(int32_t), nullable, field);
    *is_null = length < 0;
    *count = 0;
    if (length <= 0) {
        return NULL;
    }
    const size_t size = (size_t)length * item_size;
    if (size > decoder->allowance) {
        decoder_fail(decoder, field, "has more items than a message of this size may have");
        return NULL;
    }
    if ((size_t)length > decoder->items_left) {
        decoder_fail(decoder, field, "takes the request past the limit on the items of its lists");
        return NULL;
    }
    decoder->items_left -= (size_t)length;
    decoder->allowance -= size;
    *count = (size_t)length;
    return arena_alloc(decoder->arena, *count, item_size);
}

bool decode_next_tag(struct decoder *decoder, struct tag_reader *tags)
{
    if (decoder_failed(decoder)) {
        return false;
    }
    if (!bytes_is_null(tags->after)) {
        decoder->cursor.rest = tags->after;
    }
    if (tags->left == 0) {
        return false;
    }
    tags->left--;
    tags->tag = decode_count(decoder, tags->field);
    const struct bytes value = cursor_take(&decoder->cursor, decode_count(decoder, tags->field));
    decoder_check(decoder, tags->field);
    if (decoder_failed(decoder)) {
        return false;
    }
    tags->after = decoder->cursor.rest;
    decoder->cursor.rest = value;
    return true;
}
