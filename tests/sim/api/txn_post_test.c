/* Markers and questions between brokers. Broker 1 coordinates, and replicates nothing for that. */
#include "tests/sim/api/txn_client.h"

enum {
    PROMPT_MS = 50, /* A few round trips and syncs, and less than any time-out. */
};

static struct drill *open_cluster(int seed)
{
    return drill_open((struct drill_shape){
        .seed = (uint64_t)seed,
        .brokers = 4,
        .settings = "transaction.state.log.num.partitions=4 "
                    "transaction.state.log.replication.factor=1 "
                    "offsets.topic.replication.factor=1",
    });
}

static struct txn_client client_at_broker_1(struct drill *drill, const char *name,
                                            enum txn_protocol protocol)
{
    for (int i = 0; i < 10; i++) {
        const char *id = text_of(drill, arena_format(drill_arena(drill), "%s-%d", name, i));
        const struct txn_client client = txn_client_of(drill, id, protocol);
        if (drill_node_id(client.coordinator) == 1) {
            return client;
        }
    }
    ck_abort_msg("broker 1 coordinates none of the ids");
    return (struct txn_client){0};
}

static struct sim_node *machine(struct drill *drill, int32_t broker_id)
{
    return drill_machine(drill_broker(drill, broker_id));
}

static int64_t now_ms(struct drill *drill)
{
    return sim_elapsed_ms(drill_sim(drill));
}

static void assert_state(const struct txn_client *client, const char *state)
{
    ck_assert_bytes_eq(txn_describe(client)->transaction_state, bytes_of(state));
}

static void assert_prompt_transaction(struct txn_client *client, struct ask partition)
{
    const int64_t start_ms = now_ms(client->drill);
    txn_write(client, partition, 1);
    txn_finish(client, true);
    ck_assert_int_lt(now_ms(client->drill) - start_ms, PROMPT_MS);
}

static struct drill_call *send_produce(struct txn_client *client, struct ask partition)
{
    return drill_send(drill_connect(partition.broker), &produce_api, txn_produce_version(client),
                      txn_produce_request(client, partition, 1));
}

START_TEST(a_silent_leader_delays_only_its_own_marker_and_writes_it_once)
{
    struct drill *drill = open_cluster(_i);
    const struct ask silent = ask_new_topic(drill, "silent", "on=2");
    const struct ask quick = ask_new_topic(drill, "quick", "on=3");
    struct txn_client client = client_at_broker_1(drill, "both", TXN_V1);
    struct txn_client other = client_at_broker_1(drill, "other", TXN_V1);
    assert_prompt_transaction(&client, silent);
    txn_write(&client, silent, 1);
    txn_write(&client, quick, 1);

    sim_hold(machine(drill, 2), machine(drill, 1), DRILL_INTERNAL_PORT, 0);
    ck_assert_error(txn_end(&client, true), NONE);
    assert_prompt_transaction(&other, quick);
    ck_assert_int_eq(ask_end_offset(quick), 4);
    sim_run_for(drill_sim(drill), 5000);
    assert_state(&client, "PrepareCommit");

    drill_heal(drill);
    txn_await_state(&client, "CompleteCommit");
    ck_assert_int_eq(ask_end_offset(silent), 4);
    drill_close(&drill);
}
END_TEST

START_TEST(a_marker_leaves_a_hung_leader_as_soon_as_another_is_named)
{
    struct drill *drill = open_cluster(_i);
    const struct ask orders = ask_new_topic(drill, "orders", "on=2,3,4");
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V2);
    assert_prompt_transaction(&client, orders);
    txn_write(&client, orders, 1);

    drill_pause(orders.broker);
    ck_assert_error(txn_end(&client, true), NONE);
    const struct ask at_coordinator = ask_broker(orders, 1);
    while (ask_metadata(at_coordinator)->partitions.items[0].leader_id == 2) {
        sim_run_for(drill_sim(drill), 10);
    }
    sim_run_for(drill_sim(drill), PROMPT_MS);
    assert_state(&client, "CompleteCommit");
    drill_close(&drill);
}
END_TEST

