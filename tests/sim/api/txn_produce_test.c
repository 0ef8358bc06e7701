/* Produce in a transaction: what a leader takes, and what it tells each version of a client. */
#include "storage/log/log.h"
#include "tests/sim/api/committed_asks.h"

#define ONE_BROKER ((struct drill_shape){.brokers = 1})

static struct drill_call *send_on(struct drill_connection *connection,
                                  const struct txn_client *client,
                                  const struct produce_request *request)
{
    return drill_send(connection, &produce_api, txn_produce_version(client), request);
}

static const struct produce_response_partition *send_as(struct ask ask, int16_t version,
                                                        const struct produce_request *request)
{
    return produce_answer(drill_request(ask.broker, &produce_api, version, request));
}

static void join(struct produce_request *request, const struct produce_request *other,
                 struct drill *drill)
{
    *produce_request_topic_array_push(&request->topics, drill_arena(drill)) =
        other->topics.items[0];
}

static void begin(const struct txn_client *client, struct ask ask)
{
    if (client->protocol == TXN_V1) {
        ck_assert_error(txn_add(client, ask), NONE);
    }
}

START_TEST(a_partition_that_was_not_added_is_refused_until_the_version_that_adds_it)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V1);
    txn_write(&client, ask_partition(orders, 1), 1);
    const struct produce_request *request = txn_produce_request(&client, orders, 2);
    for (int16_t version = 3; version <= 10; version++) {
        ck_assert_error(send_as(orders, version, request)->error_code, INVALID_TXN_STATE);
    }
    ck_assert_error(send_as(orders, 11, request)->error_code, TRANSACTION_ABORTABLE);
    ck_assert_int_eq(ask_end_offset(orders), 0);
    ck_assert_error(send_as(orders, 13, request)->error_code, NONE);
    txn_finish(&client, true);
    ck_assert_int_eq(ask_stable_offset(orders), 3);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_batch_needs_the_transactional_id_of_its_own_producer)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    struct txn_client other = txn_client_of(drill, "shipping", TXN_V2);
    struct produce_request *request = txn_produce_request(&client, orders, 2);
    request->transactional_id = BYTES_NULL;
    ck_assert_error(send_as(orders, 12, request)->error_code,
                    TRANSACTIONAL_ID_AUTHORIZATION_FAILED);
    request->transactional_id = other.id;
    ck_assert_error(send_as(orders, 12, request)->error_code, INVALID_PRODUCER_ID_MAPPING);

    request->transactional_id = client.id;
    join(request, txn_produce_request(&other, ask_partition(orders, 1), 2), drill);
    const struct produce_response *response =
        drill_request(orders.broker, &produce_api, 12, request);
    ck_assert_error(response->topics.items[0].partitions.items[0].error_code, NONE);
    ck_assert_error(response->topics.items[1].partitions.items[0].error_code,
                    INVALID_PRODUCER_ID_MAPPING);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_zombie_is_refused_where_it_has_written_and_where_it_has_not)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "partitions=2");
    struct txn_client zombie = txn_client_of(drill, "billing", (enum txn_protocol)_i);
    txn_write(&zombie, orders, 2);
    txn_client_of(drill, "billing", zombie.protocol);
    for (int32_t index = 0; index < 2; index++) {
        ck_assert_error(txn_produce(&zombie, ask_partition(orders, index), 1)->error_code,
                        INVALID_PRODUCER_EPOCH);
    }
    ck_assert_str_eq(aborted_offsets(drill, read_committed(orders, 0)), "0");
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_plain_batch_cannot_enter_its_producers_open_transaction)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V1);
    txn_write(&client, orders, 2);
    const struct records plain =
        drill_batch(drill, (struct producer_stamp){client.producer_id, client.epoch, 2}, 1);
    ck_assert_error(ask_produce(orders, plain)->error_code, INVALID_TXN_STATE);
    txn_finish(&client, true);
    ck_assert_error(ask_produce(orders, plain)->error_code, NONE);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_transaction_with_an_epoch_to_itself_begins_at_sequence_zero)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    for (int round = 0; round < 2; round++) {
        const struct produce_request *first = txn_produce_request(&client, orders, 2);
        const struct produce_request *second = txn_produce_request(&client, orders, 2);
        ck_assert_error(send_as(orders, 12, second)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
        ck_assert_error(send_as(orders, 12, first)->error_code, NONE);
        ck_assert_error(send_as(orders, 12, second)->error_code, NONE);
        txn_finish(&client, true);
    }
    drill_abandon(&drill);
}
END_TEST

