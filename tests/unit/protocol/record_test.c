#include "protocol/record.h"

#include "protocol/batch_layout.h"
#include "protocol/marker.h"
#include "protocol/messages/produce.h"
#include "tests/unit/harness.h"
#include "tests/unit/protocol/golden.h"

static const char *const codec_names[] = {"none", "gzip", "snappy", "lz4", "zstd"};

static struct batch_verdict validate(struct bytes produced, struct arena *arena,
                                     struct batch *batch)
{
    struct inflater *inflater = inflater_open(MIB);
    const struct batch_verdict verdict = batch_validate(produced, inflater, arena, batch);
    inflater_close(&inflater);
    return verdict;
}

static void assert_holds_the_golden_records(struct bytes produced, enum codec codec)
{
    struct arena arena = {0};
    struct batch batch;
    ck_assert_pstr_eq(validate(produced, &arena, &batch).reason, NULL);
    ck_assert_ptr_eq(batch.bytes.data, produced.data);
    ck_assert_int_eq(batch.header.codec, codec);

    struct inflater *inflater = inflater_open(MIB);
    struct record_reader reader;
    struct record record;
    ck_assert_int_eq(record_reader_init(&reader, &batch, inflater), KAFKA_NONE);
    for (int offset = 0; offset < 2; offset++) {
        ck_assert(record_reader_next(&reader, &record));
        ck_assert_int_eq(record.offset, offset);
        ck_assert_bytes_eq(record.key, offset == 0 ? BYTES("one") : BYTES("two"));
        ck_assert_uint_eq(record.value.size, 200);
        ck_assert_int_eq(record.value.data[199], 'a' + offset);
    }
    ck_assert(!record_reader_next(&reader, &record) && !reader.cursor.failed);
    inflater_close(&inflater);
}

static struct bytes produced_by(const char *client, enum codec codec, struct arena *arena)
{
    const struct bytes frame = golden_find(arena, "%s-%s-Produce", client, codec_names[codec]);
    struct request_header header;
    struct produce_request request;
    struct error err;
    ck_assert(frame_peek_request(frame, &header));
    ck_assert(frame_decode_request(&produce_api, header.version, frame, arena, &request, &err));
    return request.topics.items[0].partitions.items[0].records.bytes;
}

START_TEST(batches_of_real_clients_are_valid_in_every_codec)
{
    struct arena arena = {0};
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        assert_holds_the_golden_records(golden_find(&arena, "batch-%s", codec_names[codec]), codec);
        assert_holds_the_golden_records(produced_by("kcat", codec, &arena), codec);
    }
    assert_holds_the_golden_records(produced_by("python", CODEC_GZIP, &arena), CODEC_GZIP);
    arena_deinit(&arena);
}
END_TEST

START_TEST(the_builder_makes_the_bytes_that_kafka_makes)
{
    struct arena arena = {0};
    uint8_t value[200];
    memset(value, 'a', sizeof value);
    struct batch_builder builder = {0};
    batch_builder_add(&builder, 2000, BYTES("one"), bytes_at(value, sizeof value));
    batch_builder_add(&builder, 1000, BYTES_NULL, BYTES_NULL);
    const struct batch batch = batch_builder_finish(&builder, (struct producer_stamp){9, 2, 5});
    ck_assert_bytes_eq(batch.bytes, golden_find(&arena, "batch-idempotent"));
    batch_builder_deinit(&builder);
    arena_deinit(&arena);
}
END_TEST

START_TEST(stamping_leaves_the_checksum_valid)
{
    struct arena arena = {0};
    struct bytes rest = golden_find(&arena, "batch-none");
    struct batch batch;
    ck_assert_int_eq(batch_parse_header(rest, &batch.header), BATCH_OK);
    batch.header.base_offset = 40;
    batch.header.leader_epoch = 3;
    batch_stamp(&batch.header, (uint8_t *)rest.data);

    ck_assert_int_eq(batch_take(&rest, &batch), BATCH_OK);
    ck_assert(batch_crc_holds(&batch));
    ck_assert_int_eq(batch.header.end_offset, 42);
    ck_assert_int_eq(batch.header.leader_epoch, 3);
    ck_assert_uint_eq(rest.size, 0);
    arena_deinit(&arena);
}
END_TEST

START_TEST(a_wrong_maximum_timestamp_is_corrected_in_a_copy)
{
    struct arena arena = {0};
    const struct bytes good = golden_find(&arena, "batch-gzip");
    uint8_t *data = (uint8_t *)arena_copy(&arena, good).data;
    store_int64(data + BATCH_AT_MAX_TIMESTAMP, -1);
    struct batch batch;
    ck_assert_int_eq(validate(batch_seal(data, good.size).bytes, &arena, &batch).error, KAFKA_NONE);
    ck_assert_int_eq(batch.header.max_timestamp_ms, 2000);
    ck_assert_bytes_eq(batch.bytes, good);
    ck_assert_int_eq(load_int64(data + BATCH_AT_MAX_TIMESTAMP), -1);
    arena_deinit(&arena);
}
END_TEST

