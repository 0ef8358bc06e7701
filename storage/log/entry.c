#include "storage/log/entry.h"

#include "common/crc32c.h"
#include "storage/log/plausibility.h"

enum {
    FRAME_MAGIC = 0x424c5354, /* "BLST" */

    FRAME_AT_MAGIC = 0,
    FRAME_AT_CRC = 4, /* Of all that follows it. */
    FRAME_AT_VERSION = 8,
    FRAME_AT_SIZE = 12,
    FRAME_AT_GENERATION = 16,
    FRAME_AT_NONCE = 24,

    ENTRY_AT_KIND = 0,
    ENTRY_AT_TOPIC_ID = 1,
    ENTRY_AT_INDEX = 17,
    ENTRY_AT_OFFSET = 21,
    ENTRY_AT_POSITION = 29,
    ENTRY_AT_SYNCED_END = 33,
    ENTRY_AT_BODY_SIZE = 41,
};

void entry_encode_header(const struct entry *entry, uint8_t *out)
{
    out[ENTRY_AT_KIND] = (uint8_t)entry->kind;
    memcpy(out + ENTRY_AT_TOPIC_ID, entry->id.topic_id.data, sizeof(struct uuid));
    store_int32(out + ENTRY_AT_INDEX, entry->id.index);
    store_int64(out + ENTRY_AT_OFFSET, entry->offset);
    store_int32(out + ENTRY_AT_POSITION, (int32_t)entry->position);
    store_int64(out + ENTRY_AT_SYNCED_END, entry->synced_end);
    store_int32(out + ENTRY_AT_BODY_SIZE, (int32_t)entry->body.size);
}

void entry_put(struct buffer *out, const struct entry *entry)
{
    entry_encode_header(entry, buffer_extend(out, ENTRY_HEADER_SIZE));
    buffer_put(out, entry->body);
}

bool entry_take(struct cursor *in, struct entry *entry)
{
    const uint8_t *at = cursor_take(in, ENTRY_HEADER_SIZE).data;
    if (at == NULL) {
        return false;
    }
    *entry = (struct entry){
        .kind = (enum entry_kind)at[ENTRY_AT_KIND],
        .id.index = load_int32(at + ENTRY_AT_INDEX),
        .offset = load_int64(at + ENTRY_AT_OFFSET),
        .position = (uint32_t)load_int32(at + ENTRY_AT_POSITION),
        .synced_end = load_int64(at + ENTRY_AT_SYNCED_END),
        .body = cursor_take(in, (uint32_t)load_int32(at + ENTRY_AT_BODY_SIZE)),
    };
    memcpy(entry->id.topic_id.data, at + ENTRY_AT_TOPIC_ID, sizeof(struct uuid));
    return !in->failed;
}

struct log_key log_key_of(struct log_id id)
{
    struct log_key key;
    memcpy(key.data, id.topic_id.data, sizeof id.topic_id);
    store_int32(key.data + sizeof id.topic_id, id.index);
    return key;
}

static int32_t frame_checksum(const uint8_t *data, size_t size)
{
    return (int32_t)crc32c(bytes_at(data + FRAME_AT_VERSION, size - FRAME_AT_VERSION));
}

void stored_frame_seal(uint8_t *data, size_t size, int64_t generation, int64_t nonce)
{
    store_int32(data + FRAME_AT_MAGIC, FRAME_MAGIC);
    store_int32(data + FRAME_AT_VERSION, STORED_FRAME_VERSION);
    store_int32(data + FRAME_AT_SIZE, (int32_t)size);
    store_int64(data + FRAME_AT_GENERATION, generation);
    store_int64(data + FRAME_AT_NONCE, nonce);
    store_int32(data + FRAME_AT_CRC, frame_checksum(data, size));
}

bool stored_frame_parse(struct bytes bytes, struct stored_frame *frame)
{
    const uint8_t *at = bytes.data;
    if (bytes.size < STORED_FRAME_HEADER_SIZE || load_int32(at + FRAME_AT_MAGIC) != FRAME_MAGIC) {
        return false;
    }
    const int32_t size = load_int32(at + FRAME_AT_SIZE);
    if (size < (int32_t)STORED_FRAME_HEADER_SIZE || (size_t)size > bytes.size ||
        load_int32(at + FRAME_AT_CRC) != frame_checksum(at, (size_t)size)) {
        return false;
    }
    *frame = (struct stored_frame){
        .version = load_int32(at + FRAME_AT_VERSION),
        .generation = load_int64(at + FRAME_AT_GENERATION),
        .nonce = load_int64(at + FRAME_AT_NONCE),
        .entries = bytes_range(bytes, STORED_FRAME_HEADER_SIZE, (size_t)size),
    };
    return number_is_plausible(frame->generation);
}
