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

/* Returns the run's trace. QUORUM_FIRST_SEED moves a soak run on to other seeds. */
static uint64_t run(int round, size_t voters)
{
    const char *first_seed = getenv("QUORUM_FIRST_SEED");
    const int seed = round + (first_seed != NULL ? (int)strtol(first_seed, NULL, 10) : 0);
    struct council *council = council_open(seed, voters);
    sim_conditions(council->sim)->network_delay_us = 200 << draw(council, 9);
    sim_conditions(council->sim)->job_delay_us = 200 << draw(council, 8);
    council_set_snapshot_interval(council, 1 << draw(council, 7));
    council_start(council);

    council->is_busy = true;
    for (int i = 0; i < FAULTS_PER_RUN; i++) {
        make_trouble(council);
    }
    council->is_busy = false;
    EACH (member, *council) {
        mend(member);
        sim_power_cut_at(member->node, 0);
        sim_crash_at(member->node, 0);
        sim_fail_at(member->node, 0, EIO);
    }
    council_run_for(council, 2000);
    member_write(council_await_agreement(council), 1);
    council_await_agreement(council);

    ck_assert_uint_ge(council->ledger.size / sizeof(int32_t), council->commits);
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "ignoring"), 0);
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "libraft has shut down"), 0);
    const uint64_t trace = sim_trace_hash(council->sim);
    council_close(&council);
    return trace;
}

START_TEST(one_voter_keeps_what_it_committed)
{
    run(_i, 1);
}
END_TEST

START_TEST(three_voters_keep_what_they_committed)
{
    run(_i, 3);
}
END_TEST

START_TEST(five_voters_keep_what_they_committed)
{
    run(_i, 5);
}
END_TEST

LOOP_SUITE(quorum_faults, 20, one_voter_keeps_what_it_committed,
           three_voters_keep_what_they_committed, five_voters_keep_what_they_committed)

START_TEST(a_seed_replays_exactly)
{
    const uint64_t trace = run(100, 3);
    ck_assert_uint_ne(run(101, 3), trace);
    ck_assert_uint_eq(run(100, 3), trace);
}
END_TEST

SUITE(quorum_replay, a_seed_replays_exactly)
