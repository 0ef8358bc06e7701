#include "broker/partition/leader.h"
#include "tests/unit/harness.h"

enum {
    LAG_MAX_MS = 3000
};

/* A leader of three replicas that all hold, and have committed, ten records. */
struct trio {
    struct leader leader;
    struct follower_progress followers[2];
};

static struct instant at_ms(int64_t ms)
{
    return (struct instant){ms * 1000};
}

static struct leader_effects fetch(struct trio *trio, size_t follower, int64_t durable_end,
                                   int64_t now_ms)
{
    leader_on_fetch(&trio->leader, &trio->followers[follower],
                    (struct fetch_report){.broker_epoch = 7, .durable_end = durable_end},
                    at_ms(now_ms));
    return leader_decide(&trio->leader, at_ms(now_ms));
}

static struct leader_effects write_to(struct trio *trio, int64_t end_offset, int64_t now_ms)
{
    leader_on_append(&trio->leader, end_offset, at_ms(now_ms));
    trio->leader.durable_end = end_offset;
    return leader_decide(&trio->leader, at_ms(now_ms));
}

static void trio_init(struct trio *trio, enum isr_membership first, enum isr_membership second)
{
    trio->leader = (struct leader){.end_offset = 10,
                                   .durable_end = 10,
                                   .high_watermark = 10,
                                   .epoch_start = 10,
                                   .min_isr = 2,
                                   .lag_max_ms = LAG_MAX_MS,
                                   .is_established = true,
                                   .followers = trio->followers,
                                   .follower_count = 2};
    for (size_t i = 0; i < 2; i++) {
        trio->followers[i] = leader_new_follower(&trio->leader, (int32_t)i + 2, at_ms(0));
        trio->followers[i].membership = i == 0 ? first : second;
        trio->followers[i].is_eligible = true;
    }
}

START_TEST(the_watermark_is_the_lowest_durable_end_of_the_isr)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    write_to(&trio, 20, 1);

    ck_assert(!fetch(&trio, 0, 20, 2).watermark_moved);
    ck_assert(fetch(&trio, 1, 15, 3).watermark_moved);
    ck_assert_int_eq(trio.leader.high_watermark, 15);
}
END_TEST

START_TEST(the_leaders_own_sync_counts)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    leader_on_append(&trio.leader, 20, at_ms(1));
    fetch(&trio, 0, 20, 2);
    ck_assert(!fetch(&trio, 1, 20, 2).watermark_moved);

    trio.leader.durable_end = 20;
    ck_assert(leader_decide(&trio.leader, at_ms(3)).watermark_moved);
}
END_TEST

START_TEST(the_watermark_stands_still_below_min_isr_whoever_is_joining)
{
    struct trio trio;
    trio_init(&trio, ISR_OUT, ISR_OUT);
    ck_assert(!write_to(&trio, 20, 1).watermark_moved);

    const struct leader_effects effects = fetch(&trio, 0, 20, 2);
    ck_assert(effects.propose_isr);
    ck_assert(!effects.watermark_moved);

    trio.followers[0].membership = ISR_IN;
    ck_assert(leader_decide(&trio.leader, at_ms(3)).watermark_moved);
}
END_TEST

START_TEST(a_joining_follower_holds_back_the_watermark)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    ck_assert(fetch(&trio, 1, 10, 1).propose_isr);
    ck_assert_int_eq(trio.followers[1].joining_broker_epoch, 7);

    write_to(&trio, 20, 2);
    ck_assert(!fetch(&trio, 0, 20, 60000).watermark_moved);
    ck_assert(fetch(&trio, 1, 15, 60001).watermark_moved);
    ck_assert_int_eq(trio.leader.high_watermark, 15);
}
END_TEST

START_TEST(a_follower_at_a_stale_watermark_does_not_join)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    trio.leader.high_watermark = 4;

    ck_assert(!fetch(&trio, 1, 4, 1).propose_isr);
    ck_assert(!fetch(&trio, 1, 9, 2).propose_isr);
    ck_assert(fetch(&trio, 1, 10, 3).propose_isr);
}
END_TEST

START_TEST(a_follower_that_may_not_join_is_neither_proposed_nor_waited_for)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    trio.followers[1].is_eligible = false;
    ck_assert(!fetch(&trio, 1, 10, 1).propose_isr);

    write_to(&trio, 20, 2);
    ck_assert(fetch(&trio, 0, 20, 3).watermark_moved);
}
END_TEST

START_TEST(a_follower_one_round_trip_behind_steady_writes_gets_in)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    write_to(&trio, 20, 1);
    fetch(&trio, 0, 20, 2);
    ck_assert(!fetch(&trio, 1, 10, 3).propose_isr);

    write_to(&trio, 30, 4);
    ck_assert(!fetch(&trio, 0, 30, 5).watermark_moved);
    ck_assert(fetch(&trio, 1, 20, 6).propose_isr);
}
END_TEST

