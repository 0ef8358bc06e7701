#include "tests/sim/api/asks.h"

static struct fetch_request_partition *first_asked(struct fetch_request *request)
{
    return &request->topics.items[0].partitions.items[0];
}

START_TEST(every_version_returns_whole_batches_from_the_one_that_holds_the_offset)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (int i = 0; i < 3; i++) {
        append_records(orders, 3);
    }
    for (int16_t version = fetch_api.min_version; version <= fetch_api.max_version; version++) {
        struct fetch_request *request = fetch_from(orders, 4);
        request->isolation_level = (int8_t)(version % 2);
        const struct fetch_response_partition *answer =
            fetch_answer(drill_request(orders.broker, &fetch_api, version, request));
        ck_assert_error(answer->error_code, NONE);
        ck_assert_int_eq(load_int64(answer->records.bytes.data), 3);
        ck_assert_int_eq(fetched_end(answer), ask_end_offset(orders));
        ck_assert_int_eq(answer->high_watermark, 9);
        ck_assert_int_eq(answer->last_stable_offset, 9);
        ck_assert_int_eq(answer->preferred_read_replica, -1);
        ck_assert(answer->aborted_transactions.is_null == (request->isolation_level == 0));
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(an_error_is_answered_without_waiting_and_with_empty_records)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 3);
    const struct {
        struct fetch_request *request;
        int16_t version;
        enum kafka_error error;
    } cases[] = {
        {fetch_from(orders, -1), 12, KAFKA_OFFSET_OUT_OF_RANGE},
        {fetch_from(orders, 4), 12, KAFKA_OFFSET_OUT_OF_RANGE},
        {fetch_from(ask_partition(orders, 1), 0), 13, KAFKA_UNKNOWN_TOPIC_OR_PARTITION},
        {fetch_from(ask_topic(orders, "absent"), 0), 12, KAFKA_UNKNOWN_TOPIC_OR_PARTITION},
        {fetch_from(ask_topic(orders, "absent"), 0), 13, KAFKA_UNKNOWN_TOPIC_ID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cases[i].request->max_wait_ms = INT32_MAX;
        const struct fetch_response_partition *answer = fetch_answer(
            drill_request(orders.broker, &fetch_api, cases[i].version, cases[i].request));
        ck_assert_int_eq(answer->error_code, cases[i].error);
        ck_assert(!bytes_is_null(answer->records.bytes) && answer->records.bytes.size == 0);
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_fetch_waits_for_its_minimum_but_no_longer_than_it_allows)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct fetch_request *request = fetch_from(orders, 0);
    request->min_bytes = (int32_t)drill_batch(drill, NO_PRODUCER, 1).bytes.size * 3 / 2;
    request->max_wait_ms = INT32_MAX;
    struct drill_call *patient = drill_send(drill_connect(orders.broker), &fetch_api, 16, request);
    request->max_wait_ms = 500;
    struct drill_call *brief = drill_send(drill_connect(orders.broker), &fetch_api, 16, request);

    append_records(orders, 1);
    sim_run_for(drill_sim(drill), 400);
    ck_assert(!drill_call_is_over(brief));
    sim_run_for(drill_sim(drill), 150);
    ck_assert(drill_call_is_over(brief) && !drill_call_is_over(patient));
    ck_assert_int_eq(fetched_end(fetch_answer(drill_receive(brief))), 1);

    append_records(orders, 1);
    ck_assert_int_eq(fetched_end(fetch_answer(drill_receive(patient))), 2);
    drill_abandon(&drill);
}
END_TEST

