/* Each test leads one real voter into a fault of libraft, and fails if its guard is taken out. */
#include "tests/unit/controller/quorum/puppet.h"

#define assert_acknowledged(puppet, expected_term, expected_index)                                 \
    do {                                                                                           \
        ck_assert_int_eq((puppet).heard.append_result.term, expected_term);                        \
        ck_assert_int_eq((puppet).heard.append_result.rejected_index, 0);                          \
        ck_assert_int_eq((puppet).heard.append_result.last_index, expected_index);                 \
    } while (0)

static int64_t revision(const struct stage *stage)
{
    return store_revision(stage->real->store);
}

/* The real voter holds uncommitted entries from index 2 on, from a leader of `term`. */
static struct stage *open_with_tail(int seed, int64_t term, const char *entries)
{
    struct stage *stage = stage_open(seed);
    puppet_append(&stage->a, (struct offer){term, 1, 1, .entries = entries});
    stage_settle(stage);
    assert_acknowledged(stage->a, term, 1 + (int64_t)strlen(entries));
    return stage;
}

static void ask_for_vote(struct puppet *puppet, int64_t term, bool is_pre_vote)
{
    link_send(puppet->link, &quorum_vote_api,
              &(struct quorum_vote_request){.sender = puppet->sender,
                                            .term = term,
                                            .last_index = 1,
                                            .last_term = 1,
                                            .is_pre_vote = is_pre_vote});
}

START_TEST(input_waits_until_the_last_is_stored)
{
    struct stage *stage = open_with_tail(_i, 2, "2");
    sim_hang_lanes(stage->real->node, "");
    puppet_install(&stage->a, 2, 10, 2);
    puppet_append(&stage->a, (struct offer){2, 10, 2, .commit_index = 11, .entries = "2"});
    stage_settle(stage);
    ck_assert_int_eq(revision(stage), 0);

    sim_release_lanes(stage->real->node);
    stage_settle(stage);
    assert_acknowledged(stage->a, 2, 11);
    ck_assert_int_eq(revision(stage), 10);
    stage_close(&stage);
}
END_TEST

START_TEST(a_vote_is_sent_only_once_it_would_survive_a_power_cut)
{
    struct stage *stage = stage_open(_i);
    sim_hang_lanes(stage->real->node, "");
    ask_for_vote(&stage->a, 2, false);
    stage_settle(stage);
    ck_assert_int_eq(stage->a.heard.vote_result.term, 0);

    sim_release_lanes(stage->real->node);
    stage_settle(stage);
    ck_assert(stage->a.heard.vote_result.is_granted);

    stage_restart(stage);
    ask_for_vote(&stage->b, 2, false);
    stage_settle(stage);
    ck_assert_int_eq(stage->b.heard.vote_result.term, 2);
    ck_assert(!stage->b.heard.vote_result.is_granted);
    stage_close(&stage);
}
END_TEST

