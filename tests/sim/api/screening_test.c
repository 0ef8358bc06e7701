/*
 * Produce on network threads: a batch that was screened there meets the same fate as on the loop.
 */
#include "protocol/batch_layout.h"
#include "tests/sim/api/config_asks.h"

#define ON_THE_LOOP "num.network.threads=0"
#define ON_THREADS "network.handover.load.percent=0"

static struct records batch_of(struct drill *drill, enum codec codec, size_t record_count)
{
    struct int64_array times_ms = {0};
    int64_array_alloc(&times_ms, drill_arena(drill), record_count);
    return batch_at_times(drill, codec, times_ms);
}

static struct records spoiled(struct drill *drill, struct records records)
{
    records_unshare(drill, &records)[BATCH_AT_BASE_TIMESTAMP]++;
    return records;
}

static void add_batch(struct produce_request *request, struct ask ask, struct records records)
{
    struct arena *arena = drill_arena(ask.drill);
    if (!bytes_equal(ARRAY_LAST(request->topics).name, ask.topic)) {
        produce_request_topic_array_push(&request->topics, arena)->name = ask.topic;
    }
    *produce_request_partition_array_push(&ARRAY_LAST(request->topics).partitions, arena) =
        (struct produce_request_partition){ask.partition, records};
}

START_TEST(every_batch_of_a_mixed_request_gets_its_own_verdict)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 1, .settings = _i == 0 ? ON_THE_LOOP : ON_THREADS});
    const struct ask orders = ask_new_topic(drill, "orders", "max.message.bytes=4000000");
    const struct ask keyed = ask_new_topic(drill, "keyed", "cleanup.policy=compact");
    const struct ask packed = ask_new_topic(drill, "packed", "compression.type=lz4");
    const struct ask strict =
        ask_new_topic(drill, "strict", "max.decompressed.message.bytes=12 max.message.bytes=500");
    const struct {
        struct ask ask;
        struct records records;
        enum kafka_error error;
        int64_t base_offset;
    } cases[] = {
        {ask_topic(orders, "__consumer_offsets"), batch_of(drill, CODEC_NONE, 9),
         KAFKA_INVALID_TOPIC_EXCEPTION, -1},
        {ask_partition(orders, 7), batch_of(drill, CODEC_LZ4, 8), KAFKA_UNKNOWN_TOPIC_OR_PARTITION,
         -1},
        {orders, batch_of(drill, CODEC_GZIP, 1), KAFKA_NONE, 0},
        {orders, spoiled(drill, batch_of(drill, CODEC_SNAPPY, 7)), KAFKA_CORRUPT_MESSAGE, -1},
        {orders, batch_of(drill, CODEC_ZSTD, 300000), KAFKA_NONE, 1}, /* Too much for a glance. */
        {keyed, batch_of(drill, CODEC_ZSTD, 3), KAFKA_INVALID_RECORD, -1},
        {packed, batch_of(drill, CODEC_GZIP, 4), KAFKA_NONE, 0},
        {strict, batch_of(drill, CODEC_GZIP, 3), KAFKA_INVALID_RECORD, -1},
        {strict, batch_of(drill, CODEC_NONE, 100), KAFKA_MESSAGE_TOO_LARGE, -1},
        {strict, batch_of(drill, CODEC_NONE, 3), KAFKA_NONE, 0},
        {orders, batch_of(drill, CODEC_NONE, 2), KAFKA_NONE, 300001},
    };
    struct produce_request *request = produce_of(cases[0].ask, cases[0].records);
    for (size_t i = 1; i < COUNT_OF(cases); i++) {
        add_batch(request, cases[i].ask, cases[i].records);
    }

    const struct produce_response *response =
        drill_request(orders.broker, &produce_api, 11, request);
    size_t i = 0;
    EACH (topic, response->topics) {
        EACH (answer, topic->partitions) {
            ck_assert_int_eq(answer->error_code, cases[i].error);
            ck_assert_int_eq(answer->base_offset, cases[i++].base_offset);
            ck_assert_uint_eq(answer->record_errors.count,
                              bytes_equal(topic->name, keyed.topic) ? 3 : 0);
        }
    }
    ck_assert_uint_eq(i, COUNT_OF(cases));
    ck_assert_int_eq(ask_end_offset(orders), 300003);
    ck_assert_int_eq(stored_batch(packed, 0).header.codec, CODEC_LZ4);
    drill_abandon(&drill);
}
END_TEST

START_TEST(batches_behind_those_that_a_thread_has_time_for_are_checked_too)
{
    enum {
        BAD_COUNT = 20
    };
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 1, .settings = _i == 0 ? ON_THE_LOOP : ON_THREADS});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct records good = batch_of(drill, CODEC_LZ4, 5);
    struct produce_request *request = produce_of(orders, good);
    for (int i = 0; i < BAD_COUNT; i++) {
        add_batch(request, orders, spoiled(drill, good));
    }
    add_batch(request, orders, good);
    const struct produce_response_partition *answers =
        produce_answer(drill_request(orders.broker, &produce_api, 11, request));
    for (int i = 1; i <= BAD_COUNT; i++) {
        ck_assert_error(answers[i].error_code, CORRUPT_MESSAGE);
    }
    ck_assert_int_eq(answers[BAD_COUNT + 1].base_offset, 5);
    drill_abandon(&drill);
}
END_TEST

LOOP_SUITE(screening, 2, every_batch_of_a_mixed_request_gets_its_own_verdict,
           batches_behind_those_that_a_thread_has_time_for_are_checked_too)
