/* Links between nodes fail, while clients still reach every broker. */
#include "tests/sim/drills/stage.h"

static struct stage open_stage(int seed)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed, .controllers = 3}, "on=1,2,3");
}

/* Redpanda #2856. */
START_TEST(clients_leave_a_leader_that_is_cut_off_from_every_node)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    drill_isolate_from_peers(stage.a);
    stage_time_write(&stage, "a write after the leader was cut off", 5000);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(and_one_that_is_cut_off_only_from_the_controllers)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    drill_isolate_from_controllers(stage.a);
    drill_await_leader_other_than(stage.orders, stage.a);
    stage_time_write(&stage, "a write after the leader was replaced unawares", 5000);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_leader_that_is_cut_off_only_from_its_followers_hands_over)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    stage_cut(stage.a, stage.b);
    stage_cut(stage.a, stage.c);
    stage_time_write(&stage, "a write after the leader lost its followers", 15000);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(followers_that_lose_only_the_controllers_keep_the_partition_writable)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    drill_isolate_from_controllers(stage.b);
    drill_isolate_from_controllers(stage.c);
    stage_await_line(&stage, "fenced: broker 2");
    stage_await_line(&stage, "fenced: broker 3");
    load_finish(&load);
    stage_await_view(&stage, stage.a, stage.a, 3);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(a_controller_that_loses_every_broker_moves_nothing)
{
    struct stage stage = open_stage(_i);
    struct load load = load_start(&stage);
    EACH (broker, stage.drill->brokers) {
        drill_isolate_from_controllers(broker);
    }
    sim_run_for(stage.sim, STAGE_LULL_MS);
    load_finish(&load);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "orders-0: leader"), 0);
    drill_close(&stage.drill);
}
END_TEST

/* KAFKA-14154. The proposal reaches a controller that is still in office, and cannot commit. */
START_TEST(a_proposal_is_sent_again_to_the_next_controller)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i,
                                        .controllers = 3,
                                        .settings = STAGE_LAG_ONLY
                                        " controller.quorum.election.timeout.ms=1500"},
                   "on=1,2,3");
    drill_isolate_from_controllers(stage.controller);
    stage_cut(stage.a, stage.c);
    drill_produce(stage.orders, ACKS_ALL, 10);
    stage_await_view(&stage, stage.a, stage.a, 2);
    ck_assert_ptr_ne(drill_active_controller(stage.drill), stage.controller);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(network_partition, clients_leave_a_leader_that_is_cut_off_from_every_node,
            and_one_that_is_cut_off_only_from_the_controllers,
            a_leader_that_is_cut_off_only_from_its_followers_hands_over,
            followers_that_lose_only_the_controllers_keep_the_partition_writable,
            a_controller_that_loses_every_broker_moves_nothing,
            a_proposal_is_sent_again_to_the_next_controller)
