#include "protocol/encoder.h"

/* Below this, a copy costs less than a reference count and two more pieces in a gathered write. */
#define MIN_SPLICED_SIZE ((size_t)512)

void encoder_finish(struct encoder *encoder, struct chain *out)
{
    const uint8_t *data = encoder->buffer.data;
    struct blob *blob = blob_adopt(encoder->buffer.data, encoder->buffer.size);
    ARRAY_RESERVE(*out, out->count + 2 * encoder->splices.count + 1);
    size_t position = 0;
    EACH (splice, encoder->splices) {
        chain_add(out, (struct slice){blob, {data + position, splice->position - position}});
        chain_add(out, splice->slice);
        position = splice->position;
    }
    chain_add(out, (struct slice){blob, {data + position, blob->size - position}});
    blob_release(&blob);
    ARRAY_DEINIT(encoder->splices);
    encoder->buffer = (struct buffer){0};
}

void encode_string(struct encoder *encoder, struct bytes string, bool nullable)
{
    const bool is_null = nullable && bytes_is_null(string);
    string.size = MIN(string.size, INT16_MAX);
    if (encoder->is_flexible) {
        encode_array(encoder, string.size, is_null);
    } else {
        encode_int16(encoder, (int16_t)(is_null ? -1 : (int)string.size));
    }
    buffer_put(&encoder->buffer, string);
}

void encode_bytes(struct encoder *encoder, struct bytes bytes, bool nullable)
{
    encode_array(encoder, bytes.size, nullable && bytes_is_null(bytes));
    buffer_put(&encoder->buffer, bytes);
}

void encode_records(struct encoder *encoder, struct records records)
{
    encode_array(encoder, records_size(records), false);
    if (records.shared == NULL) {
        buffer_put(&encoder->buffer, records.bytes);
        return;
    }
    EACH (slice, *records.shared) {
        if (slice->bytes.size < MIN_SPLICED_SIZE || encoder->copy_depth > 0) {
            buffer_put(&encoder->buffer, slice->bytes);
        } else {
            ARRAY_PUSH(encoder->splices, (struct splice){encoder->buffer.size, *slice});
            encoder->spliced_size += slice->bytes.size;
        }
    }
}

size_t encode_begin_tag(struct encoder *encoder, uint32_t tag)
{
    encode_count(encoder, tag);
    encoder->copy_depth++;
    return encoder->buffer.size;
}

void encode_end_tag(struct encoder *encoder, size_t start)
{
    /* The size goes in front of the value, and its own width is known only now. */
    const size_t size = encoder->buffer.size - start;
    const size_t width = varint_size(size);
    buffer_extend(&encoder->buffer, width);
    uint8_t *value = encoder->buffer.data + start;
    memmove(value + width, value, size);
    varint_store(value, size);
    encoder->copy_depth--;
}
