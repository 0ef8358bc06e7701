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

static void append_batch(const struct book *book, struct log *log, struct batch batch)
{
    batch.header.base_offset += log_end_offset(log);
    batch.header.end_offset += log_end_offset(log);
    batch.header.leader_epoch = book->leader_epoch;
    log_append(log, &batch);
}

void book_append(struct book *book, struct rig *rig, struct log *log,
                 const struct book_entry *entries, size_t count)
{
    ck_assert_int_eq(log_end_offset(log), (int64_t)book->count);
    struct batch_builder builder = {.is_transactional = book->is_transactional};
    const struct producer_stamp producer = book->producer != NULL ? *book->producer : NO_PRODUCER;
    for (size_t i = 0; i < count; i++) {
        struct book_entry entry = entries[i];
        entry.value = sim_random_below(rig->sim, UINT64_MAX);
        entry.leader_epoch = book->leader_epoch;
        entry.role = book->is_transactional ? BOOK_IN_TRANSACTION : BOOK_PLAIN;
        entry.producer_id = producer.id;
        if (entry.timestamp_ms == 0) {
            entry.timestamp_ms = loop_wall_ms(sim_node_loop(rig->node));
        }
        uint8_t value[VALUE_SIZE];
        fill_value(value, &entry);
        batch_builder_add(&builder, entry.timestamp_ms, key_of(&entry),
                          entry.is_tombstone ? BYTES_NULL : bytes_at(value, sizeof value));
        ARRAY_PUSH(*book, entry);
    }
    const struct batch plain = batch_builder_finish(&builder, producer);
    struct deflater *deflater = deflater_open();
    struct buffer packed = {0};
    const struct batch batch =
        deflater_pack(deflater, (struct compression){.codec = book->codec}, plain.bytes,
                      bytes_range(plain.bytes, BATCH_HEADER_SIZE, plain.bytes.size), &packed);
    append_batch(book, log, batch);
    buffer_deinit(&packed);
    deflater_close(&deflater);
    batch_builder_deinit(&builder);
}

void book_end(struct book *book, struct rig *rig, struct log *log, struct producer_stamp producer,
              enum book_role outcome)
{
    const struct marker marker = {
        .producer_id = producer.id,
        .producer_epoch = producer.epoch,
        .timestamp_ms = loop_wall_ms(sim_node_loop(rig->node)),
        .is_commit = outcome == BOOK_COMMIT,
    };
    uint8_t data[MARKER_SIZE];
    append_batch(book, log, marker_make(&marker, data));
    ARRAY_PUSH(*book, (struct book_entry){.key = NO_KEY,
                                          .timestamp_ms = marker.timestamp_ms,
                                          .leader_epoch = book->leader_epoch,
                                          .role = outcome,
                                          .producer_id = producer.id});
}

static bool is_marker(const struct book_entry *entry)
{
    return entry->role == BOOK_COMMIT || entry->role == BOOK_ABORT;
}

/* For a record of a transaction. The book's end if it has no marker yet. */
static int64_t find_marker(const struct book *book, int64_t offset)
{
    const int64_t producer_id = book->items[offset].producer_id;
    while (offset < (int64_t)book->count &&
           !(is_marker(&book->items[offset]) && book->items[offset].producer_id == producer_id)) {
        offset++;
    }
    return offset;
}

enum book_role book_outcome(const struct book *book, int64_t offset)
{
    if (book->items[offset].role != BOOK_IN_TRANSACTION) {
        return book->items[offset].role;
    }
    const int64_t marker = find_marker(book, offset);
    return marker < (int64_t)book->count ? book->items[marker].role : BOOK_IN_TRANSACTION;
}

static int64_t find_stable_offset(const struct book *book, int64_t high_watermark)
{
    int64_t offset = 0;
    while (offset < MIN(high_watermark, (int64_t)book->count) &&
           (book->items[offset].role != BOOK_IN_TRANSACTION ||
            find_marker(book, offset) < high_watermark)) {
        offset++;
    }
    return offset;
}

struct audit {
    const struct book *book;
    struct inflater *inflater;
    int64_t stable_offset;
    struct census census;
    int64_t reached;
    int64_t last_seen[BOOK_KEYS]; /* The offset and 1, of a committed record that is stable. */

    /* What a client would be told with the current read, less those whose marker it has met. */
    struct aborted_transactions aborted;
};

/* As clients do it, who are not told the markers' offsets. */
static bool is_hidden(struct audit *audit, const struct batch_header *header)
{
    for (size_t i = 0; header->is_transactional && i < audit->aborted.count; i++) {
        const struct aborted_transaction *aborted = &audit->aborted.items[i];
        if (aborted->producer_id == header->producer_id &&
            aborted->first_offset < header->end_offset) {
            if (header->is_control) {
                ARRAY_REMOVE(audit->aborted, i, i + 1);
            }
            return true;
        }
    }
    return false;
}