START_TEST(each_fault_gets_its_error_and_its_reason)
{
    const size_t first_offset_delta = BATCH_HEADER_SIZE + 4;
    const struct {
        size_t position;
        uint8_t value;
        enum kafka_error error;
        const char *reason;
    } faults[] = {
        {BATCH_AT_BASE_OFFSET + 7, 1, KAFKA_INVALID_RECORD, "base offset"},
        {BATCH_AT_ATTRIBUTES + 1, BATCH_CONTROL, KAFKA_INVALID_RECORD, "control"},
        {BATCH_AT_ATTRIBUTES + 1, BATCH_LOG_APPEND_TIME, KAFKA_INVALID_TIMESTAMP, "LogAppendTime"},
        {BATCH_AT_ATTRIBUTES + 1, CODEC_ZSTD, KAFKA_INVALID_RECORD, "decompressed"},
        {BATCH_AT_LAST_OFFSET_DELTA + 3, 0, KAFKA_INVALID_RECORD, "record count"},
        {BATCH_AT_BASE_SEQUENCE, 0xff, KAFKA_INVALID_RECORD, "sequence"},
        {BATCH_HEADER_SIZE, 0x80, KAFKA_INVALID_RECORD, "malformed"},
        {first_offset_delta, 2, KAFKA_INVALID_RECORD, "consecutive"},
    };
    struct arena arena = {0};
    const struct bytes good = golden_find(&arena, "batch-idempotent");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        uint8_t *data = (uint8_t *)arena_copy(&arena, good).data;
        data[faults[i].position] = faults[i].value;
        struct batch batch = batch_seal(data, good.size);
        const struct batch_verdict verdict = validate(batch.bytes, &arena, &batch);
        ck_assert_int_eq(verdict.error, faults[i].error);
        ck_assert_msg(strstr(verdict.reason, faults[i].reason) != NULL, "%s", verdict.reason);
    }
    arena_deinit(&arena);
}
END_TEST

START_TEST(anything_but_one_whole_intact_batch_is_refused)
{
    struct arena arena = {0};
    struct batch batch;
    const struct bytes good = golden_find(&arena, "batch-none");
    for (size_t size = 0; size < good.size; size++) {
        ck_assert_int_eq(validate(bytes_range(good, 0, size), &arena, &batch).error,
                         KAFKA_INVALID_RECORD);
    }
    ck_assert_int_eq(validate(BYTES_NULL, &arena, &batch).error, KAFKA_INVALID_RECORD);
    ck_assert_int_eq(batch_parse_header(golden_find(&arena, "batch-format-1"), &batch.header),
                     BATCH_OLD_FORMAT);

    struct buffer two = {0};
    buffer_put(&two, good);
    buffer_put(&two, good);
    ck_assert_int_eq(validate(buffer_bytes(&two), &arena, &batch).error, KAFKA_INVALID_RECORD);
    ck_assert_ptr_nonnull(two.data);
    two.data[100] ^= 1;
    ck_assert_int_eq(validate(bytes_at(two.data, good.size), &arena, &batch).error,
                     KAFKA_CORRUPT_MESSAGE);
    buffer_deinit(&two);
    arena_deinit(&arena);
}
END_TEST

START_TEST(records_cut_short_under_a_good_checksum_are_refused_in_every_codec)
{
    struct arena arena = {0};
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        const struct bytes good = golden_find(&arena, "batch-%s", codec_names[codec]);
        for (size_t size = BATCH_HEADER_SIZE; size < good.size; size++) {
            uint8_t *data = memcpy(arena_alloc(&arena, size, 1), good.data, size);
            batch_stamp(&(struct batch_header){.size = size}, data);
            struct batch batch = batch_seal(data, size);
            ck_assert_int_eq(validate(batch.bytes, &arena, &batch).error, KAFKA_INVALID_RECORD);
        }
    }
    arena_deinit(&arena);
}
END_TEST

START_TEST(a_transactional_batch_needs_a_producer_and_a_sequence)
{
    const struct producer_stamp producers[] = {NO_PRODUCER, {7, 0, -1}, {7, 0, 0}};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(producers); i++) {
        struct batch_builder builder = {.is_transactional = true};
        batch_builder_add(&builder, 1, BYTES("k"), BYTES("v"));
        struct batch batch = batch_builder_finish(&builder, producers[i]);
        ck_assert(batch.header.is_transactional);
        ck_assert_int_eq(validate(batch.bytes, &arena, &batch).error,
                         i < 2 ? KAFKA_INVALID_RECORD : KAFKA_NONE);
        batch = batch_as_plain(&batch, builder.buffer.data);
        ck_assert(!batch.header.is_transactional && batch_crc_holds(&batch));
        batch_builder_deinit(&builder);
    }
    arena_deinit(&arena);
}
END_TEST

