#include "protocol/batch_layout.h"
#include "tests/sim/api/asks.h"

static struct records plain(struct drill *drill, int32_t count)
{
    return drill_batch(drill, NO_PRODUCER, count);
}

static struct bytes past_stamp(struct bytes batch)
{
    return bytes_range(batch, BATCH_STAMP_SIZE, batch.size);
}

START_TEST(versions_from_3_append_and_older_ones_are_refused)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (int16_t version = 0; version <= produce_api.max_version; version++) {
        const struct produce_response_partition *answer = produce_answer(drill_request(
            orders.broker, &produce_api, version, produce_of(orders, plain(drill, 5))));
        ck_assert_int_eq(answer->error_code, version < 3 ? KAFKA_UNSUPPORTED_VERSION : KAFKA_NONE);
        ck_assert_int_eq(answer->base_offset, version < 3 ? -1 : 5 * (version - 3));
        ck_assert_int_eq(answer->log_start_offset, version < 5 ? -1 : 0);
    }
    ck_assert_int_eq(ask_end_offset(orders), 55);
    drill_abandon(&drill);
}
END_TEST

START_TEST(every_codec_is_stored_as_it_came)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct records records;
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        records = batch_at_times(drill, codec, (struct int64_array)ITEMS(int64_t, 10, 20));
        const struct batch stored = stored_batch(orders, ask_produce(orders, records)->base_offset);
        ck_assert_int_eq(stored.header.base_offset, 2 * codec);
        ck_assert_bytes_eq(past_stamp(stored.bytes), past_stamp(records.bytes));
    }
    const void *too_old =
        drill_request(orders.broker, &produce_api, 6, produce_of(orders, records));
    ck_assert_error(produce_answer(too_old)->error_code, UNSUPPORTED_COMPRESSION_TYPE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_leader_epoch_and_the_maximum_timestamp_are_the_brokers_to_set)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        struct records records =
            batch_at_times(drill, codec, (struct int64_array)ITEMS(int64_t, 10, 30, 20));
        uint8_t *data = records_unshare(drill, &records);
        store_int32(data + BATCH_AT_LEADER_EPOCH, 77);
        store_int64(data + BATCH_AT_MAX_TIMESTAMP, -1);
        batch_seal(data, records.bytes.size);

        const struct batch stored = stored_batch(orders, ask_produce(orders, records)->base_offset);
        ck_assert_int_eq(stored.header.max_timestamp_ms, 30);
        ck_assert_int_eq(stored.header.leader_epoch,
                         ask_metadata(orders)->partitions.items[0].leader_epoch);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_bad_batch_is_refused_with_a_reason_and_its_neighbour_is_appended)
{
    static const struct {
        size_t position;
        uint8_t value;
        bool is_sealed;
        enum kafka_error error;
    } faults[] = {
        {BATCH_AT_BASE_TIMESTAMP, 9, false, KAFKA_CORRUPT_MESSAGE},
        {BATCH_AT_FORMAT, 1, false, KAFKA_INVALID_RECORD},
        {BATCH_AT_LENGTH, 1, false, KAFKA_INVALID_RECORD},
        {BATCH_AT_LAST_OFFSET_DELTA + 3, 0, true, KAFKA_INVALID_RECORD},
        {BATCH_AT_ATTRIBUTES + 1, CODEC_GZIP, true, KAFKA_INVALID_RECORD},
        {BATCH_AT_ATTRIBUTES + 1, BATCH_CONTROL, true, KAFKA_INVALID_RECORD},
        {BATCH_AT_ATTRIBUTES + 1, BATCH_TRANSACTIONAL, true, KAFKA_INVALID_RECORD},
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct records records = plain(drill, 5);
        uint8_t *data = records_unshare(drill, &records);
        data[faults[i].position] = faults[i].value;
        if (faults[i].is_sealed) {
            batch_seal(data, records.bytes.size);
        }
        struct produce_request *request = produce_of(orders, records);
        *produce_request_partition_array_push(&request->topics.items[0].partitions,
                                              drill_arena(drill)) =
            (struct produce_request_partition){1, plain(drill, 1)};
        const struct produce_response_partition *answers =
            produce_answer(drill_request(orders.broker, &produce_api, 11, request));
        ck_assert_int_eq(answers[0].error_code, faults[i].error);
        ck_assert_uint_gt(answers[0].error_message.size, 0);
        ck_assert_int_eq(answers[1].base_offset, (int64_t)i);
    }
    ck_assert_error(ask_produce(orders, (struct records){0})->error_code, INVALID_RECORD);
    ck_assert_int_eq(ask_end_offset(orders), 0);
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_size_limits_are_exact)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "socket.request.max.bytes=4096"});
    const struct records records = plain(drill, 5);
    const char *names[] = {"fits", "tight"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct bytes spec =
            arena_format(drill_arena(drill), "max.message.bytes=%zu", records.bytes.size - i);
        const struct ask ask = ask_new_topic(drill, names[i], (const char *)spec.data);
        ck_assert_int_eq(ask_produce(ask, records)->error_code,
                         i == 0 ? KAFKA_NONE : KAFKA_MESSAGE_TOO_LARGE);
    }
    const struct ask orders = ask_new_topic(drill, "orders", "");
    ck_assert_ptr_null(
        drill_request(orders.broker, &produce_api, 11, produce_of(orders, plain(drill, 1000))));
    ck_assert_int_eq(ask_end_offset(orders), 0);
    drill_abandon(&drill);
}
END_TEST

