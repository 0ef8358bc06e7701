/* When brokers are fenced, and when they are not. Times are the simulator's. */
#include "tests/unit/controller/office/stage.h"

#define FENCINGS(stage) sim_count_diagnostics((stage)->sim, "fenced: broker")

START_TEST(a_killed_leader_is_replaced_at_once)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    sim_crash(stage->actors[1].node);
    sim_run_for(stage->sim, 50);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2,3]");
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, "fenced: broker 1 refused connections"), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(a_stopped_leader_is_replaced_at_its_own_timeout_and_told_so_later)
{
    struct stage *stage = stage_open(_i);
    struct actor *first = &stage->actors[1];
    first->script.session_timeout_ms = 300;
    stage_restart(stage, first);
    const struct key orders = stage_partition(stage, "orders");

    sim_pause(first->node);
    sim_run_for(stage->sim, 200);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 1, isr [1,2,3]");
    sim_run_for(stage->sim, 150);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2,3]");

    sim_resume(first->node);
    sim_run_for(stage->sim, 100);
    ck_assert_str_eq(actor_view(first, orders), "leader 2, isr [2,3]");
    ck_assert(!image_broker(&first->image, 1)->is_fenced);
    stage_close(&stage);
}
END_TEST

START_TEST(reset_connections_fence_nobody)
{
    struct stage *stage = stage_open(_i);
    for (int32_t id = 1; id <= STAGE_BROKERS; id++) {
        sim_reset_connections(stage->controller_node, stage->actors[id].node);
    }
    sim_run_for(stage->sim, 5000);
    ck_assert_uint_eq(FENCINGS(stage), 0);
    stage_close(&stage);
}
END_TEST

START_TEST(a_paused_controller_does_not_blame_the_brokers)
{
    struct stage *stage = stage_open(_i);
    sim_cut(stage->controller_node,
            stage->actors[1].node); /* Its heartbeats are not even queued. */
    sim_pause(stage->controller_node);
    sim_run_for(stage->sim, 2500);
    sim_resume(stage->controller_node);
    sim_run_for(stage->sim, 500);
    sim_heal_all(stage->sim);
    sim_run_for(stage->sim, 5000);
    ck_assert_uint_eq(FENCINGS(stage), 0);
    stage_close(&stage);
}
END_TEST

START_TEST(brokers_that_fall_silent_together_are_handed_nothing)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    sim_pause(stage->actors[1].node);
    sim_run_for(stage->sim, 150);
    sim_pause(stage->actors[2].node);
    sim_run_for(stage->sim, 2500);
    ck_assert_uint_eq(FENCINGS(stage), 0);
    sim_run_for(stage->sim, 500);
    ck_assert_str_eq(actor_view(&stage->actors[3], orders), "leader 3, isr [1,2,3]");
    ck_assert_int_eq(actor_role(&stage->actors[3], orders)->leader_epoch, 1);
    stage_close(&stage);
}
END_TEST

START_TEST(a_new_controller_finds_a_broker_that_died_with_the_old_one)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    sim_crash(stage->actors[1].node);
    stage_restart_controller(stage);
    sim_run_for(stage->sim, 200);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2,3]");
    ck_assert_uint_eq(FENCINGS(stage), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(a_new_controller_gives_a_silent_broker_its_grace)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    sim_pause(stage->actors[1].node);
    stage_restart_controller(stage);
    sim_run_for(stage->sim, 1800);
    ck_assert_uint_eq(FENCINGS(stage), 0);
    sim_run_for(stage->sim, 300);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2,3]");
    stage_close(&stage);
}
END_TEST

START_TEST(a_stalled_disk_costs_a_broker_its_seats_until_it_moves_again)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    struct actor *first = &stage->actors[1];
    first->script.disk_busy_ms = 5000;
    sim_run_for(stage->sim, 150);
    ck_assert_str_eq(actor_view(first, orders), "leader 2, isr [2,3]");

    sim_reset_connections(stage->controller_node, first->node);
    sim_run_for(stage->sim, 1000);
    ck_assert_uint_eq(sim_count_diagnostics(stage->sim, "unfenced"), 0);

    first->script.disk_busy_ms = 0;
    sim_run_for(stage->sim, 150);
    ck_assert(!image_broker(&first->image, 1)->is_fenced);
    stage_close(&stage);
}
END_TEST

START_TEST(a_broker_that_takes_no_pushes_cannot_keep_leading)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    server_close(&stage->actors[1].server);
    stage_partition(stage, "news");
    sim_run_for(stage->sim, 4000);
    ck_assert_uint_eq(FENCINGS(stage), 0);
    sim_run_for(stage->sim, 1500);
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2,3]");
    stage_close(&stage);
}
END_TEST

START_TEST(a_shutdown_is_allowed_only_once_the_successor_knows)
{
    struct stage *stage = stage_open(_i);
    const struct key orders = stage_partition(stage, "orders");
    struct actor *first = &stage->actors[1];
    sim_pause(stage->actors[2].node);
    first->script.wants_shutdown = true;
    sim_run_for(stage->sim, 500);
    ck_assert_str_eq(actor_view(first, orders), "leader 2, isr [2,3]");
    ck_assert(!first->may_shut_down);

    sim_resume(stage->actors[2].node);
    ck_assert(sim_run_until(stage->sim, sim_flag_is_set, &first->may_shut_down, 200));
    ck_assert_str_eq(actor_view(&stage->actors[2], orders), "leader 2, isr [2,3]");
    stage_close(&stage);
}
END_TEST

START_TEST(an_old_connection_that_closes_late_does_not_end_the_new_session)
{
    struct stage *stage = stage_open(_i);
    struct actor *actor = &stage->actors[1];
    struct link *old = actor->link;
    actor->link = link_open(sim_node_loop(actor->node),
                            &(struct link_options){.address = stage_controller_address(stage),
                                                   .keyring = &stage->keyring});
    sim_run_for(stage->sim, 500);
    const size_t full_roles_count = actor->full_roles_count;

    link_close(&old);
    sim_run_for(stage->sim, 5000);
    ck_assert_uint_eq(actor->full_roles_count, full_roles_count);
    ck_assert_uint_eq(FENCINGS(stage), 0);
    stage_close(&stage);
}
END_TEST

LOOP_SUITE(fencing, 4, a_killed_leader_is_replaced_at_once,
           a_stopped_leader_is_replaced_at_its_own_timeout_and_told_so_later,
           reset_connections_fence_nobody, a_paused_controller_does_not_blame_the_brokers,
           brokers_that_fall_silent_together_are_handed_nothing,
           a_new_controller_finds_a_broker_that_died_with_the_old_one,
           a_new_controller_gives_a_silent_broker_its_grace,
           a_stalled_disk_costs_a_broker_its_seats_until_it_moves_again,
           a_broker_that_takes_no_pushes_cannot_keep_leading,
           a_shutdown_is_allowed_only_once_the_successor_knows,
           an_old_connection_that_closes_late_does_not_end_the_new_session)
