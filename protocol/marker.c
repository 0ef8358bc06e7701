#include "protocol/marker.h"

#include "common/assert.h"
#include "protocol/batch_layout.h"
#include "protocol/record.h"

enum control_type {
    CONTROL_ABORT,
    CONTROL_COMMIT,
};

/* The key and the value each begin with a version. Later versions may only add fields. */
enum {
    VERSION_SIZE = 2,
    KEY_SIZE = VERSION_SIZE + 2,
    VALUE_SIZE = VERSION_SIZE + 4,
};

struct batch marker_make(const struct marker *marker, uint8_t *out)
{
    uint8_t key[KEY_SIZE] = {0};
    uint8_t value[VALUE_SIZE] = {0};
    store_int16(key + VERSION_SIZE, marker->is_commit ? CONTROL_COMMIT : CONTROL_ABORT);
    store_int32(value + VERSION_SIZE, marker->coordinator_epoch);

    struct batch_builder builder = {0};
    batch_builder_add(&builder, marker->timestamp_ms, bytes_at(key, sizeof key),
                      bytes_at(value, sizeof value));
    const struct producer_stamp producer = {marker->producer_id, marker->producer_epoch, -1};
    const struct bytes built = batch_builder_finish(&builder, producer).bytes;
    ASSERT(built.size == MARKER_SIZE);
    memcpy(out, built.data, MARKER_SIZE);
    batch_builder_deinit(&builder);

    store_int16(out + BATCH_AT_ATTRIBUTES, BATCH_TRANSACTIONAL | BATCH_CONTROL);
    return batch_seal(out, MARKER_SIZE);
}

static bool is_versioned(struct bytes field, size_t size)
{
    return field.size >= size && load_int16(field.data) >= 0;
}

bool marker_read(const struct batch *batch, struct marker *marker)
{
    const struct batch_header *header = &batch->header;
    struct record_reader reader;
    struct record record;
    if (!header->is_control || header->producer_id < 0 || header->codec != CODEC_NONE ||
        record_reader_init(&reader, batch, NULL) != KAFKA_NONE ||
        !record_reader_next(&reader, &record) || !is_versioned(record.key, KEY_SIZE) ||
        !is_versioned(record.value, VALUE_SIZE)) {
        return false;
    }
    const int16_t type = load_int16(record.key.data + VERSION_SIZE);
    *marker = (struct marker){
        .producer_id = header->producer_id,
        .producer_epoch = header->producer_epoch,
        .coordinator_epoch = load_int32(record.value.data + VERSION_SIZE),
        .timestamp_ms = record.timestamp_ms,
        .is_commit = type == CONTROL_COMMIT,
    };
    return type == CONTROL_ABORT || type == CONTROL_COMMIT;
}