START_TEST(a_follower_that_gains_fast_is_not_waited_for_until_it_has_stopped)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    const int64_t times_ms[] = {1000, 1200, 1240, 1248, 1250, 1252};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++) {
        const int64_t end = trio.leader.end_offset;
        write_to(&trio, end + 10, times_ms[i]);
        fetch(&trio, 0, end + 10, times_ms[i]);
        ck_assert_int_eq(trio.leader.high_watermark, end + 10);
        fetch(&trio, 1, end, times_ms[i]);
    }
    ck_assert_int_eq(trio.followers[1].membership, ISR_CLOSING);
}
END_TEST

START_TEST(the_wait_for_a_close_follower_ends_when_it_falls_back)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    write_to(&trio, 20, 1);
    fetch(&trio, 0, 20, 2);
    fetch(&trio, 1, 10, 3);
    write_to(&trio, 30, 4);
    fetch(&trio, 0, 30, 5);

    ck_assert(leader_needs_tick(&trio.leader));
    ck_assert(leader_decide(&trio.leader, at_ms(300)).watermark_moved);
    ck_assert_int_eq(trio.leader.high_watermark, 30);
}
END_TEST

START_TEST(a_lagging_follower_counts_until_the_controller_removes_it)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    fetch(&trio, 1, 10, 0);
    write_to(&trio, 20, 1000);
    fetch(&trio, 0, 20, 1001);
    ck_assert(!leader_decide(&trio.leader, at_ms(1000 + LAG_MAX_MS)).propose_isr);

    const struct leader_effects effects = leader_decide(&trio.leader, at_ms(1001 + LAG_MAX_MS));
    ck_assert(effects.propose_isr);
    ck_assert(!effects.watermark_moved);
    ck_assert(!leader_proposes(&trio.followers[1]));

    trio.followers[1].membership = ISR_OUT;
    ck_assert(leader_decide(&trio.leader, at_ms(5000)).watermark_moved);
}
END_TEST

START_TEST(there_is_one_proposal_at_a_time)
{
    struct trio trio;
    trio_init(&trio, ISR_OUT, ISR_OUT);
    ck_assert(fetch(&trio, 0, 10, 1).propose_isr);
    ck_assert(!fetch(&trio, 1, 10, 2).propose_isr);
    ck_assert(!leader_proposes(&trio.followers[1]));
}
END_TEST

START_TEST(an_idle_partition_needs_no_tick_and_loses_no_follower)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    ck_assert(leader_needs_tick(&trio.leader));
    fetch(&trio, 0, 10, 1);
    fetch(&trio, 1, 10, 1);

    ck_assert(!leader_needs_tick(&trio.leader));
    ck_assert(!write_to(&trio, 20, 3600000).propose_isr);
}
END_TEST

START_TEST(a_stalled_leader_does_not_blame_its_followers)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    write_to(&trio, 20, 1);
    leader_forgive_lag(&trio.leader, at_ms(10000));
    ck_assert(!leader_decide(&trio.leader, at_ms(10000)).propose_isr);
}
END_TEST

START_TEST(nothing_commits_until_every_member_of_a_new_partition_has_its_log)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    trio.leader.is_fresh = true;
    write_to(&trio, 20, 1);
    ck_assert(!fetch(&trio, 0, 20, 2).propose_isr);

    const struct leader_effects effects = fetch(&trio, 1, 20, 3);
    ck_assert(effects.propose_isr && trio.leader.proposal_ends_fresh);
    ck_assert(!effects.watermark_moved);
}
END_TEST

START_TEST(a_new_partition_stays_fresh_while_it_cannot_commit)
{
    struct trio trio;
    trio_init(&trio, ISR_OUT, ISR_OUT);
    trio.leader.is_fresh = true;
    ck_assert(!leader_decide(&trio.leader, at_ms(1)).propose_isr);
    ck_assert(fetch(&trio, 0, 10, 2).propose_isr && trio.leader.proposal_ends_fresh);
}
END_TEST

START_TEST(a_leader_is_stranded_only_while_no_follower_gains_on_it)
{
    struct trio trio;
    trio_init(&trio, ISR_OUT, ISR_OUT);
    ck_assert(!leader_is_stranded(&trio.leader, at_ms(LAG_MAX_MS)));
    for (int64_t step = 1; step < 5; step++) {
        fetch(&trio, 0, step, step * LAG_MAX_MS);
        ck_assert(!leader_is_stranded(&trio.leader, at_ms((step + 1) * LAG_MAX_MS)));
    }
    fetch(&trio, 0, 4, 5 * (int64_t)LAG_MAX_MS);
    ck_assert(leader_is_stranded(&trio.leader, at_ms(5 * (int64_t)LAG_MAX_MS + 1)));

    trio_init(&trio, ISR_IN, ISR_OUT);
    ck_assert(!leader_is_stranded(&trio.leader, at_ms(10 * (int64_t)LAG_MAX_MS)));
}
END_TEST

