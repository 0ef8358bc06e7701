/* Moves among failing brokers. Those among failing controllers are in kafka_9089.c. */
#include "tests/sim/api/asks.h"
#include "tests/sim/drill/moves.h"
#include "tests/sim/drill/recover.h"
#include "tests/sim/drills/stage.h"

static struct drill *open_with(int32_t brokers, int seed)
{
    return drill_open((struct drill_shape){.seed = (uint64_t)seed, .brokers = brokers});
}

static void cut(struct drill *drill, int32_t a, int32_t b)
{
    sim_cut(drill_machine(drill_broker(drill, a)), drill_machine(drill_broker(drill, b)));
}

START_TEST(a_long_move_leaves_reads_and_writes_as_they_were)
{
    struct drill *drill = open_with(5, _i);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    drill_kill(drill_broker(drill, 4));
    drill_kill(drill_broker(drill, 5));
    drill_move(orders, "4,5,1");

    /* Two in sync are a majority of the topic's three replicas, though not of the five listed. */
    drill_kill(drill_broker(drill, 1));
    drill_produce(orders, ACKS_ALL, 50);
    ck_assert_int_eq(drill_consume_all(orders), 50);
    ck_assert_int_eq(drill_describe(orders)->leader_epoch, 1);

    audit_restore(drill);
    drill_await_assignment(orders, "[4,5,1]");
    drill_await_logs_on(orders, "4,5,1");
    ck_assert_int_eq(drill_consume_all(orders), 50);
    drill_close(&drill);
}
END_TEST

START_TEST(a_cancellation_waits_while_only_an_added_replica_has_the_records)
{
    struct drill *drill = open_with(3, _i);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1");
    drill_kill(drill_broker(drill, 3));
    drill_move(orders, "2,3");
    drill_await_isr_size(orders, 2);
    drill_kill(drill_broker(drill, 1));
    drill_produce(orders, ACKS_ALL, 50);

    drill_cancel_move(orders);
    drill_await_assignment(orders, "[1,2] +[2] -[2]");
    drill_produce(orders, ACKS_ALL, 50);
    audit_restore(drill);
    drill_await_assignment(orders, "[1]");
    drill_await_logs_on(orders, "1");
    ck_assert_int_eq(drill_consume_all(orders), 100);
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_that_was_down_deletes_what_moved_away_and_keeps_what_came_back)
{
    struct drill *drill = open_with(3, _i);
    struct drill_topic *gone = drill_topic(drill, "gone", "on=1,2,3");
    struct drill_topic *back = drill_topic(drill, "back", "on=1,2,3");
    drill_produce(back, ACKS_ALL, 1000);
    struct drill_node *third = drill_broker(drill, 3);
    drill_stop(third);
    drill_move(gone, "1,2");
    drill_move(back, "1,2");
    drill_await_assignment(back, "[1,2]");
    drill_move(back, "1,2,3");

    struct sim_node *leader = drill_machine(drill_broker(drill, 1));
    const uint64_t copied = sim_bytes_carried(leader, drill_machine(third), DRILL_INTERNAL_PORT);
    drill_restart(third);
    drill_await_assignment(back, "[1,2,3]");
    drill_await_logs_on(gone, "1,2");
    ck_assert_uint_lt(sim_bytes_carried(leader, drill_machine(third), DRILL_INTERNAL_PORT) - copied,
                      copied / 10);
    drill_close(&drill);
}
END_TEST

START_TEST(a_leader_that_missed_a_removal_does_not_vouch_for_the_deleted_log)
{
    struct drill *drill = open_with(4, _i);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    drill_produce(orders, ACKS_ALL, 50);
    struct sim_node *controller = drill_machine(drill_controller(drill, 1));
    struct sim_node *leader = drill_machine(drill_broker(drill, 1));

    /* Pushes go a round at a time, so the leader gets all that follows this one as one record. */
    sim_hold(leader, controller, DRILL_INTERNAL_PORT, 0);
    cut(drill, 1, 3);
    drill_move(orders, "1,2");
    drill_await_logs_on(orders, "1,2");
    drill_move(orders, "1,2,3");
    sim_release(leader, controller, DRILL_INTERNAL_PORT);
    sim_run_for(drill_sim(drill), 1000);
    ck_assert_str_eq(drill_assignment(orders), "[1,2,3] +[3] -[]");

    drill_heal(drill);
    drill_await_assignment(orders, "[1,2,3]");
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_deleted_in_mid_move_leaves_no_log_on_either_side)
{
    struct drill *drill = open_with(4, _i);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2");
    cut(drill, 1, 4);
    drill_move(orders, "3,4");
    drill_await_logs_on(orders, "1,2,3,4");
    drill_delete_topic(orders);
    drill_await_no_moves(drill);
    drill_close(&drill);
}
END_TEST

/* Every broker's Metadata shows the stored leader epoch, and a fetch under that epoch is served. */
static void expect_true_epoch(const struct stage *stage, struct drill_node *leader, size_t isr_size)
{
    EACH (broker, stage->drill->brokers) {
        stage_await_view(stage, broker, leader, isr_size);
    }
    const int32_t epoch = drill_explain(leader, "orders", 0)->partition.leader_epoch;
    const struct ask ask = {stage->drill, leader, BYTES("orders"), drill_topic_id(stage->orders),
                            0};
    EACH (broker, stage->drill->brokers) {
        const struct metadata_response_topic *listed = ask_metadata(ask_broker(ask, broker->id));
        ck_assert_int_eq(listed->partitions.items[0].leader_epoch, epoch);
    }
    struct fetch_request *request = fetch_from(ask, 0);
    request->topics.items[0].partitions.items[0].current_leader_epoch = epoch;
    ck_assert_int_gt(fetched_end(fetch_answer(send_fetch(ask, request))), 0);
}

/* KAFKA-9212. */
START_TEST(consumers_are_told_the_true_leader_epoch_throughout_a_long_move)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i, .brokers = 4}, "on=1,2,3");
    struct drill_node *newcomer = drill_broker(stage.drill, 4);
    struct load load = load_start(&stage);
    stage_cut(stage.a, newcomer);
    stage_cut(stage.b, newcomer);
    drill_move(stage.orders, "4,2,3");
    load_await_flow(&load);
    expect_true_epoch(&stage, stage.a, 3);

    drill_stop(stage.a);
    drill_restart(stage.a);
    load_await_flow(&load);
    expect_true_epoch(&stage, stage.b, 3);

    drill_heal(stage.drill);
    drill_await_assignment(stage.orders, "[4,2,3]");
    drill_await_logs_on(stage.orders, "4,2,3");
    load_finish(&load);
    expect_true_epoch(&stage, stage.b, 3);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(reassignment, 2, a_long_move_leaves_reads_and_writes_as_they_were,
           a_cancellation_waits_while_only_an_added_replica_has_the_records,
           a_broker_that_was_down_deletes_what_moved_away_and_keeps_what_came_back,
           a_leader_that_missed_a_removal_does_not_vouch_for_the_deleted_log,
           a_topic_deleted_in_mid_move_leaves_no_log_on_either_side,
           consumers_are_told_the_true_leader_epoch_throughout_a_long_move)