static struct records zstd_batch(struct drill *drill, size_t record_count)
{
    struct int64_array times_ms = {0};
    int64_array_alloc(&times_ms, drill_arena(drill), record_count);
    return batch_at_times(drill, CODEC_ZSTD, times_ms);
}

START_TEST(a_batch_that_inflates_far_holds_up_only_its_own_connection)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 1, .settings = "decompressed.max.bytes=6000000"});
    const struct ask orders = ask_new_topic(drill, "orders", "max.message.bytes=4000000");
    struct produce_request *large = produce_of(orders, zstd_batch(drill, 300000));
    const struct records rest[] = {zstd_batch(drill, 400000), plain(drill, 1)};
    for (size_t i = 0; i < COUNT_OF(rest); i++) {
        *produce_request_partition_array_push(&large->topics.items[0].partitions,
                                              drill_arena(drill)) =
            (struct produce_request_partition){0, rest[i]};
    }
    sim_hang_lanes(drill_machine(orders.broker), "inspect");
    struct drill_connection *quitter = drill_connect(orders.broker);
    drill_send(quitter, &produce_api, 11, large);
    struct drill_connection *connection = drill_connect(orders.broker);
    struct drill_call *first = drill_send(connection, &produce_api, 11, large);
    struct drill_call *second =
        drill_send(connection, &produce_api, 11, produce_of(orders, plain(drill, 1)));
    sim_run_for(drill_sim(drill), 1000);
    ck_assert_int_eq(ask_produce(orders, plain(drill, 1))->base_offset, 0);
    ck_assert(!drill_call_is_over(first));

    drill_heal(drill);
    const struct produce_response_partition *answers = produce_answer(drill_receive(first));
    ck_assert_error(answers[0].error_code, NONE);
    ck_assert_error(answers[1].error_code, MESSAGE_TOO_LARGE);
    ck_assert_int_ge(answers[2].base_offset, answers[0].base_offset + 300000);
    ck_assert_int_gt(produce_answer(drill_receive(second))->base_offset, answers[2].base_offset);

    /* The broker's end frees an inspection that is still queued. */
    sim_hang_lanes(drill_machine(orders.broker), "inspect");
    drill_send(quitter, &produce_api, 11, large);
    sim_run_for(drill_sim(drill), 1000);
    drill_abandon(&drill);
}
END_TEST

