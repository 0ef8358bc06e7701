#include "tests/sim/checks/key_ledger.h"

enum {
    PADDING_MAX = 4096
};

void key_ledger_deinit(struct key_ledger *keys)
{
    ARRAY_DEINIT(keys->by_offset);
    ARRAY_DEINIT(keys->by_key);
}

static void fill_value(uint8_t *value, uint32_t serial, size_t padding)
{
    store_int32(value, (int32_t)serial);
    memset(value + sizeof serial, (int)(serial % UINT8_MAX), padding);
}

void keyed_write_build(struct batch_builder *builder, struct keyed_write write, size_t padding,
                       int64_t timestamp_ms)
{
    ASSERT(padding <= PADDING_MAX);
    uint8_t key[sizeof write.key];
    uint8_t value[sizeof write.serial + PADDING_MAX];
    store_int32(key, (int32_t)write.key);
    fill_value(value, write.serial, padding);
    batch_builder_add(builder, timestamp_ms, bytes_at(key, sizeof key),
                      write.serial > 0 ? bytes_at(value, sizeof write.serial + padding)
                                       : BYTES_NULL);
}

static struct keyed_write write_of(const struct key_ledger *keys, const struct record *record)
{
    struct cursor key = cursor_over(record->key);
    struct cursor value = cursor_over(record->value);
    const struct keyed_write write = {(uint32_t)cursor_int32(&key), (uint32_t)cursor_int32(&value)};
    uint8_t expected[sizeof write.serial + PADDING_MAX];
    fill_value(expected, write.serial, MIN(value.rest.size, PADDING_MAX));
    if (write.key == 0 || (!bytes_is_null(record->value) &&
                           !bytes_equal(record->value, bytes_at(expected, record->value.size)))) {
        sim_fail(keys->ledger->sim, "%s: nobody wrote the record at offset %ld",
                 keys->ledger->name.data, record->offset);
    }
    return write;
}

static struct key_fate *fate_of(struct key_ledger *keys, uint32_t key)
{
    while (keys->by_key.count <= key) {
        ARRAY_PUSH(keys->by_key, (struct key_fate){0});
    }
    return &keys->by_key.items[key];
}

static void learn(struct key_ledger *keys, struct keyed_write write, int64_t offset)
{
    while ((int64_t)keys->by_offset.count <= offset) {
        ARRAY_PUSH(keys->by_offset, (struct keyed_write){0});
    }
    struct keyed_write *known = &keys->by_offset.items[offset];
    if (known->key != 0 && (known->key != write.key || known->serial != write.serial)) {
        ledger_object(keys->ledger, 0, "offset %ld held %u=%u, and now holds %u=%u", offset,
                      known->key, known->serial, write.key, write.serial);
    }
    *known = write;
    struct key_fate *fate = fate_of(keys, write.key);
    fate->end_offset = MAX(fate->end_offset, offset + 1);
}

void key_ledger_acknowledge(struct key_ledger *keys, struct keyed_write write, int64_t offset)
{
    learn(keys, write, offset);
    keys->acknowledged_end = MAX(keys->acknowledged_end, offset + 1);
}

void key_ledger_doubt(struct key_ledger *keys, struct keyed_write write)
{
    fate_of(keys, write.key)->is_in_doubt = true;
}

static void check_gap(struct key_ledger *keys, int64_t from, int64_t to)
{
    for (int64_t offset = from; offset < MIN(to, (int64_t)keys->by_offset.count); offset++) {
        const struct keyed_write write = keys->by_offset.items[offset];
        const struct key_fate *fate = fate_of(keys, write.key);
        const bool may_be_gone = write.key == 0 || fate->end_offset > offset + 1 ||
                                 fate->is_in_doubt || (write.serial == 0 && keys->may_purge);
        if (!keys->may_compact || !may_be_gone) {
            ledger_object(keys->ledger, 0, "%u=%u is gone from offset %ld", write.key, write.serial,
                          offset);
        }
    }
}

/* `seen_ends`, if there is one, gets the offset after each key's last record. */
static struct keyed_reading walk(struct key_ledger *keys, int64_t offset, struct bytes batches,
                                 int64_t *seen_ends)
{
    struct inflater *inflater = inflater_open(MIB);
    struct keyed_reading reading = {.next_offset = offset};
    while (batches.size > 0) {
        struct batch batch;
        struct record_reader reader;
        if (batch_take(&batches, &batch) != BATCH_OK || !batch_crc_holds(&batch) ||
            batch.header.end_offset <= reading.next_offset ||
            record_reader_init(&reader, &batch, inflater) != KAFKA_NONE) {
            sim_fail(keys->ledger->sim, "%s: the batch for offset %ld is damaged or out of place",
                     keys->ledger->name.data, reading.next_offset);
        }
        for (struct record record; record_reader_next(&reader, &record);) {
            const struct keyed_write write = write_of(keys, &record);
            learn(keys, write, record.offset);
            check_gap(keys, reading.next_offset, record.offset);
            reading.surplus +=
                record.offset >= offset &&
                (write.serial == 0 || fate_of(keys, write.key)->end_offset > record.offset + 1);
            reading.next_offset = MAX(reading.next_offset, record.offset + 1);
            if (seen_ends != NULL) {
                seen_ends[write.key] = record.offset + 1;
            }
        }
        check_gap(keys, reading.next_offset, batch.header.end_offset);
        reading.next_offset = batch.header.end_offset;
    }
    inflater_close(&inflater);
    return reading;
}

struct keyed_reading key_ledger_read(struct key_ledger *keys, int64_t offset, struct bytes batches)
{
    return walk(keys, offset, batches, NULL);
}

void key_ledger_audit(struct key_ledger *keys, const struct replica *replica)
{
    if (replica->end_offset < keys->acknowledged_end) {
        ledger_object(keys->ledger, 0, "%s ends at offset %ld, and %ld were acknowledged",
                      replica->holder, replica->end_offset, keys->acknowledged_end);
    }
    /* Every key that was ever sent has been acknowledged or doubted. */
    const size_t key_count = keys->by_key.count;
    int64_t *seen_ends = memory_zeroed(key_count + 1, sizeof *seen_ends);
    walk(keys, replica->start_offset, buffer_bytes(&replica->batches), seen_ends);
    for (uint32_t key = 1; key < key_count; key++) {
        const int64_t end = fate_of(keys, key)->end_offset;
        if (seen_ends[key] > 0 && seen_ends[key] < end && end <= replica->end_offset) {
            ledger_object(keys->ledger, 0, "on %s, key %u is back at offset %ld, in spite of %ld",
                          replica->holder, key, seen_ends[key] - 1, end - 1);
        }
    }
    memory_free(seen_ends);
}
