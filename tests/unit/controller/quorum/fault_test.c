/* Random faults under a steady stream of writes. The council checks safety after every step. */
#include <errno.h>
#include <stdlib.h>

#include "tests/unit/controller/quorum/council.h"

#define FAULTS_PER_RUN 40

enum fault {
    FAULT_CRASH,
    FAULT_POWER_CUT,
    FAULT_POWER_CUT_IN_WRITE,
    FAULT_CRASH_IN_WRITE,
    FAULT_DISK_ERROR,
    FAULT_HUNG_DISK,
    FAULT_PAUSE,
    FAULT_ISOLATE,
    FAULT_CUT_ONE_WAY,
    FAULT_RESET,
    FAULT_RESIGN,
    FAULT_BLACKOUT,
};

static int64_t draw(struct council *council, uint64_t bound)
{
    return (int64_t)sim_random_below(council->sim, bound);
}

static void strike_link(enum fault fault, const struct member *victim)
{
    struct council *council = victim->council;
    const struct member *other = member_after(victim, (size_t)draw(council, council->count));
    if (other != victim && fault == FAULT_RESET) {
        sim_reset_connections(victim->node, other->node);
    } else if (other != victim) {
        sim_cut_one_way(victim->node, other->node);
    }
}

static void strike(enum fault fault, struct member *victim)
{
    struct council *council = victim->council;
    const uint64_t soon = 1 + (uint64_t)draw(council, 20);
    sim_note(council->sim, "fault %d strikes %s", fault, sim_node_name(victim->node));
    switch (fault) {
    case FAULT_CRASH:
        sim_crash(victim->node);
        break;
    case FAULT_POWER_CUT:
        sim_power_cut(victim->node);
        break;
    case FAULT_POWER_CUT_IN_WRITE:
        sim_power_cut_at(victim->node, soon);
        break;
    case FAULT_CRASH_IN_WRITE:
        sim_crash_at(victim->node, soon);
        break;
    case FAULT_DISK_ERROR:
        sim_fail_at(victim->node, soon, EIO);
        break;
    case FAULT_HUNG_DISK:
        sim_hang_lanes(victim->node, "");
        break;
    case FAULT_PAUSE:
        sim_pause(victim->node);
        break;
    case FAULT_ISOLATE:
        member_isolate(victim);
        break;
    case FAULT_CUT_ONE_WAY:
    case FAULT_RESET:
        strike_link(fault, victim);
        break;
    case FAULT_RESIGN:
        store_resign(victim->store);
        break;
    case FAULT_BLACKOUT:
        EACH (member, *council) {
            sim_power_cut(member->node);
        }
        break;
    }
}

static void mend(struct member *member)
{
    if (member->store == NULL) {
        ck_assert_msg(member_start(member), "%s", member->failure.message);
    }
    sim_resume(member->node);
    sim_release_lanes(member->node);
    for (size_t steps = 1; steps < member->council->count; steps++) {
        sim_heal(member->node, member_after(member, steps)->node);
    }
}

static void make_trouble(struct council *council)
{
    struct member *victim = council_active(council);
    if (victim == NULL || draw(council, 2) == 0) {
        victim = &council->items[draw(council, council->count)];
    }
    if (victim->store != NULL) {
        strike((enum fault)draw(council, FAULT_BLACKOUT + 1), victim);
    }
    council_run_for(council, draw(council, draw(council, 2) == 0 ? 20 : 900));
    EACH (member, *council) {
        if (draw(council, 2) == 0) {
            mend(member);
        }
    }
    council_run_for(council, draw(council, 200));
}

/* Asks for any change, whatever became of the last. */
static void shuffle_voters(struct council *council)
{
    if (council->change.outcome != CHANGE_PENDING || draw(council, 3) == 0) {
        member_begin_change(&council->items[draw(council, council->count)], draw(council, 2) == 0);
    }
}

