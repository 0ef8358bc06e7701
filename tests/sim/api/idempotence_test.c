#include "common/map.h"
#include "protocol/messages/init_producer_id.h"
#include "tests/sim/api/asks.h"

static const struct init_producer_id_request fresh = {.producer_id = -1, .producer_epoch = -1};

static const struct init_producer_id_response *init(struct drill_node *broker, int16_t version,
                                                    struct init_producer_id_request request)
{
    return drill_request(broker, &init_producer_id_api, version, &request);
}

/* Every batch here has two records. */
static const struct produce_response_partition *send_batch(struct ask ask, int64_t id,
                                                           int16_t epoch, int32_t sequence)
{
    return ask_produce(ask,
                       drill_batch(ask.drill, (struct producer_stamp){id, epoch, sequence}, 2));
}

static void assert_new(struct map *seen, const struct init_producer_id_response *response)
{
    ck_assert_error(response->error_code, NONE);
    ck_assert_int_eq(response->producer_epoch, 0);
    ck_assert_int_ge(response->producer_id, 0);
    ck_assert_ptr_null(map_put(seen, bytes_at(&response->producer_id, sizeof(int64_t)), seen));
}

START_TEST(no_id_is_given_twice_by_any_broker_version_or_run)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct map seen = {0};
    for (int16_t version = 0; version <= init_producer_id_api.max_version; version++) {
        for (int32_t id = 1; id <= 3; id++) {
            assert_new(&seen, init(drill_broker(drill, id), version, fresh));
        }
        drill_power_cut(drill_controller(drill, 1));
        drill_restart(drill_controller(drill, 1));
        drill_kill(drill_broker(drill, 1));
        drill_restart(drill_broker(drill, 1));
    }
    map_deinit(&seen);
    drill_close(&drill);
}
END_TEST

START_TEST(ids_in_reserve_outlast_the_controller_and_then_producers_are_told_to_retry)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    sim_run_for(drill_sim(drill), 200);
    drill_kill(drill_controller(drill, 1));
    struct drill_connection *connection = drill_connect(drill_broker(drill, 1));
    struct map seen = {0};
    const struct init_producer_id_response *response = NULL;
    for (;;) {
        response = drill_receive(drill_send(connection, &init_producer_id_api, 4, &fresh));
        if (response->error_code != KAFKA_NONE) {
            break;
        }
        assert_new(&seen, response);
    }
    ck_assert_error(response->error_code, COORDINATOR_LOAD_IN_PROGRESS);
    ck_assert_uint_ge(seen.count, 1000);

    drill_restart(drill_controller(drill, 1));
    assert_new(&seen, init(drill_broker(drill, 1), 4, fresh));
    map_deinit(&seen);
    drill_close(&drill);
}
END_TEST

static void assert_remembers_last_five_of_six(struct ask ask)
{
    for (int32_t sequence = 2; sequence < 12; sequence += 2) {
        const struct produce_response_partition *answer = send_batch(ask, 7, 0, sequence);
        ck_assert_error(answer->error_code, NONE);
        ck_assert_int_eq(answer->base_offset, sequence);
    }
    ck_assert_error(send_batch(ask, 7, 0, 0)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_eq(ask_end_offset(ask), 12);
}

START_TEST(the_last_five_batches_may_be_repeated_also_at_a_new_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    for (int32_t sequence = 0; sequence < 12; sequence += 2) {
        ck_assert_int_eq(send_batch(orders, 7, 0, sequence)->base_offset, sequence);
    }
    assert_remembers_last_five_of_six(orders);

    drill_kill(orders.broker);
    await_leader(ask_broker(orders, 2), 2);
    assert_remembers_last_five_of_six(ask_broker(orders, 2));
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_repeat_is_not_acknowledged_before_its_original_has_committed)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2");
    const struct produce_request *request =
        produce_of(orders, drill_batch(drill, (struct producer_stamp){7, 0, 0}, 2));
    drill_pause(drill_broker(drill, 2));
    struct drill_call *calls[2];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = drill_send(drill_connect(orders.broker), &produce_api, 11, request);
        sim_run_for(drill_sim(drill), 100);
        ck_assert(!drill_call_is_over(calls[i]));
    }
    drill_resume(drill_broker(drill, 2));
    ck_assert_int_eq(produce_answer(drill_receive(calls[1]))->base_offset, 0);
    ck_assert_int_eq(ask_end_offset(orders), 2);
    drill_abandon(&drill);
}
END_TEST

