/* Ways to lose committed records. drill_close fails each test in which one was lost. */
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

enum {
    MOMENT_MS = 20,
    LONG_WAIT_MS = 10000,
};

static void cut_between(struct drill_node *a, struct drill_node *b)
{
    sim_cut(drill_machine(a), drill_machine(b));
}

static void lose_all_unsynced(struct drill_node *node)
{
    sim_set_power_loss(drill_machine(node), SIM_LOSS_TOTAL);
    drill_power_cut(node);
}

START_TEST(a_returning_leader_drops_what_only_it_had)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
    drill_produce(orders, ACKS_ALL, 100);

    struct drill_node *old_leader = drill_leader(orders);
    drill_isolate_from_peers(old_leader);
    drill_produce(orders, ACKS_LEADER, 20);
    drill_await_leader_other_than(orders, old_leader);
    drill_kill(old_leader);
    drill_produce(orders, ACKS_ALL, 50);

    drill_heal(drill);
    drill_restart(old_leader);
    drill_await_isr_size(orders, 3);
    ck_assert_int_eq(drill_consume_all(orders), 150);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "offsets from 100 to 120"), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_newer_uncommitted_tail_does_not_beat_the_witnesses)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,3,2");
    struct drill_node *a = drill_broker(drill, 1);
    struct drill_node *b = drill_broker(drill, 2);
    struct drill_node *c = drill_broker(drill, 3);
    drill_produce(orders, ACKS_ALL, 10);

    cut_between(a, c);
    cut_between(b, c);
    drill_produce(orders, ACKS_LEADER, 1); /* Only b copies it. */
    sim_run_for(drill_sim(drill), MOMENT_MS);
    drill_kill(a);
    ck_assert_ptr_eq(drill_leader(orders), c);
    drill_produce(orders, ACKS_LEADER, 5); /* Longer and of a newer epoch, but nobody copies it. */
    sim_run_for(drill_sim(drill), MOMENT_MS);
    drill_kill(c);

    ck_assert_ptr_eq(drill_leader(orders), b);
    drill_restart(a);
    drill_await_isr_size(orders, 2);
    ck_assert_int_eq(drill_consume_all(orders), 11);

    drill_kill(a);
    drill_kill(b);
    drill_heal(drill);
    drill_restart(c);
    sim_run_for(drill_sim(drill), LONG_WAIT_MS);
    drill_restart(a);
    drill_restart(b);
    ck_assert_ptr_ne(drill_leader(orders), c);
    drill_close(&drill);
}
END_TEST

START_TEST(a_follower_counts_from_the_moment_that_it_is_proposed)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct sim *sim = drill_sim(drill);
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,3,2");
    struct drill_node *leader = drill_broker(drill, 1);
    struct drill_node *joiner = drill_broker(drill, 3);
    drill_produce(orders, ACKS_ALL, 10);
    drill_kill(joiner);
    drill_await_isr_size(orders, 2);
    cut_between(leader, joiner);
    drill_restart(joiner);
    sim_run_for(sim, MOMENT_MS);

    /* The controller admits the joiner, and the leader never hears of it. */
    sim_cut_one_way(drill_machine(drill_controller(drill, 1)), drill_machine(leader));
    sim_heal(drill_machine(leader), drill_machine(joiner));
    sim_run_for(sim, MOMENT_MS);
    ck_assert_uint_eq(
        sim_count_diagnostics(sim, "orders-0: leader 1, leader epoch 0, ISR [1,2] ->"), 1);

    cut_between(leader, joiner);
    drill_produce(orders, ACKS_ALL, 10);
    ck_assert_ptr_eq(drill_await_leader_other_than(orders, leader), joiner);
    drill_close(&drill);
}
END_TEST