START_TEST(what_cannot_be_written_to_gets_kafkas_errors)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct records records = plain(drill, 1);
    const struct ask unknown[] = {ask_topic(orders, "absent"), ask_partition(orders, 1),
                                  ask_partition(orders, -1)};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        ck_assert_error(ask_produce(unknown[i], records)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    }
    ck_assert_error(ask_produce(ask_topic(orders, "__consumer_offsets"), records)->error_code,
                    INVALID_TOPIC_EXCEPTION);
    struct produce_request *request = produce_of(orders, records);
    request->acks = 2;
    ck_assert_error(
        produce_answer(drill_request(orders.broker, &produce_api, 11, request))->error_code,
        INVALID_REQUIRED_ACKS);
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_that_is_named_by_id_is_answered_by_id)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct {
        struct ask ask;
        enum kafka_error error;
    } cases[] = {
        {orders, KAFKA_NONE},
        {ask_partition(orders, 1), KAFKA_UNKNOWN_TOPIC_OR_PARTITION},
        {ask_topic(orders, "absent"), KAFKA_UNKNOWN_TOPIC_ID},
        {{.drill = drill}, KAFKA_UNKNOWN_TOPIC_ID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct produce_response *response = drill_request(
            orders.broker, &produce_api, 13, produce_of(cases[i].ask, plain(drill, 1)));
        ck_assert_int_eq(produce_answer(response)->error_code, cases[i].error);
        ck_assert(uuid_equal(response->topics.items[0].topic_id, cases[i].ask.topic_id));
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_follower_or_a_stranger_points_to_the_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=3,2");
    for (int32_t id = 1; id <= 2; id++) {
        const struct produce_response *response = drill_request(
            drill_broker(drill, id), &produce_api, 10, produce_of(orders, plain(drill, 1)));
        const struct produce_response_partition *answer = produce_answer(response);
        ck_assert_error(answer->error_code, NOT_LEADER_OR_FOLLOWER);
        ck_assert_int_eq(answer->current_leader.leader_id, 3);
        ck_assert_int_eq(answer->current_leader.leader_epoch,
                         ask_metadata(orders)->partitions.items[0].leader_epoch);
        ck_assert_uint_eq(response->node_endpoints.count, 1);
        ck_assert_bytes_eq(response->node_endpoints.items[0].host,
                           bytes_of(sim_address(drill_machine(orders.broker), 0).host));
    }
    drill_close(&drill);
}
END_TEST

START_TEST(acks_0_gets_no_answer_and_a_refusal_costs_the_connection)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *connection = drill_connect(orders.broker);
    const struct produce_request *answered = produce_of(orders, plain(drill, 1));
    struct produce_request *silent = produce_of(orders, plain(drill, 3));
    silent->acks = 0;
    drill_post(connection, &produce_api, 11, silent);
    const void *response = drill_receive(drill_send(connection, &produce_api, 11, answered));
    ck_assert_int_eq(produce_answer(response)->base_offset, 3);

    silent->topics.items[0].name = BYTES("absent");
    drill_post(connection, &produce_api, 11, silent);
    ck_assert_ptr_null(drill_receive(drill_send(connection, &produce_api, 11, answered)));
    drill_abandon(&drill);
}
END_TEST

START_TEST(requests_on_one_connection_are_appended_in_order_and_wait_together)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    struct drill_connection *connection = drill_connect(orders.broker);
    drill_pause(drill_broker(drill, 2));
    struct drill_call *calls[5];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = drill_send(connection, &produce_api, 11, produce_of(orders, plain(drill, 2)));
    }
    sim_run_for(drill_sim(drill), 100);
    ck_assert(!drill_call_is_over(calls[0]));

    struct produce_request *hasty = produce_of(orders, plain(drill, 1));
    hasty->acks = ACKS_LEADER;
    ck_assert_int_eq(
        produce_answer(drill_request(orders.broker, &produce_api, 11, hasty))->base_offset, 10);
    ck_assert_int_eq(ask_end_offset(orders), 0);

    drill_resume(drill_broker(drill, 2));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_int_eq(produce_answer(drill_receive(calls[i]))->base_offset, 2 * (int64_t)i);
    }
    drill_abandon(&drill);
}
END_TEST

/* Clients take NOT_ENOUGH_REPLICAS to mean that the batch is in no log. */
START_TEST(too_few_replicas_is_said_only_of_a_batch_that_was_not_appended)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *topic = drill_topic(drill, "orders", "on=1,2 min.insync.replicas=2");
    const struct ask orders = {drill, drill_broker(drill, 1), .topic = BYTES("orders")};
    drill_pause(drill_broker(drill, 2));
    struct produce_request *request = produce_of(orders, plain(drill, 1));
    request->timeout_ms = 10000;
    ck_assert_error(
        produce_answer(drill_request(orders.broker, &produce_api, 11, request))->error_code,
        REQUEST_TIMED_OUT);
    drill_await_isr_size(topic, 1);
    ck_assert_error(ask_produce(orders, plain(drill, 7))->error_code, NOT_ENOUGH_REPLICAS);

    drill_resume(drill_broker(drill, 2));
    drill_await_isr_size(topic, 2);
    ck_assert_int_eq(ask_produce(orders, plain(drill, 1))->base_offset, 1);
    drill_abandon(&drill);
}
END_TEST

SUITE(produce, a_batch_that_inflates_far_holds_up_only_its_own_connection,
      versions_from_3_append_and_older_ones_are_refused, every_codec_is_stored_as_it_came,
      the_leader_epoch_and_the_maximum_timestamp_are_the_brokers_to_set,
      a_bad_batch_is_refused_with_a_reason_and_its_neighbour_is_appended, the_size_limits_are_exact,
      what_cannot_be_written_to_gets_kafkas_errors, a_follower_or_a_stranger_points_to_the_leader,
      a_topic_that_is_named_by_id_is_answered_by_id,
      acks_0_gets_no_answer_and_a_refusal_costs_the_connection,
      requests_on_one_connection_are_appended_in_order_and_wait_together,
      too_few_replicas_is_said_only_of_a_batch_that_was_not_appended)
