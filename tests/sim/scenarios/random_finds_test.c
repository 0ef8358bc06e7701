/* What random runs found, by the fewest steps that lead there. */
#include "tests/sim/drills/stage.h"

START_TEST(an_emptied_log_that_was_in_sync_after_a_loss_keeps_its_offsets)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i,
                                        .settings = "log.retention.check.interval.ms=100"},
                   "on=1,2,3 durability=relaxed retention.ms=5000");
    stage.orders->ledger.is_waived = true;
    stage_blackout(&stage, NULL);
    drill_await_isr_size(stage.orders, 3);
    drill_produce(stage.orders, ACKS_ALL, 10);
    sim_run_for(stage.sim, 6000);

    const size_t resets = sim_count_diagnostics(stage.sim, "starting again");
    struct drill_node *leader = drill_leader(stage.orders);
    drill_pause(leader);
    drill_await_leader_other_than(stage.orders, leader);
    drill_resume(leader);
    drill_await_isr_size(stage.orders, 3);
    ck_assert_uint_eq(sim_count_diagnostics(stage.sim, "starting again"), resets);
    drill_abandon(&stage.drill);
}
END_TEST

LOOP_SUITE(random_finds, 3, an_emptied_log_that_was_in_sync_after_a_loss_keeps_its_offsets)