START_TEST(a_majority_that_may_lack_the_records_elects_nobody)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3 durability=relaxed");
    struct drill_node *a = drill_broker(drill, 1);
    struct drill_node *b = drill_broker(drill, 2);
    struct drill_node *c = drill_broker(drill, 3);
    drill_kill(c);
    drill_await_isr_size(orders, 2);
    drill_produce(orders, ACKS_ALL, 100);

    drill_kill(a);
    lose_all_unsynced(b);
    drill_restart(b);
    drill_restart(c);
    sim_run_for(drill_sim(drill), LONG_WAIT_MS);
    ck_assert_int_eq(drill_describe(orders)->leader_id, -1);

    drill_restart(a);
    ck_assert_ptr_eq(drill_leader(orders), a);
    drill_close(&drill);
}
END_TEST

START_TEST(a_leader_that_restarts_unseen_does_not_resume_its_epoch)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=3");
    drill_produce(orders, ACKS_ALL, 10);
    struct drill_node *leader = drill_leader(orders);
    const int32_t epoch = drill_describe(orders)->leader_epoch;

    /* The followers get these, and the leader's own disk does not. */
    drill_kill(drill_controller(drill, 1));
    sim_hang_lanes(drill_machine(leader), "");
    drill_produce(orders, ACKS_LEADER, 5);
    sim_run_for(drill_sim(drill), MOMENT_MS);
    lose_all_unsynced(leader);
    drill_restart(leader);

    sim_run_for(drill_sim(drill), LONG_WAIT_MS);
    ck_assert_ptr_null(survey_topic(survey_broker(leader), BYTES("orders")));

    drill_restart(drill_controller(drill, 1));
    drill_produce(orders, ACKS_ALL, 10);
    ck_assert_int_gt(drill_describe(orders)->leader_epoch, epoch);
    ck_assert_int_eq(drill_consume_all(orders), 25);
    drill_close(&drill);
}
END_TEST

START_TEST(a_leader_that_returns_first_with_an_empty_disk_waits_for_the_others)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i});
    struct drill_topic *orders = drill_topic(drill, "orders", "on=1,2,3");
    drill_produce(orders, ACKS_ALL, 100);

    /* One by one, so that the leader is the last member of the ISR. */
    drill_kill(drill_broker(drill, 3));
    drill_await_isr_size(orders, 2);
    drill_kill(drill_broker(drill, 2));
    drill_await_isr_size(orders, 1);
    drill_wipe(drill_broker(drill, 1));
    drill_restart(drill_broker(drill, 1));
    sim_run_for(drill_sim(drill), LONG_WAIT_MS);
    ck_assert_int_eq(drill_describe(orders)->leader_id, -1);

    drill_restart(drill_broker(drill, 2));
    ck_assert_ptr_eq(drill_leader(orders), drill_broker(drill, 2));
    drill_await_isr_size(orders, 2);
    ck_assert_int_eq(drill_consume_all(orders), 100);
    drill_close(&drill);
}
END_TEST

START_TEST(a_power_cut_of_every_node_loses_only_relaxed_records)
{
    struct drill *drill = drill_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3});
    struct drill_topic *orders = drill_topic(drill, "orders", "segment.bytes=4096");
    struct drill_topic *clicks = drill_topic(drill, "clicks", "durability=relaxed");
    clicks->ledger.is_waived = true;
    drill_produce(orders, ACKS_ALL, 300);
    drill_produce(clicks, ACKS_ALL, 300);

    EACH (node, drill->nodes) {
        lose_all_unsynced(node);
    }
    EACH (node, drill->nodes) {
        drill_restart(node);
    }
    ck_assert_int_eq(drill_consume_all(orders), 300);
    ck_assert_int_lt(drill_consume_all(clicks), 300);
    drill_produce(clicks, ACKS_ALL, 10);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(recovery, 4, a_returning_leader_drops_what_only_it_had,
           a_newer_uncommitted_tail_does_not_beat_the_witnesses,
           a_follower_counts_from_the_moment_that_it_is_proposed,
           a_majority_that_may_lack_the_records_elects_nobody,
           a_leader_that_restarts_unseen_does_not_resume_its_epoch,
           a_leader_that_returns_first_with_an_empty_disk_waits_for_the_others,
           a_power_cut_of_every_node_loses_only_relaxed_records)
