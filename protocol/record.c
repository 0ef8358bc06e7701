#include "protocol/record.h"

#include "protocol/batch_layout.h"
#include "protocol/varint.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum kafka_error record_reader_init(struct record_reader *reader, const struct batch *batch,
                                    struct inflater *inflater)
{
    *reader = (struct record_reader){.header = batch->header, .cursor = cursor_over(BYTES(""))};
    struct bytes records = bytes_range(batch->bytes, BATCH_HEADER_SIZE, batch->bytes.size);
    if (batch->header.codec != CODEC_NONE) {
        const enum kafka_error error =
            inflater_run(inflater, batch->header.codec, records, &records);
        if (error != KAFKA_NONE) {
            return error;
        }
    }
    reader->cursor = cursor_over(records);
    reader->left = batch->header.record_count;
    reader->next_offset = batch->header.base_offset;
    return KAFKA_NONE;
}

static ALWAYS_INLINE struct bytes take_nullable(struct cursor *cursor)
{
    const int32_t size = varint_read_int32(cursor);
    return size < 0 ? BYTES_NULL : cursor_take(cursor, (size_t)size);
}

static ALWAYS_INLINE struct bytes take_headers(struct cursor *cursor)
{
    const int32_t count = varint_read_int32(cursor);
    if (count < 0) {
        cursor_fail(cursor);
    }
    const struct bytes headers = cursor->rest; /* They end the record. */
    for (int32_t i = 0; i < count && !cursor->failed; i++) {
        if (bytes_is_null(take_nullable(cursor))) {
            cursor_fail(cursor);
        }
        take_nullable(cursor);
    }
    return headers;
}

/* Sums of what a client gave wrap around, as they do in Kafka. */
static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* Inlined so that validation, which runs on every produced record, keeps it all in registers. */
static ALWAYS_INLINE bool take_record(struct cursor *records, const struct batch_header *header,
                                      struct record *record)
{
    struct cursor fields = cursor_over(take_nullable(records));
    cursor_int8(&fields); /* Attributes, of which none is defined. */
    record->timestamp_ms = wrapping_sum(header->base_timestamp_ms, varint_read_int64(&fields));
    record->offset = wrapping_sum(header->base_offset, varint_read_int32(&fields));
    record->key = take_nullable(&fields);
    record->value = take_nullable(&fields);
    record->headers = take_headers(&fields);
    if (fields.failed || fields.rest.size > 0) {
        cursor_fail(records);
    }
    return !records->failed;
}

bool record_reader_next(struct record_reader *reader, struct record *record)
{
    if (reader->left == 0 || !take_record(&reader->cursor, &reader->header, record)) {
        return false;
    }
    if (record->offset < reader->next_offset || record->offset >= reader->header.end_offset) {
        cursor_fail(&reader->cursor);
        return false;
    }
    reader->next_offset = record->offset + 1;
    reader->left--;
    if (reader->header.has_log_append_time) {
        record->timestamp_ms = reader->header.max_timestamp_ms;
    }
    return true;
}

bool record_take_header(struct record *record, struct record_header *header)
{
    struct cursor cursor = cursor_over(record->headers);
    header->key = take_nullable(&cursor);
    header->value = take_nullable(&cursor);
    record->headers = cursor.rest;
    return !cursor.failed;
}

static struct batch_verdict invalid(const char *reason)
{
    return (struct batch_verdict){.error = KAFKA_INVALID_RECORD, .reason = reason};
}

static struct batch_verdict take_only_batch(struct bytes produced, struct batch *batch)
{
    switch (batch_take(&produced, batch)) {
    case BATCH_SHORT:
        return invalid("the records hold no whole batch");
    case BATCH_OLD_FORMAT:
        return invalid("message formats 0 and 1 are not supported");
    case BATCH_MALFORMED:
        return invalid("the batch has an impossible length, format, codec or offset range");
    case BATCH_OK:
        break;
    }
    if (produced.size > 0) {
        return invalid("a partition takes exactly one batch in a request");
    }
    if (!batch_crc_holds(batch)) {
        return (struct batch_verdict){.error = KAFKA_CORRUPT_MESSAGE,
                                      .reason = "the batch fails its checksum"};
    }
    return (struct batch_verdict){0};
}