static void assert_limits_hold(struct ask orders, int32_t batch_size)
{
    const struct {
        int32_t max_bytes;
        int32_t partition_max_bytes;
        int64_t ends[2];
    } cases[] = {
        {0, INT32_MAX, {1, -1}},
        {INT32_MAX, 1, {1, -1}},
        {INT32_MAX, 2 * batch_size + 9, {2, 2}},
        {4 * batch_size + 9, INT32_MAX, {3, 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fetch_request *request = fetch_from(orders, 0);
        fetch_add(request, ask_partition(orders, 1), 0);
        request->max_bytes = cases[i].max_bytes;
        EACH (topic, request->topics) {
            topic->partitions.items[0].partition_max_bytes = cases[i].partition_max_bytes;
        }
        const struct fetch_response_partition *answers = fetch_answer(send_fetch(orders, request));
        ck_assert_int_eq(fetched_end(&answers[0]), cases[i].ends[0]);
        ck_assert_int_eq(fetched_end(&answers[1]), cases[i].ends[1]);
    }
}

START_TEST(only_the_first_batch_of_an_answer_may_pass_the_limits)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    const struct records records = drill_batch(drill, NO_PRODUCER, 1);
    for (int32_t i = 0; i < 6; i++) {
        ck_assert_error(ask_produce(ask_partition(orders, i % 2), records)->error_code, NONE);
    }
    assert_limits_hold(orders, (int32_t)records.bytes.size);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_fetch_that_never_waits_still_gets_records_from_the_disk)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    append_records(orders, 3);
    append_records(orders, 3);
    drill_stop(orders.broker);
    drill_restart(orders.broker);
    await_leader(orders, 1);

    struct fetch_request *request = fetch_from(orders, 0);
    ck_assert_int_eq(fetched_end(fetch_answer(send_fetch(orders, request))), 6);
    first_asked(request)->partition_max_bytes = 1;
    ck_assert_int_eq(fetched_end(fetch_answer(send_fetch(orders, request))), 3);
    drill_abandon(&drill);
}
END_TEST

/* Which partition's read ends first is left to chance, so only the totals are fixed. */
START_TEST(the_limits_hold_for_records_from_the_disk_too)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=100");
    const struct records records = drill_batch(drill, NO_PRODUCER, 1);
    struct fetch_request *request = message_new(fetch_api.request, drill_arena(drill));
    for (int32_t i = 0; i < 100; i++) {
        ck_assert_error(ask_produce(ask_partition(orders, i), records)->error_code, NONE);
        fetch_add(request, ask_partition(orders, i), 0);
    }
    drill_stop(orders.broker);
    drill_restart(orders.broker);
    await_leader(orders, 1);

    const size_t budgets[] = {0, 5 * records.bytes.size, 50 * MIB};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        request->max_bytes = (int32_t)budgets[i];
        size_t total = 0;
        const struct fetch_response *response = send_fetch(orders, request);
        EACH (answer, response->topics.items[0].partitions) {
            total += answer->records.bytes.size;
        }
        ck_assert_uint_ge(total, records.bytes.size);
        ck_assert_uint_le(total, MAX(budgets[i], records.bytes.size));
    }
    drill_abandon(&drill);
}
END_TEST

START_TEST(records_past_the_watermark_are_hidden_but_not_out_of_range)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    append_records(orders, 2);
    drill_pause(drill_broker(drill, 2));
    struct produce_request *hasty = produce_of(orders, drill_batch(drill, NO_PRODUCER, 2));
    hasty->acks = ACKS_LEADER;
    ck_assert_error(
        produce_answer(drill_request(orders.broker, &produce_api, 11, hasty))->error_code, NONE);

    ck_assert_int_eq(fetched_end(fetch_answer(send_fetch(orders, fetch_from(orders, 0)))), 2);
    const struct fetch_response_partition *ahead =
        fetch_answer(send_fetch(orders, fetch_from(orders, 3)));
    ck_assert_error(ahead->error_code, NONE);
    ck_assert_int_eq(fetched_end(ahead), -1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_waiting_fetch_is_sent_on_to_the_new_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    struct fetch_request *request = fetch_from(orders, 0);
    request->max_wait_ms = INT32_MAX;
    struct drill_call *call = drill_send(drill_connect(orders.broker), &fetch_api, 16, request);
    sim_run_for(drill_sim(drill), 10);

    /* A follower could tell it first that it was replaced, but not by whom. */
    for (int32_t id = 2; id <= 3; id++) {
        sim_cut(drill_machine(orders.broker), drill_machine(drill_broker(drill, id)));
    }
    drill_stop(orders.broker);

    const struct fetch_response *response = drill_receive(call);
    ck_assert_error(fetch_answer(response)->error_code, NOT_LEADER_OR_FOLLOWER);
    ck_assert_int_eq(fetch_answer(response)->current_leader.leader_id, 2);
    ck_assert_int_eq(response->node_endpoints.items[0].node_id, 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_waiting_fetch_ends_with_its_topic)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct drill_topic *topic = drill_topic(drill, "orders", "");
    const struct ask orders = {drill, drill_leader(topic), .topic_id = drill_topic_id(topic)};
    struct fetch_request *request = fetch_from(orders, 0);
    request->max_wait_ms = INT32_MAX;
    struct drill_call *call = drill_send(drill_connect(orders.broker), &fetch_api, 16, request);
    sim_run_for(drill_sim(drill), 10);
    drill_delete_topic(topic);
    ck_assert_error(fetch_answer(drill_receive(call))->error_code, UNKNOWN_TOPIC_ID);
    drill_close(&drill);
}
END_TEST

