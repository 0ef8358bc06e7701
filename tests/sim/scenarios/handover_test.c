/* How often a leader that nobody can follow is replaced. These count elections in exact time. */
#include "tests/sim/drills/stage.h"

static struct stage strand_leader(int seed)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)seed}, "on=1,2,3");
    stage_cut(stage.a, stage.b);
    stage_cut(stage.a, stage.c);
    return stage;
}

START_TEST(a_handover_that_helps_is_the_last)
{
    struct stage stage = strand_leader(_i);
    drill_produce(stage.orders, ACKS_ALL, 10);
    sim_run_for(stage.sim, 30000);
    ck_assert_int_eq(drill_describe(stage.orders)->leader_epoch, 1);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 10);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(handovers_that_do_not_help_grow_rare)
{
    struct stage stage = strand_leader(_i);
    stage_cut(stage.b, stage.c);
    drill_produce(stage.orders, ACKS_LEADER, 1);

    /* The first after two lag limits, and the next ones 10, 20 and 40 s apart. */
    sim_run_for(stage.sim, 60000);
    ck_assert_int_eq(drill_describe(stage.orders)->leader_epoch, 3);
    drill_close(&stage.drill);
}
END_TEST

LOOP_SUITE(handover, 2, a_handover_that_helps_is_the_last, handovers_that_do_not_help_grow_rare)
