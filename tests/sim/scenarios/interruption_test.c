/* Faults that must land on one exact step, which only the simulator can arrange. */
#include "tests/sim/clients/producer.h"
#include "tests/sim/drill/damage.h"
#include "tests/sim/drills/stage.h"

START_TEST(what_a_killed_follower_left_in_the_page_cache_is_synced_before_it_counts)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = 1}, "on=1,2 min.insync.replicas=2");

    /* So large a batch goes straight to its segment, with a sync of its own. */
    sim_crash_at(stage.b->machine, (uint64_t)_i + 1);
    stage_append(&stage, stage.a, NULL, 20000);
    sim_run_for(stage.sim, 100);
    drill_kill(stage.b);
    drill_await_isr_size(stage.orders, 1);
    drill_restart(stage.b);
    drill_await_isr_size(stage.orders, 2);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 20000);

    stage_blackout(&stage, stage.a);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(killed_in_a_write, 6,
           what_a_killed_follower_left_in_the_page_cache_is_synced_before_it_counts)

/* KAFKA-8733. The followers need records that the leader has only on its disk. */
START_TEST(a_leader_whose_reads_hang_hands_over_to_a_witness)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1,2,3");
    drill_stop(stage.c);
    drill_stop(stage.b);
    stage_append(&stage, stage.a, NULL, 50);
    drill_stop(stage.a);
    drill_restart(stage.a);
    sim_hang_lanes(stage.a->machine, "log-read");
    stage_await_view(&stage, stage.a, stage.a, 1);

    drill_restart(stage.b);
    drill_restart(stage.c);
    stage_time_write(&stage, "a write while the leader's reads hang", 15000);
    ck_assert_ptr_eq(drill_leader(stage.orders), stage.b);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_log_that_is_mended_between_two_heartbeats_is_not_reported_again)
{
    struct stage stage = stage_open(
        (struct drill_shape){
            .settings = "log.scrub.interval.ms=1000 leader.imbalance.check.interval.seconds=0"},
        "on=1,2 segment.bytes=1024");
    ck_assert_ptr_nonnull(drill_flip_old_bit(stage.a, "orders-0").path);
    sim_hold(stage.b->machine, stage.a->machine, DRILL_INTERNAL_PORT, 0);
    stage_await_line(&stage, "broker 1 has a damaged log");
    drill_heal(stage.drill);
    stage_await_line(&stage, "orders-0 is whole again");
    sim_run_for(stage.sim, STAGE_LULL_MS);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "broker 1 has a damaged log"), 1);
    drill_close(&stage.drill);
}
END_TEST

static bool has_produced(void *producer)
{
    return producer_is_done(producer);
}

/* So many partitions take several commits to fence a broker, and the controller dies among them. */
START_TEST(a_fencing_that_a_failover_interrupts_is_finished)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3});
    struct sim *sim = drill_sim(drill);
    struct drill_topic *wide = drill_topic(drill, "wide", "partitions=2500");
    const struct producer_habits habits = {.acks = ACKS_ALL,
                                           .is_idempotent = true,
                                           .partition_count = wide->ledger.partition_count,
                                           .record_limit = 200,
                                           .pause_max_ms = 1,
                                           .batch_max_records = 1,
                                           .timeout_ms = 500};
    struct producer *producer = producer_open(&drill->site, &wide->ledger, habits);
    drill_await(drill, "the records", has_produced, producer, DRILL_PATIENCE_MS);
    producer_close(&producer);

    struct drill_node *controller = drill_active_controller(drill);
    drill_wipe(drill_broker(drill, 1));
    while (sim_count_diagnostics(sim, ": broker 1 re") == 0) {
        ck_assert_ptr_nonnull(sim_run_until_diagnostic(sim, DRILL_PATIENCE_MS));
    }
    drill_kill(controller);
    ck_assert_uint_lt(sim_count_diagnostics(sim, ": broker 1 re"), 2500);
    drill_restart(drill_broker(drill, 1));
    drill_close(&drill);
}
END_TEST

SUITE(mended_log, a_log_that_is_mended_between_two_heartbeats_is_not_reported_again)
SUITE(interruption, a_leader_whose_reads_hang_hands_over_to_a_witness,
      a_fencing_that_a_failover_interrupts_is_finished)
