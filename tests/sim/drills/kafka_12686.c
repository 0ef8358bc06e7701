/*
 * KAFKA-12686. A LeaderAndIsr overtook the reply to an AlterIsr, the leader made another proposal,
 * and the late reply erased it. The ISR then could not change until the next election.
 *
 * Here broker 1 proposes to drop broker 3, and then to take it back, while the first exchange is
 * disturbed in each way.
 */
#include "tests/sim/drills/stage.h"

/* For the leader to make its second proposal, which nobody can see until it is sent. */
#define PROPOSING_MS 300

static struct stage open_stage(int seed)
{
    return stage_open((struct drill_shape){.seed = (uint64_t)seed, .settings = STAGE_LAG_ONLY},
                      "on=1,2,3");
}

static void hold(const struct stage *stage, uint16_t port)
{
    sim_hold(stage->controller->machine, stage->a->machine, port, 0);
}

static void release(const struct stage *stage, uint16_t port)
{
    sim_release(stage->controller->machine, stage->a->machine, port);
}

#define REPLIES DRILL_CONTROLLER_PORT
#define PUSHES DRILL_INTERNAL_PORT

static void make_c_lag(const struct stage *stage)
{
    stage_cut(stage->a, stage->c);
    stage_append(stage, stage->a, NULL, 1);
}

static void let_c_catch_up(const struct stage *stage)
{
    stage_heal(stage->a, stage->c);
    sim_run_for(stage->sim, PROPOSING_MS);
}

/* The ISR grows, shrinks and grows again, all in the first leader epoch. */
static void close_stage(struct stage *stage)
{
    stage_await_view(stage, stage->a, stage->a, 3);
    stage_cut(stage->a, stage->b);
    drill_produce(stage->orders, ACKS_ALL, 10);
    stage_await_view(stage, stage->a, stage->a, 2);
    stage_heal(stage->a, stage->b);
    stage_await_view(stage, stage->a, stage->a, 3);
    ck_assert_int_eq(drill_describe(stage->orders)->leader_epoch, 0);
    drill_close(&stage->drill);
}

START_TEST(a_reply_that_the_push_overtook_leaves_the_next_proposal_alone)
{
    struct stage stage = open_stage(_i);
    hold(&stage, REPLIES);
    make_c_lag(&stage);
    stage_await_view(&stage, stage.a, stage.a, 2);
    let_c_catch_up(&stage);
    release(&stage, REPLIES);
    close_stage(&stage);
}
END_TEST

START_TEST(a_push_that_the_reply_overtook_changes_nothing)
{
    struct stage stage = open_stage(_i);
    hold(&stage, PUSHES);
    make_c_lag(&stage);
    stage_await_view(&stage, stage.b, stage.a, 2);
    stage_heal(stage.a, stage.c);
    stage_await_view(&stage, stage.b, stage.a, 3);
    release(&stage, PUSHES);
    close_stage(&stage);
}
END_TEST

/* Also KAFKA-14144. The leader sends the committed proposal a second time. */
START_TEST(a_leader_that_loses_both_reply_and_push_learns_the_result)
{
    struct stage stage = open_stage(_i);
    hold(&stage, REPLIES);
    hold(&stage, PUSHES);
    make_c_lag(&stage);
    stage_await_view(&stage, stage.b, stage.a, 2);
    let_c_catch_up(&stage);
    sim_reset_connections(stage.controller->machine, stage.a->machine);
    release(&stage, REPLIES);
    stage_await_view(&stage, stage.b, stage.a, 3);
    release(&stage, PUSHES);
    close_stage(&stage);
}
END_TEST

START_TEST(a_proposal_that_is_lost_is_sent_again)
{
    struct stage stage = open_stage(_i);
    sim_hold(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT, 0);
    make_c_lag(&stage);
    sim_run_for(stage.sim, 2 * PROPOSING_MS);
    sim_reset_connections(stage.controller->machine, stage.a->machine);
    sim_release(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT);
    stage_await_view(&stage, stage.a, stage.a, 2);
    let_c_catch_up(&stage);
    close_stage(&stage);
}
END_TEST

START_TEST(a_rejection_that_comes_after_a_newer_push_leaves_the_next_proposal_alone)
{
    struct stage stage = open_stage(_i);
    sim_hold(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT, 0);
    make_c_lag(&stage);
    sim_run_for(stage.sim, 2 * PROPOSING_MS);

    /* The controller drops broker 2, which outdates the proposal that is being held. */
    drill_kill(stage.b);
    stage_await_view(&stage, stage.a, stage.a, 2);
    sim_release(stage.a->machine, stage.controller->machine, DRILL_CONTROLLER_PORT);
    drill_restart(stage.b);
    let_c_catch_up(&stage);
    close_stage(&stage);
}
END_TEST

DRILL_SUITE(kafka_12686, a_reply_that_the_push_overtook_leaves_the_next_proposal_alone,
            a_push_that_the_reply_overtook_changes_nothing,
            a_leader_that_loses_both_reply_and_push_learns_the_result,
            a_proposal_that_is_lost_is_sent_again,
            a_rejection_that_comes_after_a_newer_push_leaves_the_next_proposal_alone)
