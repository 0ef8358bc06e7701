#include "common/assert.h"
#include "protocol/batch_layout.h"
#include "protocol/record.h"
#include "protocol/varint.h"

static uint64_t encoded_length(struct bytes bytes)
{
    return varint_zigzag(bytes_is_null(bytes) ? -1 : (int64_t)bytes.size);
}

static void put_sized(struct buffer *out, struct bytes bytes)
{
    varint_put(out, encoded_length(bytes));
    buffer_put(out, bytes);
}

void record_put_header(struct buffer *headers, struct record_header header)
{
    put_sized(headers, header.key);
    put_sized(headers, header.value);
}

void batch_builder_add(struct batch_builder *builder, int64_t timestamp_ms, struct bytes key,
                       struct bytes value)
{
    struct buffer *out = &builder->buffer;
    if (builder->record_count == 0) {
        memset(buffer_extend(out, BATCH_HEADER_SIZE), 0, BATCH_HEADER_SIZE);
        builder->base_timestamp_ms = timestamp_ms;
        builder->max_timestamp_ms = timestamp_ms;
    }
    builder->max_timestamp_ms = MAX(builder->max_timestamp_ms, timestamp_ms);

    const uint64_t timestamp_delta = varint_zigzag(timestamp_ms - builder->base_timestamp_ms);
    const uint64_t offset_delta = varint_zigzag(builder->record_count++);
    const uint64_t header_count = varint_zigzag(builder->header_count);
    const size_t attributes = 1;
    const size_t size = attributes + varint_size(header_count) + builder->headers.size +
                        varint_size(timestamp_delta) + varint_size(offset_delta) +
                        varint_size(encoded_length(key)) + key.size +
                        varint_size(encoded_length(value)) + value.size;

    varint_put(out, varint_zigzag((int64_t)size));
    buffer_put_int8(out, 0);
    varint_put(out, timestamp_delta);
    varint_put(out, offset_delta);
    put_sized(out, key);
    put_sized(out, value);
    varint_put(out, header_count);
    buffer_put(out, builder->headers);
}

struct batch batch_builder_finish(struct batch_builder *builder, struct producer_stamp producer)
{
    ASSERT(builder->record_count > 0 && builder->buffer.size <= INT32_MAX);
    uint8_t *at = builder->buffer.data;
    batch_stamp(&(struct batch_header){.size = builder->buffer.size, .leader_epoch = -1}, at);
    at[BATCH_AT_FORMAT] = BATCH_FORMAT;
    store_int16(at + BATCH_AT_ATTRIBUTES, builder->is_transactional ? BATCH_TRANSACTIONAL : 0);
    store_int32(at + BATCH_AT_LAST_OFFSET_DELTA, builder->record_count - 1);
    store_int64(at + BATCH_AT_BASE_TIMESTAMP, builder->base_timestamp_ms);
    store_int64(at + BATCH_AT_MAX_TIMESTAMP, builder->max_timestamp_ms);
    store_int64(at + BATCH_AT_PRODUCER_ID, producer.id);
    store_int16(at + BATCH_AT_PRODUCER_EPOCH, producer.epoch);
    store_int32(at + BATCH_AT_BASE_SEQUENCE, producer.base_sequence);
    store_int32(at + BATCH_AT_RECORD_COUNT, builder->record_count);
    return batch_seal(at, builder->buffer.size);
}

void batch_builder_deinit(struct batch_builder *builder)
{
    buffer_deinit(&builder->buffer);
    *builder = (struct batch_builder){0};
}
