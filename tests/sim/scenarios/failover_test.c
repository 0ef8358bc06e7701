/* Who is fenced, who is not, and how soon writes go on. All times are virtual. */
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

enum {
    LONG_WAIT_MS = 10000
};

struct scene {
    struct drill *drill;
    struct sim *sim;
    struct drill_topic *orders;
    struct drill_node *leader;
    int32_t leader_epoch;
};

/* Broker 1 leads. Odd rounds have three controllers, and even ones have one. */
static struct scene scene_open(int round)
{
    struct scene scene = {.drill = drill_open((struct drill_shape){
                              .seed = (uint64_t)round, .controllers = round % 2 == 1 ? 3 : 1})};
    scene.sim = drill_sim(scene.drill);
    scene.orders = drill_topic(scene.drill, "orders", "on=1,2,3");
    drill_produce(scene.orders, ACKS_ALL, 10);
    scene.leader = drill_leader(scene.orders);
    scene.leader_epoch = drill_describe(scene.orders)->leader_epoch;
    return scene;
}

static void assert_nothing_moved(const struct scene *scene)
{
    drill_produce(scene->orders, ACKS_ALL, 10);
    const struct metadata_response_partition *partition = drill_describe(scene->orders);
    ck_assert_int_eq(partition->leader_epoch, scene->leader_epoch);
    ck_assert_uint_eq(partition->isr_nodes.count, 3);
}

static int64_t time_a_write_ms(const struct scene *scene)
{
    const int64_t start_ms = sim_elapsed_ms(scene->sim);
    drill_produce(scene->orders, ACKS_ALL, 1);
    return sim_elapsed_ms(scene->sim) - start_ms;
}

START_TEST(a_killed_leader_is_replaced_at_once)
{
    struct scene scene = scene_open(_i);
    const int64_t start_us = sim_elapsed_us(scene.sim);
    drill_kill(scene.leader);
    drill_await_leader_other_than(scene.orders, scene.leader);
    drill_time(scene.drill, "the failover", sim_elapsed_us(scene.sim) - start_us, 100000);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_paused_broker_holds_writes_up_for_about_its_session)
{
    struct scene scene = scene_open(_i);
    drill_pause(drill_broker(scene.drill, 1 + _i / 2));
    ck_assert_int_lt(time_a_write_ms(&scene), 3000);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_broker_with_a_hung_disk_gives_way)
{
    struct scene scene = scene_open(_i);
    sim_hang_lanes(drill_machine(drill_broker(scene.drill, 1 + _i / 2)), "");
    ck_assert_int_lt(time_a_write_ms(&scene), 7000);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_paused_controller_wakes_and_fences_nobody)
{
    struct scene scene = scene_open(_i);
    struct drill_node *controller = drill_active_controller(scene.drill);
    drill_pause(controller);
    sim_run_for(scene.sim, LONG_WAIT_MS);
    drill_resume(controller);
    sim_run_for(scene.sim, LONG_WAIT_MS);

    assert_nothing_moved(&scene);
    ck_assert_uint_eq(sim_count_diagnostics(scene.sim, " fenced:"), 0);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(sessions_that_close_together_fence_nobody)
{
    struct scene scene = scene_open(_i);
    struct drill_node *controller = drill_active_controller(scene.drill);
    EACH (broker, scene.drill->brokers) {
        sim_reset_connections(drill_machine(controller), drill_machine(broker));
    }
    sim_run_for(scene.sim, LONG_WAIT_MS);

    assert_nothing_moved(&scene);
    ck_assert_uint_eq(sim_count_diagnostics(scene.sim, " fenced:"), 0);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(followers_that_lose_only_the_controllers_keep_the_partition_writable)
{
    struct scene scene = scene_open(_i);
    drill_isolate_from_controllers(drill_broker(scene.drill, 2));
    drill_isolate_from_controllers(drill_broker(scene.drill, 3));
    sim_run_for(scene.sim, LONG_WAIT_MS);
    assert_nothing_moved(&scene);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_leader_that_loses_only_the_controllers_lets_clients_go)
{
    struct scene scene = scene_open(_i);
    drill_isolate_from_controllers(scene.leader);
    drill_await_leader_other_than(scene.orders, scene.leader);
    ck_assert_int_lt(time_a_write_ms(&scene), 5000);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(writes_go_on_with_every_controller_down)
{
    struct scene scene = scene_open(_i);
    EACH (controller, scene.drill->controllers) {
        drill_kill(controller);
    }
    sim_run_for(scene.sim, LONG_WAIT_MS);
    assert_nothing_moved(&scene);
    ck_assert_int_eq(drill_consume_all(scene.orders), 20);
    drill_close(&scene.drill);
}
END_TEST

START_TEST(a_rolling_restart_needs_no_recovery)
{
    struct scene scene = scene_open(_i);
    EACH (broker, scene.drill->brokers) {
        drill_stop(broker);
        ck_assert_int_lt(time_a_write_ms(&scene), 500);
        drill_restart(broker);
        survey_await_health(scene.drill, DRILL_PATIENCE_MS);
    }
    ck_assert_uint_eq(sim_count_diagnostics(scene.sim, "-> none"), 0);
    drill_close(&scene.drill);
}
END_TEST

LOOP_SUITE(failover, 4, a_killed_leader_is_replaced_at_once,
           a_paused_broker_holds_writes_up_for_about_its_session,
           a_broker_with_a_hung_disk_gives_way, a_paused_controller_wakes_and_fences_nobody,
           sessions_that_close_together_fence_nobody,
           followers_that_lose_only_the_controllers_keep_the_partition_writable,
           a_leader_that_loses_only_the_controllers_lets_clients_go,
           writes_go_on_with_every_controller_down, a_rolling_restart_needs_no_recovery)