static struct batch_verdict check_header(const struct batch_header *header)
{
    if (header->base_offset != 0) {
        return invalid("the batch's base offset must be 0");
    }
    if (header->end_offset != header->record_count) {
        return invalid("the batch's offset range disagrees with its record count");
    }
    if (header->is_control) {
        return invalid("clients may not write control batches");
    }
    if (header->is_transactional && header->producer_id < 0) {
        return invalid("a transactional batch needs a producer id");
    }
    if (header->producer_id >= 0 && (header->base_sequence < 0 || header->producer_epoch < 0)) {
        return invalid("a batch with a producer id needs an epoch and a sequence number");
    }
    if (header->has_log_append_time) {
        return (struct batch_verdict){.error = KAFKA_INVALID_TIMESTAMP,
                                      .reason =
                                          "producers may not set the timestamp type LogAppendTime"};
    }
    return (struct batch_verdict){0};
}

static struct batch_verdict check_records(const struct batch *batch, struct inflater *inflater,
                                          int64_t *max_timestamp_ms)
{
    struct record_reader reader;
    const enum kafka_error error = record_reader_init(&reader, batch, inflater);
    if (error != KAFKA_NONE) {
        return error == KAFKA_MESSAGE_TOO_LARGE
                   ? (struct batch_verdict){.error = error,
                                            .reason =
                                                "the batch is over the limit once decompressed"}
                   : invalid("the batch cannot be decompressed");
    }
    struct cursor records = reader.cursor;
    int64_t earliest_ms = INT64_MAX;
    int64_t latest_ms = NO_TIMESTAMP;
    bool has_keyless_record = false;
    for (int32_t offset = 0; offset < batch->header.record_count; offset++) {
        struct record record;
        if (!take_record(&records, &batch->header, &record)) {
            return invalid("a record is malformed or missing");
        }
        if (record.offset != offset) {
            return invalid("the records' offsets are not consecutive");
        }
        has_keyless_record |= bytes_is_null(record.key);
        if (record.timestamp_ms != NO_TIMESTAMP) {
            earliest_ms = MIN(earliest_ms, record.timestamp_ms);
            latest_ms = MAX(latest_ms, record.timestamp_ms);
        }
    }
    if (records.rest.size > 0) {
        return invalid("the batch holds more than its record count says");
    }
    *max_timestamp_ms = latest_ms;
    return (struct batch_verdict){.min_timestamp_ms = earliest_ms,
                                  .has_keyless_record = has_keyless_record,
                                  .records = reader.cursor.rest};
}

struct batch_verdict batch_validate(struct bytes produced, struct inflater *inflater,
                                    struct arena *arena, struct batch *batch)
{
    struct batch_verdict verdict = take_only_batch(produced, batch);
    if (verdict.error == KAFKA_NONE) {
        verdict = check_header(&batch->header);
    }
    if (verdict.error != KAFKA_NONE) {
        return verdict;
    }
    int64_t max_timestamp_ms = -1;
    verdict = check_records(batch, inflater, &max_timestamp_ms);

    /* Sarama before 1.45.1 sends -1, which would break lookups by time and retention. */
    if (verdict.error == KAFKA_NONE && max_timestamp_ms != batch->header.max_timestamp_ms) {
        uint8_t *copy = memcpy(arena_alloc(arena, produced.size, 1), produced.data, produced.size);
        store_int64(copy + BATCH_AT_MAX_TIMESTAMP, max_timestamp_ms);
        *batch = batch_seal(copy, produced.size);
    }
    return verdict;
}

size_t records_largest(struct bytes records)
{
    size_t largest = 0;
    for (struct cursor cursor = cursor_over(records); cursor.rest.size > 0;) {
        const struct bytes record = take_nullable(&cursor);
        largest = MAX(largest, record.size);
    }
    return largest;
}
