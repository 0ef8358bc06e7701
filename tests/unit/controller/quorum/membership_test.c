/* How a quorum is founded, and how its voters come and go. */
#include "tests/unit/controller/quorum/council.h"

#define ADD false
#define REMOVE true

static struct member *open_with_writes(int seed, size_t voters)
{
    struct council *council = council_open(seed, voters);
    council_start(council);
    member_write(council_await_agreement(council), 3);
    return council_await_agreement(council);
}

static void replace_disk(struct member *member)
{
    sim_crash(member->node);
    member_reformat(member);
    ck_assert(member_start(member));
}

static void assert_refused(struct member *subject, bool is_removal, const char *reason)
{
    const struct council *council = subject->council;
    ck_assert_int_eq(member_change(subject, is_removal), CHANGE_REFUSED);
    ck_assert_msg(strstr(council->change.reason.message, reason) != NULL, "%s",
                  council->change.reason.message);
}

static void assert_no_office(struct council *council)
{
    council_run_for(council, 5000);
    ck_assert_ptr_null(council_active(council));
}

START_TEST(a_quorum_is_founded_once_all_agree_on_who_they_are)
{
    struct council *council = council_open(_i, 3);
    struct member *last = &council->items[2];
    ck_assert(member_start(&council->items[0]) && member_start(&council->items[1]));
    assert_no_office(council);

    last->settings.voters.items[1].id = 7;
    ck_assert(member_start(last));
    assert_no_office(council);
    ck_assert_uint_gt(sim_count_diagnostics(council->sim, "has other ids"), 0);

    sim_crash(last->node);
    last->settings.voters.items[1].id = 1;
    council_start(council);
    ck_assert_str_eq(member_voters(council_await_agreement(council)), "012");
    council_close(&council);
}
END_TEST

static bool is_founded(void *context)
{
    return member_voters(context)[0] != '\0';
}

/* Voters 0 and 1 commit. Voter 2 has said that it is there, and has heard nothing since. */
static struct council *open_without_the_third(int seed)
{
    struct council *council = council_open(seed, 3);
    sim_cut(council->items[1].node, council->items[2].node);
    council_start(council);
    council_await(council, is_founded, &council->items[0]);
    sim_crash(council->items[2].node);
    member_write(council_await_agreement(council), 3);
    sim_heal_all(council->sim);
    return council;
}

START_TEST(a_reformatted_voter_helps_elect_nobody_even_if_they_never_met)
{
    struct council *council = open_without_the_third(_i);
    struct member *wiped = &council->items[_i % 2];
    struct member *keeper = &council->items[1 - _i % 2];
    sim_crash(keeper->node);
    replace_disk(wiped);

    /* These two are a majority, and neither has the writes. */
    ck_assert(member_start(&council->items[2]));
    assert_no_office(council);

    council_start(council);
    ck_assert_ptr_eq(council_await_office(council, 1), keeper);
    member_write(keeper, 1);
    ck_assert_int_eq(store_revision(wiped->store), 0);
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "takes no part in the quorum"), 1);
    council_close(&council);
}
END_TEST

START_TEST(a_voter_that_does_not_know_that_it_is_one_still_votes)
{
    struct council *council = open_without_the_third(_i);
    sim_crash(council->items[0].node);
    ck_assert(member_start(&council->items[2]));
    ck_assert_str_eq(member_voters(&council->items[2]), "");
    member_write(council_await_office(council, 1), 1);
    council_close(&council);
}
END_TEST

START_TEST(each_voter_in_turn_is_replaced_under_its_own_id)
{
    struct council *council = open_with_writes(_i, 3)->council;
    EACH (member, *council) {
        replace_disk(member);
        council_run_for(council, 1000);
        assert_refused(member, ADD, "`ballast controller remove");
        ck_assert_int_eq(member_change(member, REMOVE), CHANGE_DONE);
        ck_assert_int_eq(member_change(member, ADD), CHANGE_DONE);
        member_write(council_await_agreement(council), 1);
    }
    const struct member *active = council_await_agreement(council);
    ck_assert_str_eq(member_voters(active), "012");
    ck_assert_uint_eq(member_value(active, "ledger").size, 6 * sizeof(int32_t));
    council_close(&council);
}
END_TEST