START_TEST(gaps_overlaps_and_old_epochs_are_refused)
{
    static const struct {
        int64_t id;
        int16_t epoch;
        int32_t sequence;
        enum kafka_error error;
    } steps[] = {
        {7, 0, 0, KAFKA_NONE},
        {7, 0, 3, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER},
        {7, 0, 1, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER},
        {7, 1, 2, KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER},
        {7, 1, 0, KAFKA_NONE},
        {7, 0, 2, KAFKA_INVALID_PRODUCER_EPOCH},
        {8, 3, INT32_MAX - 1, KAFKA_NONE}, /* A producer that is not known may start anywhere. */
        {8, 3, 0, KAFKA_NONE},
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const enum kafka_error error =
            send_batch(orders, steps[i].id, steps[i].epoch, steps[i].sequence)->error_code;
        ck_assert_msg(error == steps[i].error, "step %zu gave %s", i, kafka_error_name(error));
    }
    ck_assert_int_eq(ask_end_offset(orders), 8);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_producer_whose_state_has_expired_carries_on)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 1, .settings = "producer.id.expiration.ms=1000"});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    ck_assert_error(send_batch(orders, 7, 0, 0)->error_code, NONE);
    sim_run_for(drill_sim(drill), 3000);

    /* Producers expire when a log that has changed is checkpointed. */
    append_records(orders, 1);
    drill_stop(orders.broker);
    drill_restart(orders.broker);
    await_leader(orders, 1);
    ck_assert_error(send_batch(orders, 7, 0, 40)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_batch_cannot_overtake_its_refused_predecessor)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask at_first = ask_new_topic(drill, "orders", "on=1,2,3");
    const struct ask at_second = ask_broker(at_first, 2);
    append_records(at_first, 1);
    ck_assert_error(send_batch(at_second, 7, 0, 0)->error_code, NOT_LEADER_OR_FOLLOWER);
    drill_stop(at_first.broker);
    await_leader(at_second, 2);

    ck_assert_error(send_batch(at_second, 7, 0, 2)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_eq(send_batch(at_second, 7, 0, 0)->base_offset, 1);
    ck_assert_int_eq(send_batch(at_second, 7, 0, 2)->base_offset, 3);
    drill_abandon(&drill);
}
END_TEST

START_TEST(nor_one_that_was_refused_before_its_topic_existed)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask early = {drill, drill_broker(drill, 1), .topic = BYTES("orders")};
    ck_assert_error(send_batch(early, 7, 0, 0)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    ck_assert_error(send_batch(orders, 7, 0, 2)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_error(send_batch(orders, 7, 0, 0)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(nor_one_that_named_a_topic_id_before_the_broker_knew_it)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 2, .settings = "broker.session.timeout.ms=30000"});
    struct drill_node *laggard = drill_broker(drill, 2);
    drill_isolate_from_controllers(laggard);
    struct create_topics_request_topic topic = topic_named("orders");
    topic.assignments = (struct create_topics_request_assignment_array)ITEMS(
        struct create_topics_request_assignment, {0, ITEMS(int32_t, 2)});
    const struct ask orders = {drill, laggard, topic.name,
                               ask_create(drill_broker(drill, 1), topic)->topic_id, 0};
    const struct records first = drill_batch(drill, (struct producer_stamp){7, 0, 0}, 2);
    ck_assert_error(
        produce_answer(drill_request(laggard, &produce_api, 13, produce_of(orders, first)))
            ->error_code,
        UNKNOWN_TOPIC_ID);

    drill_heal(drill);
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_error(send_batch(orders, 7, 0, 2)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_error(send_batch(orders, 7, 0, 0)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(nor_one_that_went_to_an_earlier_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask at_second = ask_broker(ask_new_topic(drill, "orders", "on=1,2,3"), 2);
    drill_kill(drill_broker(drill, 1));
    await_leader(at_second, 2);
    ck_assert_error(send_batch(at_second, 7, 0, 2)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_error(send_batch(at_second, 7, 0, 0)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_refusal_does_not_outlive_its_topic)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    struct drill_topic *topic = drill_topic(drill, "orders", "on=1,2,3");
    const struct ask at_second = {drill, drill_broker(drill, 2), .topic = BYTES("orders")};
    ck_assert_error(send_batch(at_second, 7, 0, 0)->error_code, NOT_LEADER_OR_FOLLOWER);
    drill_delete_topic(topic);
    drill_topic(drill, "orders", "on=2,3,1");
    ck_assert_error(send_batch(at_second, 7, 0, 50)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

/* librdkafka goes on counting, and would take a refusal as fatal. */
START_TEST(a_producer_carries_on_in_a_topic_that_is_made_again)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = {drill, drill_broker(drill, 1), .topic = BYTES("orders")};
    ck_assert_error(send_batch(orders, 7, 0, 0)->error_code, UNKNOWN_TOPIC_OR_PARTITION);
    for (int32_t sequence = 0; sequence < 6; sequence += 2) {
        struct drill_topic *topic = drill_topic(drill, "orders", "");
        ck_assert_int_eq(send_batch(orders, 7, 0, sequence)->base_offset, 0);
        drill_delete_topic(topic);
    }
    drill_close(&drill);
}
END_TEST

SUITE(idempotence, no_id_is_given_twice_by_any_broker_version_or_run,
      ids_in_reserve_outlast_the_controller_and_then_producers_are_told_to_retry,
      the_last_five_batches_may_be_repeated_also_at_a_new_leader,
      a_repeat_is_not_acknowledged_before_its_original_has_committed,
      gaps_overlaps_and_old_epochs_are_refused, a_producer_whose_state_has_expired_carries_on,
      a_batch_cannot_overtake_its_refused_predecessor,
      nor_one_that_was_refused_before_its_topic_existed,
      nor_one_that_named_a_topic_id_before_the_broker_knew_it,
      nor_one_that_went_to_an_earlier_leader, a_refusal_does_not_outlive_its_topic,
      a_producer_carries_on_in_a_topic_that_is_made_again)
