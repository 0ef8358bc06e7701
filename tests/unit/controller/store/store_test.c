/* What a controller sees of the store: its office, its commits, and who succeeds it. */
#include "tests/unit/controller/quorum/council.h"

static struct member *open_with_office(int seed, size_t voters)
{
    struct council *council = council_open(seed, voters);
    council_start(council);
    return council_await_office(council, 0);
}

START_TEST(a_commit_reports_its_changes_and_reaches_everyone)
{
    struct member *active = open_with_office(_i, 1 + 2 * ((size_t)_i % 3));
    struct council *council = active->council;
    ck_assert_int_eq(active->epoch, 1);

    struct multi_op op = {0};
    multi_op_check(&op, BYTES("a"), STORE_ABSENT);
    multi_op_put(&op, BYTES("a"), BYTES("one"));
    multi_op_delete(&op, BYTES("b"));
    ck_assert_int_eq(member_commit(active, &op), STORE_COMMITTED);
    ck_assert_bytes_eq(buffer_bytes(&active->changes), BYTES("put a@2 delete b "));

    multi_op_check(&op, BYTES("a"), STORE_ABSENT);
    multi_op_put(&op, BYTES("a"), BYTES("two"));
    ck_assert_int_eq(member_commit(active, &op), STORE_STALE);
    ck_assert_uint_eq(active->changes.size, 0);

    council_await_agreement(council);
    EACH (member, *council) {
        ck_assert_bytes_eq(member_value(member, "a"), BYTES("one"));
    }
    council_close(&council);
}
END_TEST

START_TEST(each_restart_of_a_lone_voter_begins_an_epoch)
{
    struct member *lone = open_with_office(_i, 1);
    struct council *council = lone->council;
    for (int32_t epoch = 1; epoch <= 3; epoch++) {
        ck_assert_int_eq(lone->epoch, epoch);
        ck_assert_uint_eq(member_value(lone, "ledger").size, council->ledger.size);
        member_write(lone, 2);
        sim_power_cut(lone->node);
        council_start(council);
        council_await_office(council, epoch);
    }
    council_close(&council);
}
END_TEST

START_TEST(a_resignation_leads_to_a_new_epoch_that_sees_the_last_write)
{
    struct member *active = open_with_office(_i, 3);
    struct council *council = active->council;
    member_begin_write(active);
    council_run_for(council, 1);
    store_resign(active->store);

    ck_assert_ptr_eq(council_await_office(council, 1), active);
    ck_assert_int_eq(store_revision(active->store), 3);
    member_write(active, 1);
    council_close(&council);
}
END_TEST

START_TEST(a_refused_port_ends_the_wait_for_a_killed_leader)
{
    struct member *old = open_with_office(_i, 3);
    struct council *council = old->council;
    member_write(old, 3);
    sim_crash(old->node);

    council_run_for(council, COUNCIL_TIMEOUT_MS * 2 / 3);
    const struct member *successor = council_active(council);
    ck_assert_ptr_nonnull(successor);
    ck_assert_bytes_eq(member_value(successor, "ledger"), buffer_bytes(&council->ledger));
    council_close(&council);
}
END_TEST

START_TEST(a_paused_leader_is_replaced_and_its_late_write_is_dropped)
{
    struct member *old = open_with_office(_i, 3);
    struct council *council = old->council;
    sim_pause(old->node);
    struct member *successor = council_await_office(council, 1);
    member_write(successor, 2);

    struct multi_op op = {0};
    multi_op_put(&op, BYTES("late"), BYTES("write"));
    member_begin(old, &op);
    multi_op_deinit(&op);
    sim_resume(old->node);

    ck_assert_ptr_eq(council_await_agreement(council), successor);
    member_write(successor, 1);
    ck_assert(bytes_is_null(member_value(successor, "late")));
    ck_assert_uint_eq(council->commits, 3);
    council_close(&council);
}
END_TEST

START_TEST(a_minority_commits_nothing_and_leaves_office)
{
    struct member *old = open_with_office(_i, 5);
    struct council *council = old->council;
    for (size_t steps = 2; steps < 5; steps++) {
        sim_cut(old->node, member_after(old, steps)->node);
        sim_cut(member_after(old, 1)->node, member_after(old, steps)->node);
    }
    member_begin_write(old);
    council_run_for(council, 5000);
    ck_assert_int_eq(old->epoch, 0);
    ck_assert_uint_eq(council->ledger.size, 0);
    ck_assert_uint_eq(strlen(member_voters(old)), strlen("012?3?4?"));

    member_write(council_await_office(council, 1), 1);
    sim_heal_all(council->sim);
    council_await_agreement(council);
    ck_assert_uint_eq(council->ledger.size, sizeof(int32_t));
    council_close(&council);
}
END_TEST