/* Takes one voter's disk at a time, and has it removed and added again. */
static void replace_voters(struct council *council)
{
    struct member *subject = council->change.subject;
    const bool is_done = council->change.outcome == CHANGE_DONE;
    if (subject == NULL || (is_done && !council->change.is_removal)) {
        subject = &council->items[draw(council, council->count)];
        sim_crash(subject->node);
        member_reformat(subject);
        member_begin_change(subject, true);
    } else if (council->change.outcome != CHANGE_PENDING) {
        member_begin_change(subject, !is_done);
    }
}

static void finish_replacing(struct council *council)
{
    council_start(council);
    ck_assert_int_eq(member_change(council->change.subject, true), CHANGE_DONE);
    ck_assert_int_eq(member_change(council->change.subject, false), CHANGE_DONE);
}

/* Returns the run's trace. QUORUM_FIRST_SEED moves a soak run on to other seeds. */
static uint64_t run(int round, size_t voters, size_t newcomers, void (*operate)(struct council *))
{
    const char *first_seed = getenv("QUORUM_FIRST_SEED");
    const int seed = round + (first_seed != NULL ? (int)strtol(first_seed, NULL, 10) : 0);
    struct council *council = council_open(seed, voters);
    for (size_t i = 0; i < newcomers; i++) {
        council_add_newcomer(council);
    }
    sim_conditions(council->sim)->network_delay_us = 200 << draw(council, 9);
    sim_conditions(council->sim)->job_delay_us = 200 << draw(council, 8);
    council_set_snapshot_interval(council, 1 << draw(council, 7));
    council_start(council);
    if (operate != NULL) {
        council_await_agreement(council);
    }

    council->is_busy = true;
    for (int i = 0; i < FAULTS_PER_RUN; i++) {
        if (operate != NULL) {
            operate(council);
        }
        make_trouble(council);
    }
    council->change.outcome = CHANGE_DONE;
    council->is_busy = false;
    EACH (member, *council) {
        mend(member);
        sim_power_cut_at(member->node, 0);
        sim_crash_at(member->node, 0);
        sim_fail_at(member->node, 0, EIO);
    }
    council_run_for(council, 2000);
    if (operate == replace_voters) {
        finish_replacing(council);
    }
    member_write(council_await_agreement(council), 1);
    council_await_agreement(council);

    ck_assert_uint_ge(council->ledger.size / sizeof(int32_t), council->commits);
    /* Only a newcomer that greets the founders before they have founded is worth a complaint. */
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "ignoring"),
                      sim_count_diagnostics(council->sim, "has other ids"));
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "libraft has shut down"), 0);
    const uint64_t trace = sim_trace_hash(council->sim);
    council_close(&council);
    return trace;
}

START_TEST(one_voter_keeps_what_it_committed)
{
    run(_i, 1, 0, NULL);
}
END_TEST

START_TEST(three_voters_keep_what_they_committed)
{
    run(_i, 3, 0, NULL);
}
END_TEST

START_TEST(five_voters_keep_what_they_committed)
{
    run(_i, 5, 0, NULL);
}
END_TEST

LOOP_SUITE(quorum_faults, 20, one_voter_keeps_what_it_committed,
           three_voters_keep_what_they_committed, five_voters_keep_what_they_committed)

START_TEST(voters_come_and_go_in_any_order)
{
    const size_t voters = 1 + (size_t)_i % 3;
    run(_i, voters, 2, shuffle_voters);
}
END_TEST

START_TEST(voters_lose_their_disks_and_are_replaced)
{
    run(_i, _i % 3 == 0 ? 5 : 3, 0, replace_voters);
}
END_TEST

LOOP_SUITE(quorum_changes, 12, voters_come_and_go_in_any_order,
           voters_lose_their_disks_and_are_replaced)

START_TEST(a_seed_replays_exactly)
{
    const uint64_t trace = run(100, 3, 0, NULL);
    ck_assert_uint_ne(run(101, 3, 0, NULL), trace);
    ck_assert_uint_eq(run(100, 3, 0, NULL), trace);
}
END_TEST

SUITE(quorum_replay, a_seed_replays_exactly)
