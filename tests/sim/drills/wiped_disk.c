/* A disk fails, or a node returns under its old id with a new one. */
#include "tests/sim/drill/recover.h"
#include "tests/sim/drills/stage.h"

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

static bool has_caught_up(void *context)
{
    const struct stage *stage = context;
    EACH (follower, drill_position(stage->a, stage->orders)->followers) {
        if (follower->broker_id == stage->c->id && follower->durable_end == STAGE_RECORDS) {
            return true;
        }
    }
    return false;
}

static int32_t partition_epoch(const struct stage *stage)
{
    return drill_explain(stage->b, "orders", 0)->partition.partition_epoch;
}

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
    drill_await(stage.drill, "broker 3 to be proposed", has_caught_up, &stage, DRILL_PATIENCE_MS);
    stage_cut(stage.a, stage.c);
    drill_wipe(stage.c);
    drill_restart(stage.c);
    stage_await_line(&stage, "with a new disk");

    /* Writes wait for broker 3 until the refusal, which takes a partition epoch. */
    const int32_t epoch = partition_epoch(&stage);
    sim_release(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_gt(partition_epoch(&stage), epoch);
    ck_assert_uint_eq(
        sim_count_diagnostics(stage.sim, "orders-0: leader 1, leader epoch 0, ISR [1,2] ->"), 0);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(every_controller_in_turn_loses_its_disk)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
    EACH (controller, drill->controllers) {
        drill_produce(orders, ACKS_ALL, 10);
        drill_replace_controller(controller);
    }
    drill_kill(drill_active_controller(drill));
    drill_kill(drill_leader(orders));
    ck_assert_int_eq(drill_consume_all(orders), 30);
    drill_close(&drill);
}
END_TEST

START_TEST(brokers_keep_their_logs_from_a_lone_controller_that_starts_empty)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1,2,3");
    drill_wipe(stage.controller);
    const size_t registered = sim_count_diagnostics(stage.sim, "registered with controller");
    drill_restart(stage.controller);
    drill_kill(stage.a);
    drill_restart(stage.a);
    stage_await_line(&stage, "were founded anew");
    sim_run_for(stage.sim, STAGE_LULL_MS);

    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "registered with controller"), registered);
    EACH (broker, stage.drill->brokers) {
        drill_kill(broker);
        ck_assert_int_eq(stage_stored_end(broker), STAGE_RECORDS);
    }
    drill_abandon(&stage.drill);
}
END_TEST

/* One error can meet an operation that does not matter, so they come until one does. */
static bool fail_until_fenced(void *context)
{
    const struct stage *stage = context;
    node_fail_disk(stage->a);
    return sim_count_diagnostics(stage->sim, "fenced: broker 1 has a failed disk") > 0;
}

START_TEST(a_leader_whose_disk_fails_gives_way_and_stays_out_until_it_is_restarted)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1,2,3");
    struct load load = load_start(&stage);
    stage.drill->site.faulty_disks |= 1U << stage.a->id;
    sim_note(stage.sim, "fail the disk of broker-1");
    drill_await(stage.drill, "the failure to be noticed", fail_until_fenced, &stage,
                DRILL_PATIENCE_MS);
    load_finish(&load);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    stage_await_view(&stage, stage.a, stage.b, 2);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(wiped_disk, each_broker_in_turn_is_rebuilt_from_the_others,
            a_proposal_to_admit_a_broker_does_not_outlive_its_disk,
            every_controller_in_turn_loses_its_disk,
            brokers_keep_their_logs_from_a_lone_controller_that_starts_empty,
            a_leader_whose_disk_fails_gives_way_and_stays_out_until_it_is_restarted)
