/*
 * Who counts towards a commit, and who may lead afterwards. drill_close fails if a record is lost.
 */
#include "tests/sim/drills/stage.h"

/* Time enough for a wrong acknowledgement or admission, and too little for a lag or a stall. */
#define CHANCE_MS 1000

static struct stage open_stage(int seed, const char *settings, const char *spec)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed, .settings = settings}, spec);
}

START_TEST(a_write_waits_for_the_sync_of_each_replica)
{
    struct stage stage = open_stage(_i, NULL, "on=1,2,3");
    EACH (broker, stage.drill->brokers) {
        stage_hang_disk(broker);
        struct drill_call *write = stage_send_write(&stage, drill_connect(stage.a), ACKS_ALL, 1);
        sim_run_for(stage.sim, CHANCE_MS);
        ck_assert(!drill_call_is_over(write));
        sim_release_lanes(broker->machine);
        ck_assert_int_eq(stage_outcome(write), KAFKA_NONE);
    }
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-13091. */
START_TEST(dropping_a_follower_releases_the_write_that_waited_for_it)
{
    struct stage stage = open_stage(_i, STAGE_LAG_ONLY, "on=1,2,3");
    drill_pause(stage.c);
    ck_assert_int_eq(stage_outcome(stage_send_write(&stage, drill_connect(stage.a), ACKS_ALL, 1)),
                     KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_follower_counts_from_the_moment_that_it_is_proposed)
{
    struct stage stage = open_stage(_i, NULL, "on=1,3,2");
    drill_kill(stage.c);
    drill_await_isr_size(stage.orders, 2);
    stage_cut(stage.a, stage.c);
    drill_restart(stage.c);
    stage_await_view(&stage, stage.c, stage.a, 2);
    stage_await_view(&stage, stage.a, stage.a, 2);

    /* The controller admits broker 3, and the leader never hears of it. */
    sim_cut_one_way(stage.controller->machine, stage.a->machine);
    stage_heal(stage.a, stage.c);
    stage_await_view(&stage, stage.c, stage.a, 3);
    stage_cut(stage.a, stage.c);
    struct drill_call *write = stage_send_write(&stage, drill_connect(stage.a), ACKS_ALL, 1);
    ck_assert_ptr_eq(drill_await_leader_other_than(stage.orders, stage.a), stage.c);
    drill_heal(stage.drill);
    ck_assert_int_ne(stage_outcome(write), KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-7128. A new leader's watermark is a write behind, and that is just where broker 3 is. */
START_TEST(reaching_a_new_leaders_stale_watermark_admits_nobody)
{
    struct stage stage = open_stage(_i, STAGE_LAG_ONLY, "on=1,2,3");
    stage_hang_disk(stage.c);
    drill_produce(stage.orders, ACKS_ALL, 1);
    drill_kill(stage.a);
    sim_run_for(stage.sim, CHANCE_MS);
    stage_await_view(&stage, stage.b, stage.b, 1);

    stage_lose_unsynced(stage.c);
    drill_kill(stage.b);
    drill_restart(stage.c);
    stage_await_line(&stage, "orders-0 has no leader: waiting for brokers [1,2]");
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_newer_uncommitted_tail_does_not_beat_the_witnesses)
{
    struct stage stage = open_stage(_i, NULL, "on=1,3,2");
    stage_cut(stage.a, stage.c);
    stage_cut(stage.b, stage.c);
    stage_append(&stage, stage.a, stage.b, 20);
    drill_kill(stage.a);
    ck_assert_ptr_eq(drill_leader(stage.orders), stage.c);
    stage_append(&stage, stage.c, NULL, 50); /* Longer and of a newer epoch; nobody copies it. */
    drill_stop(stage.c);

    ck_assert_ptr_eq(drill_leader(stage.orders), stage.b);
    drill_restart(stage.a);
    drill_await_isr_size(stage.orders, 2);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 20);

    drill_kill(stage.a);
    drill_kill(stage.b);
    drill_heal(stage.drill);
    drill_restart(stage.c);
    stage_await_view(&stage, stage.c, NULL, 0);
    drill_restart(stage.a);
    drill_restart(stage.b);
    ck_assert_ptr_ne(drill_leader(stage.orders), stage.c);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_majority_that_may_lack_the_records_elects_nobody)
{
    struct stage stage = open_stage(_i, NULL, "on=1,2,3 durability=relaxed");
    drill_kill(stage.c);
    drill_await_isr_size(stage.orders, 2);
    drill_produce(stage.orders, ACKS_ALL, 100);

    stage_lose_unsynced(stage.b);
    drill_kill(stage.a);
    drill_restart(stage.b);
    drill_restart(stage.c);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    stage_await_view(&stage, stage.b, NULL, 0);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(having_led_last_does_not_flatter_a_short_log)
{
    struct stage stage = open_stage(_i, NULL, "on=1,2,3 durability=relaxed");
    drill_kill(stage.a);
    drill_produce(stage.orders, ACKS_ALL, 100);
    ck_assert_ptr_eq(drill_leader(stage.orders), stage.b);

    drill_pause(stage.controller);
    stage_lose_unsynced(stage.b);
    drill_kill(stage.c);
    drill_resume(stage.controller);
    drill_restart(stage.b);
    drill_restart(stage.c);
    stage_await_line(&stage, "the longest log among the witnesses, which ends at offset 200");
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_follower_that_keeps_lagging_is_kept_out_until_it_is_needed)
{
    struct stage stage = open_stage(_i, STAGE_LAG_ONLY, "on=1,2,3");
    for (int removal = 0; removal < 4; removal++) {
        stage_await_view(&stage, stage.a, stage.a, 3);
        stage_cut(stage.a, stage.c);
        drill_produce(stage.orders, ACKS_ALL, 1);
        stage_heal(stage.a, stage.c);
    }
    sim_run_for(stage.sim, CHANCE_MS);
    ck_assert_uint_eq(drill_describe(stage.orders)->isr_nodes.count, 2);

    drill_kill(stage.b);
    stage_time_write(&stage, "a write that needs the unsteady follower", CHANCE_MS);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(witnesses, a_write_waits_for_the_sync_of_each_replica,
            dropping_a_follower_releases_the_write_that_waited_for_it,
            a_follower_counts_from_the_moment_that_it_is_proposed,
            reaching_a_new_leaders_stale_watermark_admits_nobody,
            a_newer_uncommitted_tail_does_not_beat_the_witnesses,
            a_majority_that_may_lack_the_records_elects_nobody,
            having_led_last_does_not_flatter_a_short_log,
            a_follower_that_keeps_lagging_is_kept_out_until_it_is_needed)
