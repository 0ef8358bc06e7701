/* A topic's compression.type, and the limits that go with it. */
#include "protocol/batch_layout.h"
#include "protocol/internal/operator.h"
#include "tests/sim/api/config_asks.h"

static struct records batch_of(struct drill *drill, enum codec codec, size_t record_count)
{
    struct int64_array times_ms = {0};
    for (size_t i = 0; i < record_count; i++) {
        *int64_array_push(&times_ms, drill_arena(drill)) = (int64_t)(i * i % 1000);
    }
    return batch_at_times(drill, codec, times_ms);
}

static struct batch produce_and_fetch(struct ask ask, struct records records)
{
    const struct produce_response_partition *answer = ask_produce(ask, records);
    ck_assert_error(answer->error_code, NONE);
    return stored_batch(ask, answer->base_offset);
}

static void assert_same_past_stamp(struct batch stored, struct records expected)
{
    ck_assert(bytes_equal(bytes_range(stored.bytes, BATCH_STAMP_SIZE, stored.bytes.size),
                          bytes_range(expected.bytes, BATCH_STAMP_SIZE, expected.bytes.size)));
}

START_TEST(small_and_large_batches_of_any_codec_get_the_one_that_the_topic_has_now)
{
    const char *const changes[] = {"compression.type=uncompressed", "compression.type=gzip",
                                   "compression.type=snappy", "compression.type=lz4",
                                   "compression.type=zstd"};
    const size_t counts[] = {3, 3000};
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (enum codec wanted = CODEC_NONE; wanted <= CODEC_ZSTD; wanted++) {
        alter_topic_settings(orders, changes[wanted]);
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            const struct records expected = batch_of(drill, wanted, counts[i]);
            for (enum codec sent = CODEC_NONE; sent <= CODEC_ZSTD; sent++) {
                assert_same_past_stamp(produce_and_fetch(orders, batch_of(drill, sent, counts[i])),
                                       expected);
            }
        }
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_level_binds_only_what_the_broker_compresses)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "compression.type=zstd"});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct records plain = batch_of(drill, CODEC_NONE, 500);
    const size_t usual_size = produce_and_fetch(orders, plain).bytes.size;
    alter_topic_settings(orders, "compression.zstd.level=-1000");
    ck_assert_uint_gt(produce_and_fetch(orders, plain).bytes.size, usual_size);
    const struct records packed = batch_of(drill, CODEC_ZSTD, 500);
    assert_same_past_stamp(produce_and_fetch(orders, packed), packed);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_large_batch_is_compressed_off_the_loop_and_keeps_its_place)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "compression.type=gzip");
    const struct produce_request *small = produce_of(orders, batch_of(drill, CODEC_NONE, 1));
    sim_hang_lanes(drill_machine(orders.broker), "inspect");
    struct drill_connection *connection = drill_connect(orders.broker);
    struct drill_call *first = drill_send(connection, &produce_api, 12,
                                          produce_of(orders, batch_of(drill, CODEC_LZ4, 3000)));
    struct drill_call *second = drill_send(connection, &produce_api, 12, small);
    sim_run_for(drill_sim(drill), 500);
    ck_assert_int_eq(ask_produce(orders, batch_of(drill, CODEC_NONE, 1))->base_offset, 0);

    drill_heal(drill);
    ck_assert_int_eq(produce_answer(drill_receive(first))->base_offset, 1);
    ck_assert_int_eq(produce_answer(drill_receive(second))->base_offset, 3001);
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_size_limits_hold_for_what_is_stored_and_for_each_record)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders =
        ask_new_topic(drill, "orders", "compression.type=uncompressed max.message.bytes=1000");
    const struct records packed = batch_of(drill, CODEC_GZIP, 100);
    ck_assert_uint_lt(packed.bytes.size, 1000);
    ck_assert_error(ask_produce(orders, packed)->error_code, MESSAGE_TOO_LARGE);

    /* Such a record has a value of 7 bytes, and 6 more. */
    alter_topic_settings(orders, "max.decompressed.message.bytes=13");
    ck_assert_error(ask_produce(orders, batch_of(drill, CODEC_GZIP, 3))->error_code, NONE);
    alter_topic_settings(orders, "max.decompressed.message.bytes=12");
    ck_assert_error(ask_produce(orders, batch_of(drill, CODEC_GZIP, 3))->error_code,
                    INVALID_RECORD);
    ck_assert_error(ask_produce(orders, batch_of(drill, CODEC_NONE, 3))->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(only_a_producers_own_zstd_needs_a_new_version)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "compression.type=zstd");
    const struct produce_request *plain = produce_of(orders, batch_of(drill, CODEC_NONE, 3));
    ck_assert_error(
        produce_answer(drill_request(orders.broker, &produce_api, 3, plain))->error_code, NONE);
    ck_assert_int_eq(fetched_end(fetch_answer(
                         drill_request(orders.broker, &fetch_api, 4, fetch_from(orders, 0)))),
                     3);

    alter_topic_settings(orders, "compression.type=gzip");
    const struct produce_request *zstd = produce_of(orders, batch_of(drill, CODEC_ZSTD, 3));
    ck_assert_error(produce_answer(drill_request(orders.broker, &produce_api, 6, zstd))->error_code,
                    UNSUPPORTED_COMPRESSION_TYPE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(snappy_without_its_framing_is_served_as_it_came)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct records records = batch_of(drill, CODEC_SNAPPY, 3);
    const size_t framing_size = XERIAL_HEADER_SIZE + sizeof(int32_t);
    uint8_t *data = records_unshare(drill, &records);
    records.bytes.size -= framing_size;
    memmove(data + BATCH_HEADER_SIZE, data + BATCH_HEADER_SIZE + framing_size,
            records.bytes.size - BATCH_HEADER_SIZE);
    batch_stamp(&(struct batch_header){.size = records.bytes.size}, data);
    batch_seal(data, records.bytes.size);
    assert_same_past_stamp(produce_and_fetch(orders, records), records);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_default_that_changes_binds_the_topics_with_no_value_of_their_own)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct ask own = ask_new_topic(drill, "own", "compression.type=producer");
    const struct records plain = batch_of(drill, CODEC_NONE, 3);
    alter_broker_settings(orders, "", "compression.type=lz4");
    ck_assert_int_eq(produce_and_fetch(orders, plain).header.codec, CODEC_LZ4);
    ck_assert_int_eq(produce_and_fetch(own, plain).header.codec, CODEC_NONE);
    ck_assert_int_eq(produce_and_fetch(ask_new_topic(drill, "new", ""), plain).header.codec,
                     CODEC_LZ4);

    alter_broker_settings(orders, "1", "compression.type=gzip");
    drill_stop(orders.broker);
    drill_restart(orders.broker);
    await_leader(orders, 1);
    ck_assert_int_eq(produce_and_fetch(orders, plain).header.codec, CODEC_GZIP);

    alter_broker_settings(orders, "1", "compression.type");
    alter_broker_settings(orders, "", "compression.type");
    ck_assert_int_eq(produce_and_fetch(orders, plain).header.codec, CODEC_NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(batches_that_grow_on_their_way_wait_for_the_disk)
{
    enum {
        BATCHES = 60,
        RECORDS = 3000,
    };
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "log.memory.bytes=1048576"});
    const struct ask orders = ask_new_topic(drill, "orders", "compression.type=uncompressed");
    const struct records packed = batch_of(drill, CODEC_ZSTD, RECORDS);
    struct produce_request request = *produce_of(orders, packed);
    for (int i = 1; i < BATCHES; i++) {
        produce_request_partition_array_push(&request.topics.items->partitions, drill_arena(drill))
            ->records = packed;
    }
    sim_hang_lanes(drill_machine(orders.broker), "log-write");
    drill_send(drill_connect(orders.broker), &produce_api, 12, &request);
    sim_run_for(drill_sim(drill), 1000);

    const struct describe_replica_response *position =
        drill_request(orders.broker, &describe_replica_api, 0,
                      &(struct describe_replica_request){orders.topic_id, 0});
    ck_assert_int_gt(position->end_offset, 0);
    ck_assert_int_lt(position->end_offset, (int64_t)BATCHES * RECORDS / 2);
    drill_abandon(&drill);
}
END_TEST

SUITE(compression, batches_that_grow_on_their_way_wait_for_the_disk,
      small_and_large_batches_of_any_codec_get_the_one_that_the_topic_has_now,
      the_level_binds_only_what_the_broker_compresses,
      a_large_batch_is_compressed_off_the_loop_and_keeps_its_place,
      the_size_limits_hold_for_what_is_stored_and_for_each_record,
      only_a_producers_own_zstd_needs_a_new_version,
      snappy_without_its_framing_is_served_as_it_came,
      a_default_that_changes_binds_the_topics_with_no_value_of_their_own)