START_TEST(a_stale_tail_is_not_committed)
{
    struct stage *stage = open_with_tail(_i, 2, "222");
    puppet_append(&stage->b, (struct offer){3, 2, 2, .commit_index = 4});
    stage_settle(stage);
    ck_assert_int_eq(revision(stage), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(a_stale_tail_is_not_acknowledged)
{
    struct stage *stage = open_with_tail(_i, 2, "222");
    puppet_append(&stage->b, (struct offer){3, 2, 2, .commit_index = 1});
    stage_settle(stage);
    assert_acknowledged(stage->b, 3, 2);
    stage_close(&stage);
}
END_TEST

START_TEST(an_old_terms_entry_is_not_committed_by_counting_copies)
{
    struct stage *stage = open_with_tail(_i, 2, "2");
    const int64_t term = puppet_elect(&stage->a);
    sim_pause(stage->real->node); /* It will find the reply right behind the vote. */
    puppet_acknowledge(&stage->a, term, 2);
    stage_settle(stage);
    sim_resume(stage->real->node);
    stage_settle(stage);
    ck_assert_int_eq(revision(stage), 0);

    puppet_acknowledge(&stage->a, term, 3);
    stage_settle(stage);
    ck_assert_int_eq(revision(stage), 1);
    stage_close(&stage);
}
END_TEST

static bool has_snapshot(void *context)
{
    const struct puppet *puppet = context;
    return puppet->heard.snapshot.term != 0;
}

START_TEST(a_snapshot_is_sent_with_the_term_it_was_stored_with)
{
    struct stage *stage = open_with_tail(_i, 3, "2");
    puppet_install(&stage->a, 3, 10, 2);
    stage_settle(stage);
    const int64_t term = puppet_elect(&stage->b);
    link_send(stage->b.link, &quorum_append_result_api,
              &(struct quorum_append_result_request){stage->b.sender, term, 10, 1});

    council_await(stage->council, has_snapshot, &stage->b);
    ck_assert_int_eq(stage->b.heard.snapshot.term, 4);
    ck_assert_int_eq(stage->b.heard.snapshot.last_index, 10);
    ck_assert_int_eq(stage->b.heard.snapshot.last_term, 2);
    stage_close(&stage);
}
END_TEST

START_TEST(a_snapshot_replaces_a_stale_tail_of_a_later_term)
{
    struct stage *stage = open_with_tail(_i, 3, "333");
    puppet_install(&stage->b, 5, 3, 2);
    puppet_append(&stage->b, (struct offer){5, 3, 2, .commit_index = 4, .entries = "5"});
    stage_settle(stage);
    assert_acknowledged(stage->b, 5, 4);
    ck_assert_int_eq(revision(stage), 3);

    stage_restart(stage);
    puppet_append(&stage->b, (struct offer){5, 3, 2, .commit_index = 3});
    stage_settle(stage);
    assert_acknowledged(stage->b, 5, 3);
    stage_close(&stage);
}
END_TEST

START_TEST(entries_that_a_snapshot_replaced_are_not_appended_again)
{
    struct stage *stage = stage_open(_i);
    puppet_install(&stage->a, 2, 4, 2);
    puppet_append(&stage->a, (struct offer){2, 1, 1, .commit_index = 5, .entries = "2222"});
    stage_settle(stage);
    assert_acknowledged(stage->a, 2, 5);
    ck_assert_int_eq(revision(stage), 4);
    stage_close(&stage);
}
END_TEST

START_TEST(a_refused_pre_vote_names_the_newer_term)
{
    struct stage *stage = open_with_tail(_i, 7, "7");
    ask_for_vote(&stage->b, 2, true);
    stage_settle(stage);
    ck_assert(!stage->b.heard.vote_result.is_granted);
    ck_assert_int_eq(stage->b.heard.vote_result.term, 7);
    stage_close(&stage);
}
END_TEST

/* The real voter takes office in term 2, with its barrier at index 2 and its claim at 3. */
static struct stage *open_in_office(int seed)
{
    struct stage *stage = stage_open(seed);
    ck_assert_int_eq(puppet_elect(&stage->a), 2);
    for (int64_t index = 1; index <= 3; index++) {
        puppet_acknowledge(&stage->a, 2, index);
        stage_settle(stage);
    }
    ck_assert_int_eq(stage->real->epoch, 1);
    return stage;
}

START_TEST(only_one_entry_is_in_flight)
{
    struct stage *stage = open_in_office(_i);
    member_begin_write(stage->real);
    stage_settle(stage);
    store_resign(stage->real->store);
    stage_settle(stage);
    ck_assert_int_eq(stage->a.heard.highest_index, 4);

    puppet_acknowledge(&stage->a, 2, 4);
    stage_settle(stage);
    ck_assert_int_eq(revision(stage), 2);
    ck_assert_int_eq(stage->a.heard.highest_index, 5);
    stage_close(&stage);
}
END_TEST

START_TEST(a_second_leader_of_the_same_term_is_ignored)
{
    struct stage *stage = open_in_office(_i);
    puppet_append(&stage->b, (struct offer){2, 3, 2, .commit_index = 4, .entries = "2"});
    puppet_install(&stage->b, 2, 10, 2);
    stage_settle(stage);
    ck_assert_int_eq(revision(stage), 1);
    ck_assert_int_eq(stage->real->epoch, 1);
    ck_assert_uint_eq(sim_count_diagnostics(stage->council->sim, "ignoring controller 2"), 1);
    stage_close(&stage);
}
END_TEST

START_TEST(what_contradicts_a_committed_entry_is_ignored)
{
    struct stage *stage = open_with_tail(_i, 2, "22");
    puppet_append(&stage->a, (struct offer){2, 3, 2, .commit_index = 3});
    stage_settle(stage);

    puppet_append(&stage->b, (struct offer){3, 3, 3, .commit_index = 3});
    puppet_append(&stage->b, (struct offer){3, 1, 1, .entries = "333"});
    puppet_install(&stage->b, 3, 2, 3);
    stage_settle(stage);
    ck_assert(sim_is_running(stage->real->node));
    ck_assert_int_eq(stage->b.heard.append_result.term, 0);
    ck_assert_int_eq(revision(stage), 2);
    stage_close(&stage);
}
END_TEST

/* Whether the real voter, left to itself, asks puppet b for a vote. */
static bool counts_on_b(struct stage *stage)
{
    stage_settle(stage);
    stage->a.heard.vote.term = stage->b.heard.vote.term = 0;
    council_run_for(stage->council, 3 * COUNCIL_TIMEOUT_MS);
    ck_assert_int_ne(stage->a.heard.vote.term, 0);
    return stage->b.heard.vote.term != 0;
}

/* The real voter has a snapshot at index 3, and after it an uncommitted roster without b. */
static struct stage *open_in_mid_change(int seed)
{
    struct stage *stage = stage_open(seed);
    council_set_snapshot_interval(stage->council, 1);
    stage_restart(stage);
    puppet_append(&stage->a, (struct offer){2, 1, 1, 3, "222", .ends_in_roster = true});
    ck_assert(!counts_on_b(stage));
    return stage;
}

START_TEST(a_roster_that_is_cut_from_the_log_goes_out_of_force)
{
    struct stage *stage = open_in_mid_change(_i);
    if (_i % 2 == 1) {
        stage_restart(stage);
        ck_assert(!counts_on_b(stage));
    }
    puppet_append(&stage->b, (struct offer){3, 3, 2, .entries = "3"});
    ck_assert(counts_on_b(stage));
    stage_restart(stage);
    ck_assert(counts_on_b(stage));
    stage_close(&stage);
}
END_TEST

START_TEST(a_snapshot_replaces_an_uncommitted_roster)
{
    struct stage *stage = open_in_mid_change(_i);
    puppet_install(&stage->b, 3, 10, 3);
    ck_assert(counts_on_b(stage));
    stage_close(&stage);
}
END_TEST

LOOP_SUITE(quorum_guards, 2, input_waits_until_the_last_is_stored,
           a_vote_is_sent_only_once_it_would_survive_a_power_cut, a_stale_tail_is_not_committed,
           a_stale_tail_is_not_acknowledged, an_old_terms_entry_is_not_committed_by_counting_copies,
           a_snapshot_is_sent_with_the_term_it_was_stored_with,
           a_snapshot_replaces_a_stale_tail_of_a_later_term,
           entries_that_a_snapshot_replaced_are_not_appended_again,
           a_refused_pre_vote_names_the_newer_term, only_one_entry_is_in_flight,
           a_second_leader_of_the_same_term_is_ignored,
           what_contradicts_a_committed_entry_is_ignored,
           a_roster_that_is_cut_from_the_log_goes_out_of_force,
           a_snapshot_replaces_an_uncommitted_roster)