static void check_record(struct audit *audit, const struct record *record, bool is_shown)
{
    const struct book_entry *entry = &audit->book->items[record->offset];
    uint8_t value[VALUE_SIZE];
    fill_value(value, entry);
    if (!bytes_equal(record->key, key_of(entry)) || record->timestamp_ms != entry->timestamp_ms ||
        (entry->is_tombstone ? !bytes_is_null(record->value)
                             : !bytes_equal(record->value, bytes_at(value, sizeof value)))) {
        ck_abort_msg("the record at offset %ld has changed", record->offset);
    }
    const bool is_stable = record->offset < audit->stable_offset;
    if (is_stable && is_shown == (book_outcome(audit->book, record->offset) == BOOK_ABORT)) {
        ck_abort_msg("the record at offset %ld is wrongly %s", record->offset,
                     is_shown ? "shown" : "hidden");
    }
    if (entry->key != NO_KEY && is_stable && is_shown) {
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
    const enum book_role role = book->items[header->base_offset].role;
    if (header->end_offset > audit->stable_offset &&
        (batch_is_thinned(header) || header->is_transactional != (role != BOOK_PLAIN))) {
        ck_abort_msg("the batch at offset %ld was changed before it was stable",
                     header->base_offset);
    }
    const bool is_shown = !is_hidden(audit, header);
    int64_t max_timestamp_ms = NO_TIMESTAMP;
    for (struct record record; record_reader_next(&reader, &record);) {
        if (!header->is_control) {
            check_record(audit, &record, is_shown);
        }
        max_timestamp_ms = MAX(max_timestamp_ms, record.timestamp_ms);
    }
    if (reader.cursor.failed || reader.cursor.rest.size > 0 ||
        header->max_timestamp_ms != max_timestamp_ms) {
        ck_abort_msg("the batch at offset %ld disagrees with its records", header->base_offset);
    }
    audit->reached = header->end_offset;
    audit->census.empty_batches += header->record_count == 0;
    audit->census.markers += header->is_control;
    audit->census.transactional +=
        header->is_transactional && !header->is_control ? (size_t)header->record_count : 0;
    audit->census.codecs |= 1U << header->codec;
}

static void check_keys(const struct audit *audit, int64_t first)
{
    bool is_judged[BOOK_KEYS] = {0};
    for (int64_t offset = audit->stable_offset - 1; offset >= first; offset--) {
        const struct book_entry *entry = &audit->book->items[offset];
        if (entry->key == NO_KEY || is_judged[entry->key] ||
            book_outcome(audit->book, offset) == BOOK_ABORT) {
            continue;
        }
        is_judged[entry->key] = true;
        const int64_t seen = audit->last_seen[entry->key] - 1;
        if (seen != offset && !(entry->is_tombstone && seen < 0)) {
            ck_abort_msg("key %d ends at offset %ld, not %ld", entry->key, seen, offset);
        }
    }
}

static void check_records(struct audit *audit, const struct chain *records)
{
    bool is_first = true;
    EACH (slice, *records) {
        struct batch batch;
        for (struct bytes rest = slice->bytes; batch_take(&rest, &batch) == BATCH_OK;) {
            check_batch(audit, &batch, is_first);
            is_first = false;
        }
    }
}

static void read_on(struct audit *audit, struct rig *rig, struct log *log)
{
    const struct log_range range = {audit->reached, log_end_offset(log), 8 * KIB,
                                    .at_least_one = true};
    struct log_read_result result = rig_read(rig, log, range);
    if (audit->reached < log_first_offset(log)) {
        *audit = (struct audit){audit->book, audit->inflater, audit->stable_offset,
                                .reached = log_first_offset(log), .aborted = audit->aborted};
    } else if (sim_is_running(rig->node)) {
        ck_assert(result.error == KAFKA_NONE && result.next > audit->reached);
        const int64_t to = MIN(result.next, audit->stable_offset);
        audit->aborted.count = 0;
        if (range.from >= to ||
            rig_find_aborts(rig, log, range.from, to, &audit->aborted) == KAFKA_NONE) {
            check_records(audit, &result.records);
        }
    }
    chain_deinit(&result.records);
}

bool book_check(const struct book *book, struct rig *rig, struct log *log, struct census *census)
{
    const int64_t end = log_end_offset(log);
    const int64_t stable_offset = log_stable_offset(log);
    ck_assert_int_ge(stable_offset, find_stable_offset(book, log_high_watermark(log)));
    struct audit audit = {book, inflater_open(MIB), stable_offset,
                          .reached = log_first_offset(log)};
    struct log_pin pin = {0};
    while (audit.reached < end && sim_is_running(rig->node)) {
        log_pin(log, &pin, audit.reached);
        read_on(&audit, rig, log);
    }
    list_remove(&pin.node);
    inflater_close(&audit.inflater);
    ARRAY_DEINIT(audit.aborted);
    if (audit.reached == end) {
        check_keys(&audit, log_first_offset(log));
    }
    *census = audit.census;
    return audit.reached == end;
}