START_TEST(a_lone_voter_hands_over_to_others_that_its_settings_never_named)
{
    struct member *founder = open_with_writes(_i, 1);
    struct council *council = founder->council;
    assert_refused(founder, REMOVE, "the only voter");
    for (int i = 0; i < 2; i++) {
        struct member *newcomer = council_add_newcomer(council);
        council_start(council);
        ck_assert_int_eq(member_change(newcomer, ADD), CHANGE_DONE);
    }
    ck_assert_int_eq(member_change(founder, REMOVE), CHANGE_DONE);
    ck_assert_uint_eq(sim_count_diagnostics(council->sim, "stepping aside"), 1);

    /* The founder runs on, and disturbs nobody. */
    struct member *active = council_await_agreement(council);
    const int32_t epoch = active->epoch;
    council_run_for(council, 5000);
    ck_assert_int_eq(active->epoch, epoch);

    EACH (member, *council) {
        sim_power_cut(member->node);
    }
    council_start(council);
    active = council_await_agreement(council);
    ck_assert_str_eq(member_voters(active), "12");
    member_write(active, 1);
    council_close(&council);
}
END_TEST

START_TEST(a_newcomer_gets_no_vote_until_it_has_the_log)
{
    struct member *lone = open_with_writes(_i, 1);
    struct council *council = lone->council;
    struct member *newcomer = council_add_newcomer(council);
    council_start(council);
    sim_hang_lanes(newcomer->node, "");
    member_begin_change(newcomer, ADD);
    council_run_for(council, 2000);
    member_write(lone, 1);
    ck_assert_str_eq(member_voters(lone), "0");

    sim_release_lanes(newcomer->node);
    ck_assert_int_eq(member_change(newcomer, ADD), CHANGE_DONE);
    ck_assert_str_eq(member_voters(lone), "01");
    council_close(&council);
}
END_TEST

START_TEST(a_removal_that_would_leave_no_majority_is_refused)
{
    struct member *active = open_with_writes(_i, 3);
    struct council *council = active->council;
    sim_crash(member_after(active, 1)->node);
    council_run_for(council, 1000);
    assert_refused(member_after(active, 2), REMOVE, "only 1 of the 2 voters");
    assert_refused(active, REMOVE, "only 1 of the 2 voters");
    member_write(active, 1);
    council_close(&council);
}
END_TEST

START_TEST(a_lone_voter_does_not_reuse_a_term_that_a_newcomer_has_seen)
{
    struct member *lone = open_with_writes(_i, 1);
    struct council *council = lone->council;
    struct member *newcomer = council_add_newcomer(council);
    council_start(council);
    member_begin_change(newcomer, ADD);
    council_await(council, is_founded, newcomer);
    council->change.subject = NULL;
    council_run_for(council, 500);

    /* The newcomer stores a write that the leader loses. */
    sim_hang_lanes(lone->node, "");
    member_begin_write(lone);
    council_run_for(council, 100);
    sim_power_cut(lone->node);

    council_start(council);
    member_write(council_await_office(council, 1), 2);
    ck_assert_int_eq(member_change(newcomer, ADD), CHANGE_DONE);
    council_await_agreement(council);
    ck_assert_bytes_eq(member_value(newcomer, "ledger"), member_value(lone, "ledger"));
    council_close(&council);
}
END_TEST

START_TEST(voters_may_move)
{
    struct council *council = open_with_writes(_i, 3)->council;
    EACH (member, *council) {
        sim_crash(member->node);
        EACH (voter, member->settings.voters) {
            voter->address.port++;
        }
    }
    council_start(council);
    member_write(council_await_office(council, 1), 1);
    council_close(&council);
}
END_TEST

LOOP_SUITE(quorum_membership, 4, a_quorum_is_founded_once_all_agree_on_who_they_are,
           a_reformatted_voter_helps_elect_nobody_even_if_they_never_met,
           a_voter_that_does_not_know_that_it_is_one_still_votes,
           each_voter_in_turn_is_replaced_under_its_own_id,
           a_lone_voter_hands_over_to_others_that_its_settings_never_named,
           a_newcomer_gets_no_vote_until_it_has_the_log,
           a_removal_that_would_leave_no_majority_is_refused,
           a_lone_voter_does_not_reuse_a_term_that_a_newcomer_has_seen, voters_may_move)