/* Returns the leader, once it has lost the lead with a write that nobody else has received. */
static struct member *strand_a_write(int seed)
{
    struct member *old = open_with_office(seed, 3);
    struct council *council = old->council;
    council_await_agreement(council);
    member_isolate(old);

    /* With no check of its own, so that only the epoch can stop it. */
    struct multi_op op = {0};
    multi_op_put(&op, BYTES("late"), BYTES("write"));
    multi_op_put(&op, BYTES("later"), BYTES("write"));
    member_begin(old, &op);
    multi_op_deinit(&op);
    council_run_for(council, 10);
    for (size_t steps = 1; steps < 3; steps++) {
        sim_reset_connections(old->node, member_after(old, steps)->node);
    }
    return old;
}

START_TEST(a_queued_write_fails_whole_if_another_has_held_office)
{
    struct member *old = strand_a_write(_i);
    struct council *council = old->council;
    struct member *successor = council_await_office(council, 1);
    struct member *third = member_after(old, successor == member_after(old, 1) ? 2 : 1);

    /* The third misses a write, so only the old leader can follow the successor. */
    sim_heal_all(council->sim);
    council_await_agreement(council);
    sim_crash(third->node);
    member_write(successor, 1);
    sim_crash(successor->node);
    ck_assert(member_start(third));

    ck_assert_ptr_eq(council_await_office(council, 2), old);
    ck_assert(bytes_is_null(member_value(old, "late")) &&
              bytes_is_null(member_value(old, "later")));
    ck_assert_uint_gt(sim_count_diagnostics(council->sim, "failed whole on the epoch check"), 0);
    council_close(&council);
}
END_TEST

START_TEST(a_follower_that_comes_back_deposes_nobody)
{
    struct member *active = open_with_office(_i, 3);
    struct council *council = active->council;
    struct member *follower = member_after(active, 1);

    member_isolate(follower);
    council_run_for(council, 8000);
    sim_heal_all(council->sim);
    council_run_for(council, 1000);

    sim_pause(follower->node);
    council_run_for(council, 3000);
    sim_resume(follower->node);
    council_run_for(council, 1000);

    sim_crash(follower->node);
    council_start(council);
    council_run_for(council, 1000);
    ck_assert_int_eq(active->epoch, 1);
    council_close(&council);
}
END_TEST

START_TEST(slow_disks_and_a_paused_machine_cause_no_election)
{
    struct member *active = open_with_office(_i, 3);
    struct council *council = active->council;
    council_await_agreement(council);
    sim_conditions(council->sim)->job_delay_us = 1000 * 1000;
    member_write(active, 5);

    EACH (member, *council) {
        sim_pause(member->node);
    }
    council_run_for(council, 5000);
    EACH (member, *council) {
        sim_resume(member->node);
    }
    member_write(active, 1);
    council_run_for(council, 1000);
    ck_assert_int_eq(active->epoch, 1);
    council_close(&council);
}
END_TEST

START_TEST(a_leader_whose_disk_hangs_gives_way)
{
    struct member *old = open_with_office(_i, 3);
    struct council *council = old->council;
    sim_hang_lanes(old->node, "");
    member_begin_write(old);

    struct member *successor = council_await_office(council, 1);
    ck_assert_int_eq(old->epoch, 0);
    member_write(successor, 1);
    sim_release_lanes(old->node);
    ck_assert_ptr_eq(council_await_agreement(council), successor);
    council_close(&council);
}
END_TEST

START_TEST(an_idle_quorum_leaves_its_disks_alone)
{
    struct member *active = open_with_office(_i, 3);
    struct council *council = active->council;
    council_await_agreement(council);
    uint64_t operations[COUNCIL_MAX] = {0};
    for (size_t i = 0; i < council->count; i++) {
        operations[i] = sim_disk_counts(council->items[i].node).operations;
    }
    council_run_for(council, 5000);
    for (size_t i = 0; i < council->count; i++) {
        ck_assert_uint_eq(sim_disk_counts(council->items[i].node).operations, operations[i]);
    }
    council_close(&council);
}
END_TEST

LOOP_SUITE(store, 3, a_commit_reports_its_changes_and_reaches_everyone,
           each_restart_of_a_lone_voter_begins_an_epoch,
           a_resignation_leads_to_a_new_epoch_that_sees_the_last_write,
           a_refused_port_ends_the_wait_for_a_killed_leader,
           a_paused_leader_is_replaced_and_its_late_write_is_dropped,
           a_queued_write_fails_whole_if_another_has_held_office,
           a_minority_commits_nothing_and_leaves_office, a_follower_that_comes_back_deposes_nobody,
           slow_disks_and_a_paused_machine_cause_no_election, a_leader_whose_disk_hangs_gives_way,
           an_idle_quorum_leaves_its_disks_alone)