START_TEST(a_marker_reaches_a_leader_that_has_lost_power_and_started_again)
{
    struct drill *drill = open_cluster(_i);
    const struct ask orders = ask_new_topic(drill, "orders", "on=2");
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V1);
    assert_prompt_transaction(&client, orders);
    txn_write(&client, orders, 1);

    drill_power_cut(orders.broker);
    ck_assert_error(txn_end(&client, false), NONE);
    sim_run_for(drill_sim(drill), 100);
    drill_restart(orders.broker);
    txn_await_state(&client, "CompleteAbort");
    ck_assert_int_eq(ask_end_offset(orders), 4);
    drill_close(&drill);
}
END_TEST

/* KAFKA-9749. */
START_TEST(a_marker_outlasts_an_isr_that_is_too_small)
{
    struct drill *drill = open_cluster(_i);
    const struct ask orders = ask_new_topic(drill, "orders", "on=2,3 min.insync.replicas=2");
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V1);
    txn_write(&client, orders, 1);

    drill_stop(drill_broker(drill, 3));
    ck_assert_error(txn_end(&client, true), NONE);
    sim_run_for(drill_sim(drill), 15000);
    assert_state(&client, "PrepareCommit");

    drill_restart(drill_broker(drill, 3));
    txn_await_state(&client, "CompleteCommit");
    ck_assert_int_eq(ask_end_offset(orders), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_stalled_marker_and_a_held_question_delay_no_others_between_the_same_brokers)
{
    struct drill *drill = open_cluster(_i);
    const struct ask stalled = ask_new_topic(drill, "stalled", "on=2,3");
    const struct ask quick = ask_new_topic(drill, "quick", "on=2");
    struct txn_client client = client_at_broker_1(drill, "held", TXN_V2);
    struct txn_client other = client_at_broker_1(drill, "other", TXN_V2);
    txn_write(&client, stalled, 1);

    drill_pause(drill_broker(drill, 3));
    ck_assert_error(txn_end(&client, true), NONE);
    struct drill_call *held = send_produce(&client, quick);
    sim_run_for(drill_sim(drill), PROMPT_MS);
    assert_prompt_transaction(&other, quick);
    ck_assert(!drill_call_is_over(held));

    drill_resume(drill_broker(drill, 3));
    const int64_t resumed_ms = now_ms(drill);
    ck_assert_error(produce_answer(drill_receive(held))->error_code, NONE);
    ck_assert_int_lt(now_ms(drill) - resumed_ms, PROMPT_MS);
    txn_finish(&client, true);
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_that_is_made_again_takes_no_part_in_the_old_ones_transaction)
{
    struct drill *drill = open_cluster(_i);
    struct drill_topic *first = drill_topic(drill, "orders", "on=2");
    const struct ask deleted = {drill, drill_broker(drill, 2), BYTES("orders"),
                                drill_topic_id(first), 0};
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V1);
    txn_write(&client, deleted, 1);

    drill_delete_topic(first);
    const struct ask remade = ask_new_topic(drill, "orders", "on=2");
    ck_assert_int_ne(txn_produce(&client, remade, 1)->error_code, KAFKA_NONE);
    txn_finish(&client, false);
    ck_assert_int_eq(ask_end_offset(remade), 0);
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_that_is_deleted_while_its_marker_is_under_way_counts_as_done)
{
    struct drill *drill = open_cluster(_i);
    struct drill_topic *topic = drill_topic(drill, "orders", "on=2");
    const struct ask orders = {drill, drill_broker(drill, 2), BYTES("orders"),
                               drill_topic_id(topic), 0};
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V2);
    txn_write(&client, orders, 1);

    sim_hold(machine(drill, 1), machine(drill, 2), DRILL_INTERNAL_PORT, 0);
    ck_assert_error(txn_end(&client, true), NONE);
    assert_state(&client, "PrepareCommit");
    drill_delete_topic(topic);
    txn_await_state(&client, "CompleteCommit");
    drill_close(&drill);
}
END_TEST

