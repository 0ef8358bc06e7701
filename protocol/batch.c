#include "protocol/batch.h"

#include "common/assert.h"
#include "common/crc32c.h"
#include "common/endian.h"
#include "protocol/batch_layout.h"

enum batch_status batch_parse_header(struct bytes bytes, struct batch_header *header)
{
    /* A message of an old format can be shorter than our header, so look at the format first. */
    const uint8_t *at = bytes.data;
    if (bytes.size > BATCH_AT_FORMAT && at[BATCH_AT_FORMAT] != BATCH_FORMAT) {
        return at[BATCH_AT_FORMAT] < BATCH_FORMAT ? BATCH_OLD_FORMAT : BATCH_MALFORMED;
    }
    if (bytes.size < BATCH_HEADER_SIZE) {
        return BATCH_SHORT;
    }
    const int64_t size = (int64_t)load_int32(at + BATCH_AT_LENGTH) + BATCH_AT_LEADER_EPOCH;
    const int64_t base_offset = load_int64(at + BATCH_AT_BASE_OFFSET);
    const int64_t span = (int64_t)load_int32(at + BATCH_AT_LAST_OFFSET_DELTA) + 1;
    const int32_t record_count = load_int32(at + BATCH_AT_RECORD_COUNT);
    const unsigned attributes = (uint16_t)load_int16(at + BATCH_AT_ATTRIBUTES);
    if (size < (int64_t)BATCH_HEADER_SIZE || size > INT32_MAX || span < 1 || base_offset < 0 ||
        base_offset > INT64_MAX - span || record_count < 0 ||
        (attributes & BATCH_CODEC_MASK) > CODEC_ZSTD) {
        return BATCH_MALFORMED;
    }

    const int64_t producer_id = load_int64(at + BATCH_AT_PRODUCER_ID);
    *header = (struct batch_header){
        .size = (size_t)size,
        .base_offset = base_offset,
        .end_offset = base_offset + span,
        .leader_epoch = load_int32(at + BATCH_AT_LEADER_EPOCH),
        .crc = (uint32_t)load_int32(at + BATCH_AT_CRC),
        .codec = (enum codec)(attributes & BATCH_CODEC_MASK),
        .has_log_append_time = (attributes & BATCH_LOG_APPEND_TIME) != 0,
        .is_transactional = (attributes & BATCH_TRANSACTIONAL) != 0,
        .is_control = (attributes & BATCH_CONTROL) != 0,
        .base_timestamp_ms = load_int64(at + BATCH_AT_BASE_TIMESTAMP),
        .max_timestamp_ms = load_int64(at + BATCH_AT_MAX_TIMESTAMP),
        .producer_id = MAX(producer_id, -1),
        .producer_epoch = load_int16(at + BATCH_AT_PRODUCER_EPOCH),
        .base_sequence = load_int32(at + BATCH_AT_BASE_SEQUENCE),
        .record_count = record_count,
    };
    return BATCH_OK;
}

enum batch_status batch_take(struct bytes *rest, struct batch *batch)
{
    const enum batch_status status = batch_parse_header(*rest, &batch->header);
    if (status != BATCH_OK) {
        return status;
    }
    const size_t size = batch->header.size;
    if (size > rest->size) {
        return BATCH_SHORT;
    }
    batch->bytes = bytes_at(rest->data, size);
    *rest = bytes_at(rest->data + size, rest->size - size);
    return BATCH_OK;
}

void batch_thin_header(const struct batch *batch, int32_t record_count, int64_t max_timestamp_ms,
                       uint8_t *out)
{
    memcpy(out, batch->bytes.data, BATCH_HEADER_SIZE);
    store_int32(out + BATCH_AT_RECORD_COUNT, record_count);
    store_int64(out + BATCH_AT_MAX_TIMESTAMP, max_timestamp_ms);
}

struct batch batch_make_empty(const struct batch_header *like, uint8_t *out)
{
    const bool has_producer = like->producer_id >= 0;
    struct batch_header header = *like;
    header.size = BATCH_HEADER_SIZE;
    memset(out, 0, BATCH_HEADER_SIZE);
    batch_stamp(&header, out);
    out[BATCH_AT_FORMAT] = BATCH_FORMAT;
    store_int32(out + BATCH_AT_LAST_OFFSET_DELTA,
                (int32_t)(like->end_offset - like->base_offset - 1));
    store_int64(out + BATCH_AT_BASE_TIMESTAMP, -1);
    store_int64(out + BATCH_AT_MAX_TIMESTAMP, -1);
    store_int64(out + BATCH_AT_PRODUCER_ID, like->producer_id);
    store_int16(out + BATCH_AT_PRODUCER_EPOCH, (int16_t)(has_producer ? like->producer_epoch : -1));
    store_int32(out + BATCH_AT_BASE_SEQUENCE, has_producer ? like->base_sequence : -1);
    return batch_seal(out, BATCH_HEADER_SIZE);
}

struct batch batch_as_plain(const struct batch *batch, uint8_t *out)
{
    memmove(out, batch->bytes.data, batch->bytes.size);
    store_int16(out + BATCH_AT_ATTRIBUTES,
                (int16_t)(load_int16(out + BATCH_AT_ATTRIBUTES) & ~BATCH_TRANSACTIONAL));
    return batch_seal(out, batch->bytes.size);
}

static uint32_t compute_crc(struct bytes batch)
{
    return crc32c(bytes_range(batch, BATCH_AT_ATTRIBUTES, batch.size));
}

bool batch_crc_holds(const struct batch *batch)
{
    return compute_crc(batch->bytes) == batch->header.crc;
}

void batch_stamp(const struct batch_header *header, uint8_t *out)
{
    store_int64(out + BATCH_AT_BASE_OFFSET, header->base_offset);
    store_int32(out + BATCH_AT_LENGTH, (int32_t)(header->size - BATCH_AT_LEADER_EPOCH));
    store_int32(out + BATCH_AT_LEADER_EPOCH, header->leader_epoch);
}

struct batch batch_seal(uint8_t *data, size_t size)
{
    struct batch batch = {.bytes = bytes_at(data, size)};
    store_int32(data + BATCH_AT_CRC, (int32_t)compute_crc(batch.bytes));
    ASSERT(batch_parse_header(batch.bytes, &batch.header) == BATCH_OK);
    return batch;
}

struct batch batch_with_append_time(const struct batch *batch, int64_t wall_ms, uint8_t *out)
{
    memcpy(out, batch->bytes.data, batch->bytes.size);
    store_int16(out + BATCH_AT_ATTRIBUTES,
                (int16_t)(load_int16(out + BATCH_AT_ATTRIBUTES) | BATCH_LOG_APPEND_TIME));
    store_int64(out + BATCH_AT_MAX_TIMESTAMP, wall_ms);
    return batch_seal(out, batch->bytes.size);
}