/* For a topic with gzip. The batch gets the coordinator's consent, and waits to be compressed. */
static struct drill_call *hold_a_batch_and_abort(struct txn_client *client, struct ask ask)
{
    struct txn_client slow = *client;
    begin(client, ask);
    sim_hang_lanes(drill_machine(ask.broker), "inspect");
    struct drill_call *held =
        send_on(drill_connect(ask.broker), &slow, txn_produce_request(&slow, ask, 3000));
    sim_run_for(drill_sim(ask.drill), 100);
    txn_finish(client, false);
    return held;
}

/* KAFKA-14402. */
START_TEST(a_batch_that_is_held_until_its_transaction_is_over_opens_no_other)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "compression.type=gzip");
    struct txn_client client = txn_client_of(drill, "billing", (enum txn_protocol)_i);
    struct drill_call *held = hold_a_batch_and_abort(&client, orders);
    begin(&client, orders);
    ck_assert(!drill_call_is_over(held));

    sim_release_lanes(drill_machine(orders.broker));
    ck_assert_int_eq(produce_answer(drill_receive(held))->error_code,
                     _i == TXN_V1 ? KAFKA_NOT_ENOUGH_REPLICAS : KAFKA_INVALID_PRODUCER_EPOCH);
    ck_assert_int_eq(ask_end_offset(orders), 1);
    ck_assert_error(txn_produce(&client, orders, 3000)->error_code, NONE);
    ck_assert_int_eq(ask_stable_offset(orders), 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_held_batch_is_refused_also_if_the_log_has_forgotten_the_marker)
{
    struct drill *drill = drill_open(
        (struct drill_shape){.brokers = 1, .settings = "producer.id.expiration.ms=1000"});
    const struct ask orders = ask_new_topic(drill, "orders", "compression.type=gzip");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V2);
    struct drill_call *held = hold_a_batch_and_abort(&client, orders);

    /* Producers expire when a log that has changed is checkpointed. */
    sim_run_for(drill_sim(drill), 2000);
    append_records(orders, 1);
    sim_run_for(drill_sim(drill), 20000);
    ck_assert_ptr_null(ask_producer(orders, &client));
    sim_release_lanes(drill_machine(orders.broker));
    ck_assert_error(produce_answer(drill_receive(held))->error_code, CONCURRENT_TRANSACTIONS);
    ck_assert_int_eq(ask_end_offset(orders), 2);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_partition_takes_only_so_many_open_transactions)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    *sim_conditions(drill_sim(drill)) = (struct sim_conditions){.socket_buffer = 256 * KIB};
    struct txn_client last = {0};
    for (int i = 0; i < LOG_OPEN_TRANSACTIONS_MAX; i++) {
        const struct bytes id = arena_format(drill_arena(drill), "writer-%d", i);
        last = txn_client_of(drill, text_of(drill, id), TXN_V2);
        txn_write(&last, orders, 1);
    }
    struct txn_client surplus = txn_client_of(drill, "surplus", TXN_V2);
    ck_assert_error(txn_produce(&surplus, orders, 1)->error_code, POLICY_VIOLATION);
    txn_write(&last, orders, 1);
    txn_finish(&last, true);
    txn_write(&surplus, orders, 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(the_marker_of_the_transaction_before_may_come_while_the_coordinator_is_asked)
{
    struct apart apart = apart_open("");
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V2);
    txn_write(&client, apart.orders, 2);
    hold_coordinator(&client, apart.orders);
    ck_assert_error(txn_end(&client, false), NONE);
    struct drill_call *next = send_on(drill_connect(apart.orders.broker), &client,
                                      txn_produce_request(&client, apart.orders, 2));
    sim_run_for(drill_sim(apart.drill), 100);
    ck_assert(!drill_call_is_over(next));
    drill_heal(apart.drill);
    ck_assert_int_eq(produce_answer(drill_receive(next))->base_offset, 3);
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(no_request_overtakes_one_that_waits_for_the_coordinator)
{
    struct apart apart = apart_open("");
    const struct ask orders = apart.orders;
    struct txn_client client = txn_client_of(apart.drill, "billing", (enum txn_protocol)_i);
    begin(&client, orders);
    hold_coordinator(&client, orders);
    struct drill_connection *connection = drill_connect(orders.broker);
    struct drill_call *calls[] = {
        send_on(connection, &client, txn_produce_request(&client, orders, 2)),
        send_on(connection, &client, produce_of(orders, drill_batch(apart.drill, NO_PRODUCER, 2))),
    };
    sim_run_for(drill_sim(apart.drill), 200);
    append_records(orders, 2);
    drill_heal(apart.drill);
    ck_assert_int_eq(produce_answer(drill_receive(calls[0]))->base_offset, 2);
    ck_assert_int_eq(produce_answer(drill_receive(calls[1]))->base_offset, 4);
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(a_batch_that_no_coordinator_answered_for_is_retried_and_is_not_overtaken)
{
    struct apart apart = apart_open("");
    const struct ask orders = apart.orders;
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V1);
    begin(&client, orders);
    const struct produce_request *first = txn_produce_request(&client, orders, 2);
    const struct produce_request *second = txn_produce_request(&client, orders, 2);
    hold_coordinator(&client, orders);
    ck_assert_error(send_as(orders, 7, first)->error_code, NOT_ENOUGH_REPLICAS);
    drill_heal(apart.drill);
    ck_assert_error(send_as(orders, 7, second)->error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_error(send_as(orders, 7, first)->error_code, NONE);

    /* The transaction is open here now, so the coordinator is not needed. */
    hold_coordinator(&client, orders);
    ck_assert_int_eq(send_as(orders, 7, second)->base_offset, 2);
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(a_repeat_gets_its_offset_even_after_its_transaction)
{
    struct drill *drill = drill_open(ONE_BROKER);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct txn_client client = txn_client_of(drill, "billing", TXN_V1);
    txn_write(&client, orders, 3);
    const struct produce_request *request = txn_produce_request(&client, orders, 2);
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(send_as(orders, 11, request)->base_offset, 3);
    }
    txn_finish(&client, true);
    ck_assert_int_eq(send_as(orders, 11, request)->base_offset, 3);
    ck_assert_int_eq(ask_stable_offset(orders), 6);
    ck_assert_int_eq(ask_end_offset(orders), 6);
    drill_abandon(&drill);
}
END_TEST

START_TEST(even_with_acks_1_a_batch_is_acknowledged_only_when_it_is_committed)
{
    struct apart apart = apart_open("");
    struct txn_client client = txn_client_of(apart.drill, "billing", TXN_V2);
    struct produce_request *request = txn_produce_request(&client, apart.orders, 2);
    request->acks = ACKS_LEADER;
    drill_pause(apart.follower.broker);
    struct drill_call *call = send_on(drill_connect(apart.orders.broker), &client, request);
    sim_run_for(drill_sim(apart.drill), 200);
    ck_assert_ptr_nonnull(ask_producer(apart.orders, &client));
    ck_assert(!drill_call_is_over(call));
    drill_resume(apart.follower.broker);
    ck_assert_error(produce_answer(drill_receive(call))->error_code, NONE);
    drill_abandon(&apart.drill);
}
END_TEST

START_TEST(a_transaction_goes_on_at_a_new_leader)
{
    struct apart apart = apart_open("");
    struct txn_client client = txn_client_of(apart.drill, "billing", (enum txn_protocol)_i);
    append_records(apart.orders, 1);
    txn_write(&client, apart.orders, 2);
    drill_kill(apart.orders.broker);
    await_leader(apart.follower, drill_node_id(apart.follower.broker));
    ck_assert_int_eq(txn_produce(&client, apart.follower, 2)->base_offset, 3);
    ck_assert_int_eq(ask_stable_offset(apart.follower), 1);
    ck_assert_error(txn_end(&client, false), NONE);
    await_stable_offset(apart.follower, 6);
    ck_assert_str_eq(aborted_offsets(apart.drill, read_committed(apart.follower, 0)), "1");
    drill_abandon(&apart.drill);
}
END_TEST

SUITE(txn_produce, a_partition_that_was_not_added_is_refused_until_the_version_that_adds_it,
      a_batch_needs_the_transactional_id_of_its_own_producer,
      a_plain_batch_cannot_enter_its_producers_open_transaction,
      a_transaction_with_an_epoch_to_itself_begins_at_sequence_zero,
      a_held_batch_is_refused_also_if_the_log_has_forgotten_the_marker,
      a_partition_takes_only_so_many_open_transactions,
      the_marker_of_the_transaction_before_may_come_while_the_coordinator_is_asked,
      a_batch_that_no_coordinator_answered_for_is_retried_and_is_not_overtaken,
      a_repeat_gets_its_offset_even_after_its_transaction,
      even_with_acks_1_a_batch_is_acknowledged_only_when_it_is_committed)

LOOP_SUITE(txn_produce_in_each_protocol, 2,
           a_zombie_is_refused_where_it_has_written_and_where_it_has_not,
           a_batch_that_is_held_until_its_transaction_is_over_opens_no_other,
           no_request_overtakes_one_that_waits_for_the_coordinator,
           a_transaction_goes_on_at_a_new_leader)
