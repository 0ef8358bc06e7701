#include "broker/replication/divergence.h"
#include "tests/unit/harness.h"

START_TEST(a_prefix_of_the_leaders_log_has_not_diverged)
{
    ck_assert(!divergence_is_found(10, 3, (struct epoch_end){3, 10}, 20));
    ck_assert(!divergence_is_found(7, 3, (struct epoch_end){3, 10}, 20));
    ck_assert(!divergence_is_found(0, -1, (struct epoch_end){-1, 0}, 20));
}
END_TEST

START_TEST(a_longer_or_unknown_epoch_has_diverged)
{
    ck_assert(divergence_is_found(11, 3, (struct epoch_end){3, 10}, 20));
    ck_assert(divergence_is_found(7, 4, (struct epoch_end){3, 10}, 20));
    ck_assert(divergence_is_found(21, -1, (struct epoch_end){-1, 0}, 20));
}
END_TEST

static struct divergence committed_to(int64_t committed_end)
{
    return (struct divergence){.leaders = {3, 10},
                               .own_epoch_end = 12,
                               .own = {3, 12},
                               .committed_end = committed_end,
                               .committed_epoch = 3,
                               .lossy_epoch = -1};
}

START_TEST(the_cut_is_where_the_shared_epoch_ends_first)
{
    struct divergence divergence = committed_to(5);
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_CUT);
    ck_assert_int_eq(divergence_plan_repair(&divergence).offset, 10);

    divergence.own_epoch_end = 8;
    ck_assert_int_eq(divergence_plan_repair(&divergence).offset, 8);
}
END_TEST

START_TEST(committed_records_go_only_after_a_later_lossy_election)
{
    struct divergence divergence = committed_to(11);
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_REFUSE);

    divergence.lossy_epoch = 3;
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_REFUSE);

    divergence.lossy_epoch = 4;
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_CUT_ASIDE);
}
END_TEST

START_TEST(a_log_older_than_all_of_the_leaders_starts_again)
{
    struct divergence divergence = committed_to(11);
    divergence.leaders = (struct epoch_end){-1, 100};
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_RESET);
    ck_assert_int_eq(divergence_plan_repair(&divergence).offset, 100);
}
END_TEST

START_TEST(an_empty_leader_does_not_erase_committed_records)
{
    struct divergence divergence = committed_to(11);
    divergence.leaders = (struct epoch_end){-1, 0};
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_REFUSE);
}
END_TEST

START_TEST(a_lossy_election_sets_aside_even_what_is_not_known_to_be_committed)
{
    struct divergence divergence = committed_to(0);
    divergence.lossy_epoch = 3;
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_CUT);

    divergence.lossy_epoch = 4;
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_CUT_ASIDE);
    divergence.leaders = (struct epoch_end){-1, 0};
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_CUT_ASIDE);
    divergence.leaders = (struct epoch_end){-1, 100};
    ck_assert_int_eq(divergence_plan_repair(&divergence).action, REPAIR_RESET);
}
END_TEST

SUITE(divergence, a_lossy_election_sets_aside_even_what_is_not_known_to_be_committed,
      a_prefix_of_the_leaders_log_has_not_diverged, a_longer_or_unknown_epoch_has_diverged,
      the_cut_is_where_the_shared_epoch_ends_first,
      committed_records_go_only_after_a_later_lossy_election,
      a_log_older_than_all_of_the_leaders_starts_again,
      an_empty_leader_does_not_erase_committed_records)
