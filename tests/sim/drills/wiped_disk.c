/* A broker returns under its old id with a new disk. */
#include "tests/sim/drills/stage.h"

/* For the leader to make its proposal, which nobody can see while it is held. */
#define PROPOSING_MS 300

START_TEST(each_broker_in_turn_is_rebuilt_from_the_others)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1,2,3 segment.bytes=4096");
    struct load load = load_start(&stage);
    EACH (broker, stage.drill->brokers) {
        drill_wipe(broker);
        load_await_flow(&load);
        drill_restart(broker);
        survey_await_health(stage.drill, DRILL_PATIENCE_MS);
    }
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-14139. */
START_TEST(a_proposal_to_admit_a_broker_does_not_outlive_its_disk)
{
    struct stage stage = stage_open(
        (struct drill_shape){.seed = (uint64_t)_i, .settings = STAGE_LAG_ONLY}, "on=1,2,3");
    drill_stop(stage.c);
    stage_cut(stage.a, stage.c);
    drill_restart(stage.c);
    stage_await_view(&stage, stage.c, stage.a, 2);

    sim_hold(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT, 0);
    stage_heal(stage.a, stage.c);
    sim_run_for(stage.sim, PROPOSING_MS);
    stage_cut(stage.a, stage.c);
    drill_wipe(stage.c);
    drill_restart(stage.c);
    stage_await_line(&stage, "with a new disk");

    sim_release(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_uint_eq(
        sim_count_diagnostics(stage.sim, "orders-0: leader 1, leader epoch 0, ISR [1,2] ->"), 0);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(wiped_disk, each_broker_in_turn_is_rebuilt_from_the_others,
            a_proposal_to_admit_a_broker_does_not_outlive_its_disk)
