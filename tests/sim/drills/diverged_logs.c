/*
 * Replicas hold records that were never committed. drill_close fails unless they end up the same.
 */
#include "tests/sim/drills/stage.h"

/* Also Redpanda #3003. */
START_TEST(a_returning_leader_drops_what_only_it_had_and_acknowledges_none_of_it)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_isolate_from_peers(stage.a);
    struct drill_call *waiting = stage_send_write(&stage, drill_connect(stage.a), ACKS_ALL, 20);
    drill_await_leader_other_than(stage.orders, stage.a);
    drill_produce(stage.orders, ACKS_ALL, 50);

    drill_heal(stage.drill);
    ck_assert_int_ne(stage_outcome(waiting), KAFKA_NONE);
    stage_await_line(&stage, "dropping uncommitted offsets from 100 to");
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 50);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-6361. */
START_TEST(three_leaders_in_a_row_take_writes_that_nobody_copies)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    stage_cut(stage.a, stage.b);
    stage_cut(stage.a, stage.c);
    stage_cut(stage.b, stage.c);
    EACH (broker, stage.drill->brokers) {
        ck_assert_ptr_eq(drill_leader(stage.orders), broker);
        stage_append(&stage, broker, NULL, 10 - 2 * broker->id);
        drill_stop(broker);
    }
    audit_restore(stage.drill);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "orders-0: dropping uncommitted"), 2);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-10706. */
START_TEST(a_follower_finds_its_place_after_elections_with_no_writes_between_them)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    drill_isolate_from_peers(stage.a);
    stage_append(&stage, stage.a, NULL, 20);
    drill_await_leader_other_than(stage.orders, stage.a);
    for (int election = 0; election < 4; election++) {
        struct drill_node *leader = election % 2 == 0 ? stage.b : stage.c;
        struct drill_node *next = election % 2 == 0 ? stage.c : stage.b;
        drill_stop(leader);
        drill_restart(leader);
        stage_await_view(&stage, leader, next, 2);
    }
    drill_heal(stage.drill);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-18723. Broker 3 hears of nothing until the response has drained. */
START_TEST(a_response_that_drains_while_its_sender_rewrites_its_tail_is_of_one_epoch)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    stage_cut(stage.a, stage.b);
    sim_hold(stage.a->machine, stage.c->machine, DRILL_INTERNAL_PORT, 2000);
    sim_hold(stage.controller->machine, stage.c->machine, DRILL_INTERNAL_PORT, 0);
    stage_append(&stage, stage.a, NULL, 30000);
    stage_cut(stage.a, stage.controller);
    stage_await_view(&stage, stage.b, stage.b, 2);

    stage_append(&stage, stage.b, NULL, 20000);
    stage_heal(stage.a, stage.controller);
    stage_heal(stage.a, stage.b);
    stage_await_line(&stage, "orders-0: dropping uncommitted");
    const uint64_t sent = stage_bytes(stage.a, stage.c, DRILL_INTERNAL_PORT);
    sim_release(stage.a->machine, stage.c->machine, DRILL_INTERNAL_PORT);
    stage_await_bytes(stage.a, stage.c, DRILL_INTERNAL_PORT, sent + 30000 * sizeof(struct uuid));
    drill_heal(stage.drill);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "sent a batch for offset"), 0);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_leader_that_restarts_unseen_does_not_resume_its_epoch)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");

    /* Broker 2 gets these, and the leader's own disk does not. */
    drill_kill(stage.controller);
    stage_hang_disk(stage.a);
    stage_append(&stage, stage.a, stage.b, 50);
    stage_lose_unsynced(stage.a);
    drill_restart(stage.a);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    ck_assert_int_ne(
        stage_outcome(stage_send_write(&stage, drill_connect(stage.a), ACKS_LEADER, 50)),
        KAFKA_NONE);

    drill_restart(stage.controller);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_gt(drill_describe(stage.orders)->leader_epoch, 0);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 60);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_sync_that_began_before_a_cut_vouches_for_nothing_after_it)
{
    struct stage stage = stage_open_plain(_i, "on=1,2,3");
    stage_cut(stage.a, stage.b);
    stage_hang_disk(stage.c);
    stage_append(&stage, stage.a, stage.c, 50);
    drill_kill(stage.a);
    stage_await_view(&stage, stage.b, stage.b, 2);
    stage_append(&stage, stage.b, NULL, 1);
    struct drill_call *write = stage_send_write(&stage, drill_connect(stage.b), ACKS_ALL, 4);
    stage_await_line(&stage, "orders-0: dropping uncommitted");
    ck_assert(!drill_call_is_over(write));

    sim_release_lanes(stage.c->machine);
    ck_assert_int_eq(stage_outcome(write), KAFKA_NONE);
    stage_blackout(&stage, stage.b);
    drill_heal(stage.drill);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 5);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(diverged_logs, a_returning_leader_drops_what_only_it_had_and_acknowledges_none_of_it,
            three_leaders_in_a_row_take_writes_that_nobody_copies,
            a_follower_finds_its_place_after_elections_with_no_writes_between_them,
            a_response_that_drains_while_its_sender_rewrites_its_tail_is_of_one_epoch,
            a_leader_that_restarts_unseen_does_not_resume_its_epoch,
            a_sync_that_began_before_a_cut_vouches_for_nothing_after_it)
