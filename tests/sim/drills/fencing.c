/* Who is fenced, who is not, and what goes on while the controllers are in trouble. */
#include "tests/sim/drills/stage.h"

static struct stage open_stage(int seed, int32_t controllers)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed, .controllers = controllers},
                      "on=1,2,3");
}

static void close_with_nobody_fenced(struct stage *stage)
{
    sim_run_for(stage->sim, STAGE_LULL_MS);
    drill_produce(stage->orders, ACKS_ALL, 10);
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, " fenced:"), 0);
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, "orders-0: leader"), 0);
    drill_close(&stage->drill);
}

START_TEST(a_killed_leader_is_replaced_at_once)
{
    struct stage stage = open_stage(_i, 3);
    const int64_t start_us = sim_elapsed_us(stage.sim);
    drill_kill(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    drill_time(stage.drill, "replacing a killed leader", sim_elapsed_us(stage.sim) - start_us,
               100000);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_paused_broker_holds_writes_up_for_about_its_session)
{
    struct stage stage = open_stage(_i, 3);
    drill_pause(stage.c);
    stage_time_write(&stage, "a write after a follower was paused", 3000);
    drill_resume(stage.c);
    drill_await_isr_size(stage.orders, 3);
    drill_pause(stage.a);
    stage_time_write(&stage, "a write after the leader was paused", 3000);
    drill_close(&stage.drill);
}
END_TEST

static void pause_controller(int seed, int32_t controllers)
{
    struct stage stage = open_stage(seed, controllers);
    drill_pause(stage.controller);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    drill_resume(stage.controller);
    close_with_nobody_fenced(&stage);
}

/* KAFKA-15019. */
START_TEST(a_lone_controller_wakes_from_a_pause_and_fences_nobody)
{
    pause_controller(_i, 1);
}
END_TEST

START_TEST(nor_does_one_that_was_replaced_meanwhile)
{
    pause_controller(_i, 3);
}
END_TEST

START_TEST(sessions_that_close_together_fence_nobody)
{
    struct stage stage = open_stage(_i, 3);
    EACH (broker, stage.drill->brokers) {
        sim_reset_connections(stage.controller->machine, broker->machine);
    }
    close_with_nobody_fenced(&stage);
}
END_TEST

START_TEST(a_sync_that_outlasts_a_session_fences_nobody)
{
    struct stage stage = open_stage(_i, 1);
    stage_hang_disk(stage.a);
    stage_append(&stage, stage.a, NULL, 1);
    sim_run_for(stage.sim, 2000);
    sim_release_lanes(stage.a->machine);
    close_with_nobody_fenced(&stage);
}
END_TEST

/* KAFKA-18138. */
START_TEST(a_new_controller_fences_a_broker_that_died_with_the_old_one)
{
    struct stage stage = open_stage(_i, 3);
    struct load load = load_start(&stage);
    drill_kill(stage.controller);
    drill_kill(stage.a);
    stage_await_line(&stage, " fenced: broker 1");
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-13173. */
START_TEST(of_two_brokers_that_fall_silent_together_neither_succeeds_the_other)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i, .brokers = 4}, "on=1,2,3,4");
    drill_pause(stage.a);
    drill_pause(stage.b);
    stage_await_view(&stage, stage.c, stage.c, 2);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "orders-0: leader 1 -> 3"), 1);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(an_election_whose_push_died_with_its_controller_still_takes_effect)
{
    struct stage stage = open_stage(_i, 3);
    EACH (broker, stage.drill->brokers) {
        sim_hold(stage.controller->machine, broker->machine, DRILL_INTERNAL_PORT, 0);
    }
    drill_pause(stage.a);
    stage_await_line(&stage, "orders-0: leader 1 -> 2");
    drill_power_cut(stage.controller);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_eq(drill_describe(stage.orders)->leader_epoch, 1);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(with_no_controller_writes_go_on_until_a_follower_fails)
{
    struct stage stage = open_stage(_i, 1);
    drill_kill(stage.controller);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 10);

    drill_kill(stage.c);
    struct drill_call *write = stage_send_write(&stage, drill_connect(stage.a), ACKS_ALL, 1);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    ck_assert(!drill_call_is_over(write));
    drill_restart(stage.controller);
    ck_assert_int_eq(stage_outcome(write), KAFKA_NONE);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_clean_stop_needs_no_recovery_and_says_when_it_stops_writes)
{
    struct stage stage = open_stage(_i, 1);
    EACH (broker, stage.drill->brokers) {
        drill_stop(broker);
        stage_time_write(&stage, "a write after a clean stop", 500);
        drill_restart(broker);
        survey_await_health(stage.drill, DRILL_PATIENCE_MS);
    }
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "-> none"), 0);
    drill_stop(stage.b);
    drill_stop(stage.c);
    stage_await_line(&stage, "broker 3 is shutting down; below min.insync.replicas=2");
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_controller_whose_own_sync_hangs_fences_nobody)
{
    struct stage stage = open_stage(_i, 1);
    stage_hang_disk(stage.controller);
    ck_assert(!topic_try_create(stage.drill, "waiting", "replicas=3"));
    sim_run_for(stage.sim, STAGE_LULL_MS);
    sim_release_lanes(stage.controller->machine);
    close_with_nobody_fenced(&stage);
}
END_TEST

DRILL_SUITE(fencing, a_killed_leader_is_replaced_at_once,
            a_paused_broker_holds_writes_up_for_about_its_session,
            a_lone_controller_wakes_from_a_pause_and_fences_nobody,
            nor_does_one_that_was_replaced_meanwhile, sessions_that_close_together_fence_nobody,
            a_sync_that_outlasts_a_session_fences_nobody,
            a_new_controller_fences_a_broker_that_died_with_the_old_one,
            of_two_brokers_that_fall_silent_together_neither_succeeds_the_other,
            an_election_whose_push_died_with_its_controller_still_takes_effect,
            with_no_controller_writes_go_on_until_a_follower_fails,
            a_clean_stop_needs_no_recovery_and_says_when_it_stops_writes,
            a_controller_whose_own_sync_hangs_fences_nobody)