/* From Kafka 4.4's MemoryRecords.withEndTransactionMarker. */
static const char kafkas_marker[] =
    "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x42\xff\xff\xff\xff\x02\x06\x2a\x4e"
    "\xd2\x00\x30\x00\x00\x00\x00\x00\x00\x01\x8b\xcf\xe5\x68\x00\x00\x00\x01\x8b\xcf"
    "\xe5\x68\x00\x00\x00\x00\x00\x00\x00\x03\xe9\x00\x07\xff\xff\xff\xff\x00\x00\x00"
    "\x01\x20\x00\x00\x00\x08\x00\x00\x00\x01\x0c\x00\x00\x00\x00\x00\x2a\x00";

START_TEST(a_marker_has_the_bytes_that_kafka_makes)
{
    uint8_t data[MARKER_SIZE];
    const struct batch batch =
        marker_make(&(struct marker){1001, 7, 42, 1700000000000, true}, data);
    ck_assert_bytes_eq(batch.bytes, bytes_at(kafkas_marker, sizeof kafkas_marker - 1));

    struct marker marker;
    ck_assert(marker_read(&batch, &marker));
    ck_assert(marker.producer_id == 1001 && marker.producer_epoch == 7 &&
              marker.coordinator_epoch == 42 && marker.timestamp_ms == 1700000000000 &&
              marker.is_commit);
}
END_TEST

START_TEST(no_other_control_batch_is_a_marker)
{
    enum {
        AT_KEY = BATCH_HEADER_SIZE + 5,
        AT_VALUE = AT_KEY + 5
    };
    const struct {
        size_t position;
        uint8_t value;
    } faults[] = {
        {BATCH_AT_ATTRIBUTES + 1, BATCH_TRANSACTIONAL},
        {BATCH_AT_ATTRIBUTES + 1, BATCH_CONTROL | CODEC_GZIP},
        {BATCH_AT_PRODUCER_ID, 0xff},
        {BATCH_AT_RECORD_COUNT + 3, 0},
        {BATCH_HEADER_SIZE, 0x7e},
        {AT_KEY - 1, 2},
        {AT_KEY, 0xff},
        {AT_KEY + 3, 2},
        {AT_VALUE, 0xff},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        uint8_t data[MARKER_SIZE];
        struct marker marker = {0};
        marker_make(&marker, data);
        data[faults[i].position] = faults[i].value;
        const struct batch batch = batch_seal(data, sizeof data);
        ck_assert_msg(!marker_read(&batch, &marker), "fault %zu", i);
    }
}
END_TEST

START_TEST(a_record_out_of_order_or_outside_its_batch_is_malformed)
{
    static const struct {
        int8_t deltas[2];
        int sound_count;
    } cases[] = {{{0, 1}, 2}, {{-1, 1}, 0}, {{0, 0}, 1}, {{1, 0}, 1}, {{0, 2}, 1}};
    enum {
        RECORD_SIZE = 7,
        AT_DELTA = 3,
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct batch_builder builder = {0};
        batch_builder_add(&builder, 0, BYTES_NULL, BYTES_NULL);
        batch_builder_add(&builder, 0, BYTES_NULL, BYTES_NULL);
        const struct batch batch = batch_builder_finish(&builder, NO_PRODUCER);
        uint8_t *data = (uint8_t *)batch.bytes.data;
        for (size_t j = 0; j < 2; j++) {
            const int8_t delta = cases[i].deltas[j];
            data[BATCH_HEADER_SIZE + j * RECORD_SIZE + AT_DELTA] =
                (uint8_t)(delta < 0 ? -2 * delta - 1 : 2 * delta);
        }
        struct record_reader reader;
        ck_assert_int_eq(record_reader_init(&reader, &batch, NULL), KAFKA_NONE);
        int count = 0;
        for (struct record record; record_reader_next(&reader, &record);) {
            count++;
        }
        ck_assert_int_eq(count, cases[i].sound_count);
        ck_assert(reader.cursor.failed == (count < 2));
        batch_builder_deinit(&builder);
    }
}
END_TEST

SUITE(record, a_record_out_of_order_or_outside_its_batch_is_malformed,
      a_transactional_batch_needs_a_producer_and_a_sequence,
      a_marker_has_the_bytes_that_kafka_makes, no_other_control_batch_is_a_marker,
      batches_of_real_clients_are_valid_in_every_codec,
      the_builder_makes_the_bytes_that_kafka_makes, stamping_leaves_the_checksum_valid,
      a_wrong_maximum_timestamp_is_corrected_in_a_copy, each_fault_gets_its_error_and_its_reason,
      anything_but_one_whole_intact_batch_is_refused,
      records_cut_short_under_a_good_checksum_are_refused_in_every_codec)
