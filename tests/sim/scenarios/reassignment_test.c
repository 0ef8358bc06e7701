/* Moves among failing brokers. Those among failing controllers are in drills/kafka_9089.c. */
#include "tests/sim/drill/moves.h"
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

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

START_TEST(a_leader_cut_off_from_its_followers_hands_over)
{
    struct drill *drill = open_with(3, _i);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    drill_produce(orders, ACKS_ALL, 10);
    cut(drill, 1, 2);
    cut(drill, 1, 3);
    drill_produce(orders, ACKS_ALL, 10);
    sim_run_for(drill_sim(drill), 30000);
    ck_assert_int_eq(drill_describe(orders)->leader_epoch, 1);
    ck_assert_int_eq(drill_consume_all(orders), 20);
    drill_close(&drill);
}
END_TEST

START_TEST(handovers_that_do_not_help_grow_rare)
{
    struct drill *drill = open_with(3, _i);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    drill_produce(orders, ACKS_ALL, 10);
    cut(drill, 1, 2);
    cut(drill, 1, 3);
    cut(drill, 2, 3);
    drill_produce(orders, ACKS_LEADER, 1);

    /* The first after two lag limits, and the next ones 10, 20 and 40 s apart. */
    sim_run_for(drill_sim(drill), 60000);
    ck_assert_int_eq(drill_describe(orders)->leader_epoch, 3);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(reassignment, 2, a_long_move_leaves_reads_and_writes_as_they_were,
           a_cancellation_waits_while_only_an_added_replica_has_the_records,
           a_broker_that_was_down_deletes_what_moved_away_and_keeps_what_came_back,
           a_leader_that_missed_a_removal_does_not_vouch_for_the_deleted_log,
           a_topic_deleted_in_mid_move_leaves_no_log_on_either_side,
           a_leader_cut_off_from_its_followers_hands_over, handovers_that_do_not_help_grow_rare)