START_TEST(the_consumers_epochs_are_checked_against_the_leaders)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask old = ask_new_topic(drill, "orders", "on=1,2,3");
    const struct ask orders = ask_broker(old, 2);
    const int32_t old_epoch = ask_metadata(old)->partitions.items[0].leader_epoch;
    append_records(old, 3);
    drill_stop(old.broker);
    await_leader(orders, 2);
    append_records(orders, 3);
    const int32_t epoch = ask_metadata(orders)->partitions.items[0].leader_epoch;

    struct fetch_request *request = fetch_from(orders, 5);
    first_asked(request)->current_leader_epoch = epoch + 1;
    ck_assert_error(fetch_answer(send_fetch(orders, request))->error_code, UNKNOWN_LEADER_EPOCH);
    first_asked(request)->current_leader_epoch = old_epoch;
    const struct fetch_response_partition *answer = fetch_answer(send_fetch(orders, request));
    ck_assert_error(answer->error_code, FENCED_LEADER_EPOCH);
    ck_assert_int_eq(answer->current_leader.leader_epoch, epoch);

    first_asked(request)->current_leader_epoch = epoch;
    first_asked(request)->last_fetched_epoch = old_epoch;
    answer = fetch_answer(send_fetch(orders, request));
    ck_assert_int_eq(answer->diverging_epoch.epoch, old_epoch);
    ck_assert_int_eq(answer->diverging_epoch.end_offset, 3);
    ck_assert_int_eq(fetched_end(answer), -1);
    first_asked(request)->last_fetched_epoch = epoch + 1;
    ck_assert_error(fetch_answer(send_fetch(orders, request))->error_code, OFFSET_OUT_OF_RANGE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_name_too_long_for_any_topic_is_refused_before_it_is_copied)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct ask ask = ask_new_topic(drill, "orders", "");
    ask.topic = arena_format(drill_arena(drill), "%0250d", 0);
    const struct fetch_response *response =
        drill_request(ask.broker, &fetch_api, 12, fetch_from(ask, 0));
    ck_assert_error(response->error_code, INVALID_REQUEST);
    drill_close(&drill);
}
END_TEST

START_TEST(a_client_cannot_pose_as_a_replica)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct fetch_request *request = fetch_from(orders, 0);
    request->replica_id = 2;
    request->replica_state.replica_id = 2;
    for (int16_t version = 14; version <= 15; version++) {
        const struct fetch_response *response =
            drill_request(orders.broker, &fetch_api, version, request);
        ck_assert_error(response->error_code, CLUSTER_AUTHORIZATION_FAILED);
    }
    drill_close(&drill);
}
END_TEST

SUITE(fetch, every_version_returns_whole_batches_from_the_one_that_holds_the_offset,
      an_error_is_answered_without_waiting_and_with_empty_records,
      a_fetch_waits_for_its_minimum_but_no_longer_than_it_allows,
      only_the_first_batch_of_an_answer_may_pass_the_limits,
      a_fetch_that_never_waits_still_gets_records_from_the_disk,
      the_limits_hold_for_records_from_the_disk_too,
      records_past_the_watermark_are_hidden_but_not_out_of_range,
      a_waiting_fetch_is_sent_on_to_the_new_leader, a_waiting_fetch_ends_with_its_topic,
      the_consumers_epochs_are_checked_against_the_leaders, a_client_cannot_pose_as_a_replica,
      a_name_too_long_for_any_topic_is_refused_before_it_is_copied)
