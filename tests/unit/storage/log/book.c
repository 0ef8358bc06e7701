#include "tests/unit/storage/log/book.h"

#include "protocol/deflater.h"

enum {
    VALUE_SIZE = 100
};

static void fill_value(uint8_t *value, const struct book_entry *entry)
{
    memset(value, 'v', VALUE_SIZE);
    memcpy(value, &entry->value, sizeof entry->value);
}

static struct bytes key_of(const struct book_entry *entry)
{
    return entry->key == NO_KEY ? BYTES_NULL : bytes_at(&entry->key, sizeof entry->key);
}

void book_append(struct book *book, struct rig *rig, struct log *log,
                 const struct book_entry *entries, size_t count)
{
    ck_assert_int_eq(log_end_offset(log), (int64_t)book->count);
    struct batch_builder builder = {0};
    for (size_t i = 0; i < count; i++) {
        struct book_entry entry = entries[i];
        entry.value = sim_random_below(rig->sim, UINT64_MAX);
        entry.leader_epoch = book->leader_epoch;
        if (entry.timestamp_ms == 0) {
            entry.timestamp_ms = loop_wall_ms(sim_node_loop(rig->node));
        }
        uint8_t value[VALUE_SIZE];
        fill_value(value, &entry);
        batch_builder_add(&builder, entry.timestamp_ms, key_of(&entry),
                          entry.is_tombstone ? BYTES_NULL : bytes_at(value, sizeof value));
        ARRAY_PUSH(*book, entry);
    }
    const struct batch plain =
        batch_builder_finish(&builder, book->producer != NULL ? *book->producer : NO_PRODUCER);
    struct deflater *deflater = deflater_open();
    struct buffer packed = {0};
    struct batch batch =
        deflater_pack(deflater, (struct compression){.codec = book->codec}, plain.bytes,
                      bytes_range(plain.bytes, BATCH_HEADER_SIZE, plain.bytes.size), &packed);
    batch.header.base_offset += log_end_offset(log);
    batch.header.end_offset += log_end_offset(log);
    batch.header.leader_epoch = book->leader_epoch;
    log_append(log, &batch);
    buffer_deinit(&packed);
    deflater_close(&deflater);
    batch_builder_deinit(&builder);
}

struct audit {
    const struct book *book;
    struct inflater *inflater;
    struct census census;
    int64_t reached;
    int64_t last_seen[BOOK_KEYS]; /* The offset and 1. */
};

static void check_record(struct audit *audit, const struct record *record)
{
    const struct book_entry *entry = &audit->book->items[record->offset];
    uint8_t value[VALUE_SIZE];
    fill_value(value, entry);
    if (!bytes_equal(record->key, key_of(entry)) || record->timestamp_ms != entry->timestamp_ms ||
        (entry->is_tombstone ? !bytes_is_null(record->value)
                             : !bytes_equal(record->value, bytes_at(value, sizeof value)))) {
        ck_abort_msg("the record at offset %ld has changed", record->offset);
    }
    if (entry->key != NO_KEY) {
        audit->last_seen[entry->key] = record->offset + 1;
    }
    audit->census.records++;
    audit->census.tombstones += entry->is_tombstone;
}

static void check_batch(struct audit *audit, const struct batch *batch, bool is_first)
{
    /* Between two reads, an empty batch may have grown backwards. */
    const struct batch_header *header = &batch->header;
    const struct book *book = audit->book;
    const bool overlaps = is_first && header->record_count == 0;
    struct record_reader reader;
    if ((overlaps ? header->base_offset > audit->reached : header->base_offset != audit->reached) ||
        header->end_offset > (int64_t)book->count || !batch_crc_holds(batch) ||
        header->leader_epoch != book->items[header->base_offset].leader_epoch ||
        header->leader_epoch != book->items[header->end_offset - 1].leader_epoch ||
        record_reader_init(&reader, batch, audit->inflater) != KAFKA_NONE) {
        ck_abort_msg("the batch after offset %ld is wrong", audit->reached);
    }
    int64_t max_timestamp_ms = NO_TIMESTAMP;
    for (struct record record; record_reader_next(&reader, &record);) {
        check_record(audit, &record);
        max_timestamp_ms = MAX(max_timestamp_ms, record.timestamp_ms);
    }
    if (reader.cursor.failed || reader.cursor.rest.size > 0 ||
        header->max_timestamp_ms != max_timestamp_ms) {
        ck_abort_msg("the batch at offset %ld disagrees with its records", header->base_offset);
    }
    audit->reached = header->end_offset;
    audit->census.empty_batches += header->record_count == 0;
    audit->census.codecs |= 1U << header->codec;
}

static void check_keys(const struct audit *audit, int64_t first)
{
    bool is_judged[BOOK_KEYS] = {0};
    for (int64_t offset = audit->reached - 1; offset >= first; offset--) {
        const struct book_entry *entry = &audit->book->items[offset];
        if (entry->key == NO_KEY || is_judged[entry->key]) {
            continue;
        }
        is_judged[entry->key] = true;
        const int64_t seen = audit->last_seen[entry->key] - 1;
        if (seen != offset && !(entry->is_tombstone && seen < 0)) {
            ck_abort_msg("key %d ends at offset %ld, not %ld", entry->key, seen, offset);
        }
    }
}

bool book_check(const struct book *book, struct rig *rig, struct log *log, struct census *census)
{
    const int64_t first = log_first_offset(log);
    const int64_t end = log_end_offset(log);
    struct audit audit = {.book = book, .inflater = inflater_open(MIB), .reached = first};
    struct log_pin pin = {0};
    while (audit.reached < end && sim_is_running(rig->node)) {
        log_pin(log, &pin, audit.reached);
        struct log_read_result result = rig_read(
            rig, log, (struct log_range){audit.reached, end, 8 * KIB, .at_least_one = true});
        if (result.error == KAFKA_OFFSET_OUT_OF_RANGE && audit.reached < log_first_offset(log)) {
            audit = (struct audit){book, audit.inflater, .reached = log_first_offset(log)};
        } else if (sim_is_running(rig->node)) {
            ck_assert(result.error == KAFKA_NONE && result.next > audit.reached);
        }
        bool is_first = true;
        EACH (slice, result.records) {
            struct batch batch;
            for (struct bytes rest = slice->bytes; batch_take(&rest, &batch) == BATCH_OK;) {
                check_batch(&audit, &batch, is_first);
                is_first = false;
            }
        }
        chain_deinit(&result.records);
    }
    list_remove(&pin.node);
    inflater_close(&audit.inflater);
    if (audit.reached == end) {
        check_keys(&audit, log_first_offset(log));
    }
    *census = audit.census;
    return audit.reached == end;
}