/* Writes never pause, and the second follower confirms each after `delay_ms`. */
static bool joins_from_behind(int64_t delay_ms)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    for (int64_t now_ms = 0; now_ms < 10 * delay_ms && !trio.leader.is_proposing; now_ms += 10) {
        write_to(&trio, 10 + now_ms, now_ms);
        fetch(&trio, 0, 10 + now_ms, now_ms);
        fetch(&trio, 1, MAX(10 + now_ms - delay_ms, 0), now_ms);
    }
    return trio.followers[1].membership == ISR_JOINING;
}

START_TEST(a_follower_that_is_always_far_behind_gets_in_if_it_could_stay)
{
    ck_assert(joins_from_behind(300));
    ck_assert(joins_from_behind(LAG_MAX_MS / 2));
    ck_assert(!joins_from_behind(LAG_MAX_MS));
}
END_TEST

/* The second follower stalls until it is removed, and catches up. Returns how long it stays out. */
static int64_t stall(struct trio *trio, int64_t *now_ms)
{
    struct follower_progress *follower = &trio->followers[1];
    const int64_t end = trio->leader.end_offset + 1;
    write_to(trio, end, *now_ms);
    fetch(trio, 0, end, *now_ms);
    *now_ms += LAG_MAX_MS + 1;
    ck_assert(leader_decide(&trio->leader, at_ms(*now_ms)).propose_isr);
    follower->membership = ISR_OUT;
    trio->leader.is_proposing = false;

    const int64_t caught_up_ms = *now_ms;
    for (fetch(trio, 1, end, *now_ms); follower->membership != ISR_JOINING;) {
        ck_assert(leader_needs_tick(&trio->leader));
        *now_ms += 100;
        leader_decide(&trio->leader, at_ms(*now_ms));
    }
    follower->membership = ISR_IN;
    trio->leader.is_proposing = false;
    return *now_ms - caught_up_ms;
}

START_TEST(a_follower_that_keeps_stalling_waits_longer_each_time_unless_it_is_needed)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_IN);
    int64_t now_ms = 0;
    static const int64_t waits_ms[] = {0, 1000, 2000, 4000, 8000, 8000};
    for (size_t i = 0; i < COUNT_OF(waits_ms); i++) {
        ck_assert_int_eq(stall(&trio, &now_ms), waits_ms[i]);
    }
    trio.leader.min_isr = 3;
    ck_assert_int_eq(stall(&trio, &now_ms), 0);

    trio.leader.min_isr = 2;
    now_ms += 60000;
    ck_assert_int_eq(stall(&trio, &now_ms), 0);
}
END_TEST

static bool is_proposed_after(struct trio *trio, struct fetch_report report)
{
    leader_on_fetch(&trio->leader, &trio->followers[1], report, at_ms(1));
    return leader_decide(&trio->leader, at_ms(1)).propose_isr;
}

START_TEST(a_report_that_a_withdrawal_has_overtaken_admits_nobody)
{
    struct trio trio;
    trio_init(&trio, ISR_IN, ISR_OUT);
    ck_assert(
        !is_proposed_after(&trio, (struct fetch_report){.sent_at_us = 2, .is_withdrawn = true}));
    ck_assert(!is_proposed_after(&trio, (struct fetch_report){.sent_at_us = 1, .durable_end = 10}));
    ck_assert(is_proposed_after(&trio, (struct fetch_report){.sent_at_us = 3, .durable_end = 10}));
}
END_TEST

SUITE(leader, a_report_that_a_withdrawal_has_overtaken_admits_nobody,
      a_follower_that_gains_fast_is_not_waited_for_until_it_has_stopped,
      a_follower_that_is_always_far_behind_gets_in_if_it_could_stay,
      a_follower_that_keeps_stalling_waits_longer_each_time_unless_it_is_needed,
      a_new_partition_stays_fresh_while_it_cannot_commit,
      the_watermark_is_the_lowest_durable_end_of_the_isr, the_leaders_own_sync_counts,
      the_watermark_stands_still_below_min_isr_whoever_is_joining,
      a_joining_follower_holds_back_the_watermark, a_follower_at_a_stale_watermark_does_not_join,
      a_follower_that_may_not_join_is_neither_proposed_nor_waited_for,
      a_follower_one_round_trip_behind_steady_writes_gets_in,
      the_wait_for_a_close_follower_ends_when_it_falls_back,
      a_lagging_follower_counts_until_the_controller_removes_it, there_is_one_proposal_at_a_time,
      an_idle_partition_needs_no_tick_and_loses_no_follower,
      a_stalled_leader_does_not_blame_its_followers,
      nothing_commits_until_every_member_of_a_new_partition_has_its_log,
      a_leader_is_stranded_only_while_no_follower_gains_on_it)
