/*
 * KAFKA-3924. A broker came back with less than it had, and was made the leader. Its followers were
 * ahead of it, and all halted. Without the halt, they would have erased the only good copies.
 *
 * A drill fails if any process exits unasked, and drill_close if a record is lost.
 */
#include "tests/sim/drill/recover.h"
#include "tests/sim/drills/stage.h"

enum {
    UNCOPIED = 7 /* Records that one replica lacks. */
};

static void expect_wait_for_b(struct stage *stage)
{
    drill_restart(stage->a);
    stage_await_line(stage, "orders-0 has no leader: waiting for brokers [2]");
    sim_run_for(stage->sim, STAGE_LULL_MS);
    stage_await_view(stage, stage->a, NULL, 0);

    drill_restart(stage->b);
    stage_await_view(stage, stage->b, stage->b, 2);
    ck_assert_int_eq(drill_consume_all(stage->orders), STAGE_RECORDS);
    drill_close(&stage->drill);
}

START_TEST(the_last_broker_in_sync_returns_first_with_a_cut_log)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    stage_leave_a_alone(&stage);
    drill_stop(stage.a);
    stage_cut_log(stage.a);
    expect_wait_for_b(&stage);
}
END_TEST

START_TEST(the_last_broker_in_sync_returns_first_with_an_empty_disk)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    stage_leave_a_alone(&stage);
    drill_wipe(stage.a);
    expect_wait_for_b(&stage);
}
END_TEST

/* The report's first case: it has shrunk the ISR to itself just before it crashes. */
START_TEST(it_returns_with_an_empty_disk_to_followers_that_never_stopped)
{
    struct stage stage = stage_open(
        (struct drill_shape){.seed = (uint64_t)_i, .settings = STAGE_LAG_ONLY}, "on=1,2,3");
    stage_cut(stage.a, stage.b);
    stage_cut(stage.a, stage.c);
    stage_append(&stage, stage.a, NULL, 1);
    stage_await_view(&stage, stage.b, stage.a, 1);
    drill_wipe(stage.a);
    drill_heal(stage.drill);
    drill_restart(stage.a);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_int_ge(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

/* The report's second case. */
START_TEST(all_crash_together_and_the_shortest_returns_first)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 durability=relaxed");
    drill_pause(stage.controller);
    stage_lose_unsynced(stage.a);
    drill_kill(stage.b);
    drill_kill(stage.c);
    if (stage_stored_end(stage.a) == STAGE_RECORDS) {
        stage_cut_log(stage.a); /* A checkpoint came just before the crash. */
    }
    drill_resume(stage.controller);
    drill_restart(stage.a);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    stage_await_view(&stage, stage.a, NULL, 0);

    audit_restore(stage.drill);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(with_one_witness_the_followers_keep_their_logs_and_the_partition_waits_for_an_operator)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 min.insync.replicas=1");
    stage_leave_a_alone(&stage);
    drill_wipe(stage.a);
    drill_restart(stage.b);
    drill_restart(stage.c);
    stage_await_line(&stage, "orders-0 has no leader: waiting for brokers [1]");
    drill_restart(stage.a);
    stage_await_line(&stage, "orders-0 has no leader: waiting for an operator");
    sim_run_for(stage.sim, STAGE_LULL_MS);
    stage_await_view(&stage, stage.b, NULL, 0);

    drill_stop(stage.b);
    drill_stop(stage.c);
    ck_assert_int_eq(stage_stored_end(stage.b), STAGE_RECORDS);
    ck_assert_int_eq(stage_stored_end(stage.c), STAGE_RECORDS);

    drill_restart(stage.b);
    drill_restart(stage.c);
    stage_await_view(&stage, stage.c, NULL, 0);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    const struct explain_partition_response *preview = drill_explain(stage.a, "orders", 0);
    ck_assert_int_eq(preview->replicas.items[0].end_offset, 0);
    ck_assert_int_eq(preview->best_replica, 2);
    ck_assert_int_eq(drill_recover(stage.a, preview, preview->best_replica), KAFKA_NONE);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(what_a_recovery_discards_is_set_aside_even_by_a_replica_that_crashed_at_once)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    stage.orders->ledger.is_waived = true;
    drill_kill(stage.c);
    drill_await_isr_size(stage.orders, 2);
    drill_produce(stage.orders, ACKS_ALL, UNCOPIED);
    drill_kill(stage.a);
    drill_kill(stage.b);
    drill_restart(stage.c);
    stage_await_line(&stage, "orders-0 has no leader: waiting for brokers [1,2]");

    const struct explain_partition_response *preview = drill_explain(stage.c, "orders", 0);
    ck_assert_int_eq(drill_recover(stage.c, preview, preview->best_replica), KAFKA_NONE);
    drill_restart(stage.a);
    drill_restart(stage.b);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    ck_assert_int_eq(stage_stop_and_salvage(stage.a), UNCOPIED);
    ck_assert_int_eq(stage_stop_and_salvage(stage.b), UNCOPIED);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(with_one_witness_a_log_cut_without_a_trace_waits_for_its_last_follower)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3 min.insync.replicas=1");
    stage_leave_a_alone(&stage);
    stage_roll_back(stage.a);
    drill_restart(stage.a);
    stage_await_line(&stage, "orders-0 has no leader: waiting for brokers [2]");
    drill_restart(stage.c);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    stage_await_view(&stage, stage.a, NULL, 0);

    drill_stop(stage.c);
    ck_assert_int_eq(stage_stored_end(stage.c), STAGE_RECORDS);
    drill_abandon(&stage.drill);
}
END_TEST

DRILL_SUITE(kafka_3924, with_one_witness_a_log_cut_without_a_trace_waits_for_its_last_follower,
            the_last_broker_in_sync_returns_first_with_a_cut_log,
            the_last_broker_in_sync_returns_first_with_an_empty_disk,
            it_returns_with_an_empty_disk_to_followers_that_never_stopped,
            all_crash_together_and_the_shortest_returns_first,
            with_one_witness_the_followers_keep_their_logs_and_the_partition_waits_for_an_operator,
            what_a_recovery_discards_is_set_aside_even_by_a_replica_that_crashed_at_once)