START_TEST(a_coordinator_that_has_not_heard_of_a_topic_does_not_take_it_for_deleted)
{
    struct drill *drill = open_cluster(_i);
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V2);
    struct sim_node *controller = drill_machine(drill_active_controller(drill));
    sim_hold(controller, machine(drill, 1), DRILL_INTERNAL_PORT, 0);
    struct create_topics_request_topic wanted = topic_named("young");
    struct create_topics_request_assignment assignment = {.broker_ids = ITEMS(int32_t, 2)};
    wanted.assignments.items = &assignment;
    wanted.assignments.count = 1;
    struct drill_node *leader = drill_broker(drill, 2);
    const struct ask young = {drill, leader, wanted.name, ask_create(leader, wanted)->topic_id, 0};
    sim_run_for(drill_sim(drill), PROMPT_MS);

    txn_write(&client, young, 1);
    ck_assert_error(txn_end(&client, true), NONE);
    sim_run_for(drill_sim(drill), PROMPT_MS);
    assert_state(&client, "PrepareCommit");

    drill_heal(drill);
    txn_await_state(&client, "CompleteCommit");
    ck_assert_int_eq(ask_end_offset(young), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_write_whose_coordinator_is_silent_is_told_to_try_again)
{
    struct drill *drill = open_cluster(_i);
    const struct ask orders = ask_new_topic(drill, "orders", "on=2");
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V2);

    sim_hold(machine(drill, 2), machine(drill, 1), DRILL_INTERNAL_PORT, 0);
    const int64_t start_ms = now_ms(drill);
    ck_assert_error(txn_produce(&client, orders, 1)->error_code, NOT_ENOUGH_REPLICAS);
    ck_assert_int_lt(now_ms(drill) - start_ms, 5000 + PROMPT_MS);

    drill_heal(drill);
    txn_write(&client, orders, 1);
    txn_finish(&client, true);
    ck_assert_int_eq(ask_end_offset(orders), 2);
    drill_close(&drill);
}
END_TEST

static uint64_t bytes_from_coordinator(struct drill *drill, int32_t broker_id)
{
    return sim_bytes_carried(machine(drill, 1), machine(drill, broker_id), DRILL_INTERNAL_PORT);
}

START_TEST(nothing_is_sent_within_one_broker_or_while_there_are_no_letters)
{
    struct drill *drill = open_cluster(_i);
    const struct ask near = ask_new_topic(drill, "near", "on=1");
    const struct ask far = ask_new_topic(drill, "far", "on=2");
    struct txn_client client = client_at_broker_1(drill, "writer", TXN_V2);
    assert_prompt_transaction(&client, near);
    assert_prompt_transaction(&client, far);
    ck_assert_uint_eq(bytes_from_coordinator(drill, 1), 0);

    const uint64_t sent = bytes_from_coordinator(drill, 2);
    ck_assert_uint_gt(sent, 0);
    sim_run_for(drill_sim(drill), 5000);
    ck_assert_uint_eq(bytes_from_coordinator(drill, 2), sent);
    drill_close(&drill);
}
END_TEST

START_TEST(a_limit_that_a_question_meets_is_named_once_to_the_operator)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "transaction.memory.bytes=2048"});
    const struct ask wide = ask_new_topic(drill, "wide", "partitions=8");
    struct txn_client client = txn_client_of(drill, "writer", TXN_V2);
    size_t refusals = 0;
    for (int32_t i = 0; i < 8; i++) {
        refusals +=
            txn_produce(&client, ask_partition(wide, i), 1)->error_code == KAFKA_POLICY_VIOLATION;
    }
    ck_assert_uint_gt(refusals, 1);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "transaction.memory.bytes"), 1);
    drill_close(&drill);
}
END_TEST

SUITE(txn_post, a_silent_leader_delays_only_its_own_marker_and_writes_it_once,
      a_marker_leaves_a_hung_leader_as_soon_as_another_is_named,
      a_marker_reaches_a_leader_that_has_lost_power_and_started_again,
      a_marker_outlasts_an_isr_that_is_too_small,
      a_stalled_marker_and_a_held_question_delay_no_others_between_the_same_brokers,
      a_topic_that_is_made_again_takes_no_part_in_the_old_ones_transaction,
      a_topic_that_is_deleted_while_its_marker_is_under_way_counts_as_done,
      a_coordinator_that_has_not_heard_of_a_topic_does_not_take_it_for_deleted,
      a_write_whose_coordinator_is_silent_is_told_to_try_again,
      nothing_is_sent_within_one_broker_or_while_there_are_no_letters,
      a_limit_that_a_question_meets_is_named_once_to_the_operator)
