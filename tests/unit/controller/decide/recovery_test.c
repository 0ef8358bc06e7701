#include "controller/decide/recovery.h"
#include "tests/unit/controller/decide/scene.h"

static struct partition_change decide(struct scene scene)
{
    const struct partition_facts facts = scene_facts(scene);
    return decide_recovery(&facts, scene_arena());
}

static const char *outcome(struct scene scene)
{
    return scene_outcome(decide(scene));
}

START_TEST(the_longest_log_among_the_witnesses_wins)
{
    ck_assert_str_eq(outcome((struct scene){.witnesses = "123",
                                            .suspects = "123",
                                            .reports = {[1] = REPORT(.end_offset = 5),
                                                        [2] = REPORT(.end_offset = 9),
                                                        [3] = REPORT(.end_offset = 7)}}),
                     "leader 2, isr [2], witnesses [1,2,3], suspects [1,3]");
}
END_TEST

START_TEST(a_replica_that_is_no_witness_cannot_win)
{
    ck_assert_str_eq(
        outcome((struct scene){.witnesses = "12",
                               .suspects = "12",
                               .reports = {[1] = REPORT(.end_offset = 1, .last_epoch = 1),
                                           [2] = REPORT(.end_offset = 1, .last_epoch = 1),
                                           [3] = REPORT(.end_offset = 4, .last_epoch = 2)}}),
        "leader 1, isr [1], witnesses [1,2], suspects [2]");
}
END_TEST

START_TEST(a_newer_epoch_does_not_flatter_a_shorter_log)
{
    ck_assert_str_eq(
        outcome((struct scene){.witnesses = "12",
                               .suspects = "12",
                               .gone = "3",
                               .reports = {[1] = REPORT(.end_offset = 3, .last_epoch = 4),
                                           [2] = REPORT(.end_offset = 8, .last_epoch = 3)}}),
        "leader 2, isr [2], witnesses [1,2], suspects [1]");
}
END_TEST

START_TEST(no_wait_makes_a_majority_stand_in_for_a_witness)
{
    const struct partition_change change = decide(
        (struct scene){.witnesses = "12",
                       .suspects = "12",
                       .gone = "1",
                       .has_waited = true,
                       .reports = {[2] = REPORT(.end_offset = 3), [3] = REPORT(.end_offset = 3)}});
    ck_assert(!change.is_needed);
    ck_assert_bytes_eq(change.reason,
                       BYTES("waiting for brokers [1], which may alone hold committed records"));
}
END_TEST

START_TEST(min_isr_witnesses_are_enough_after_a_wait)
{
    ck_assert_str_eq(
        outcome((struct scene){
            .witnesses = "123",
            .suspects = "123",
            .gone = "1",
            .reports = {[2] = REPORT(.end_offset = 3), [3] = REPORT(.end_offset = 4)}}),
        "no change");
    ck_assert_str_eq(
        outcome((struct scene){
            .witnesses = "123",
            .suspects = "123",
            .gone = "1",
            .has_waited = true,
            .reports = {[2] = REPORT(.end_offset = 3), [3] = REPORT(.end_offset = 4)}}),
        "leader 3, isr [3], witnesses [1,2,3], suspects [1,2]");
}
END_TEST

START_TEST(an_answer_that_admits_damage_does_not_count_while_one_is_missing)
{
    ck_assert_str_eq(
        outcome((struct scene){.witnesses = "123",
                               .suspects = "123",
                               .gone = "1",
                               .has_waited = true,
                               .reports = {[2] = REPORT(.end_offset = 0, .is_damaged = true),
                                           [3] = REPORT(.end_offset = 4)}}),
        "no change");
    ck_assert_str_eq(
        outcome((struct scene){.witnesses = "123",
                               .suspects = "123",
                               .reports = {[1] = REPORT(.end_offset = 0, .is_damaged = true),
                                           [2] = REPORT(.end_offset = 0, .is_damaged = true),
                                           [3] = REPORT(.end_offset = 4)}}),
        "leader 3, isr [3], witnesses [1,2,3], suspects [1,2]");
}
END_TEST

START_TEST(the_report_of_a_broker_that_has_since_failed_does_not_count)
{
    ck_assert_str_eq(
        outcome((struct scene){
            .witnesses = "12",
            .suspects = "12",
            .silent = "1",
            .has_waited = true,
            .reports = {[1] = REPORT(.end_offset = 9), [2] = REPORT(.end_offset = 4)}}),
        "no change");
}
END_TEST

START_TEST(a_live_replica_is_heard_first_since_it_may_know_of_a_loss)
{
    ck_assert_str_eq(
        outcome((struct scene){
            .witnesses = "12",
            .suspects = "12",
            .reports = {[1] = REPORT(.end_offset = 4), [2] = REPORT(.end_offset = 4)}}),
        "no change");
    ck_assert_str_eq(
        outcome((struct scene){
            .witnesses = "12",
            .suspects = "12",
            .has_waited = true,
            .reports = {[1] = REPORT(.end_offset = 4), [2] = REPORT(.end_offset = 4)}}),
        "leader 1, isr [1], witnesses [1,2], suspects [2]");
}
END_TEST

START_TEST(an_evident_loss_waits_for_the_operator)
{
    const struct partition_change change =
        decide((struct scene){.witnesses = "12",
                              .suspects = "12",
                              .has_waited = true,
                              .reports = {[1] = REPORT(.end_offset = 4),
                                          [2] = REPORT(.end_offset = 3),
                                          [3] = REPORT(.end_offset = 6, .high_watermark = 6)}});
    ck_assert(!change.is_needed);
    ck_assert(bytes_start_with(change.reason, BYTES("waiting for an operator")));
}
END_TEST

START_TEST(a_relaxed_topic_accepts_an_evident_loss)
{
    ck_assert_str_eq(
        outcome((struct scene){.witnesses = "12",
                               .suspects = "12",
                               .is_relaxed = true,
                               .reports = {[1] = REPORT(.end_offset = 4),
                                           [2] = REPORT(.end_offset = 3),
                                           [3] = REPORT(.end_offset = 6, .high_watermark = 6)}}),
        "leader 3, isr [3], witnesses [3], suspects [], lossy");
}
END_TEST

START_TEST(every_recovery_of_a_relaxed_topic_is_marked_lossy)
{
    ck_assert_str_eq(
        outcome((struct scene){
            .witnesses = "12",
            .suspects = "12",
            .is_relaxed = true,
            .gone = "3",
            .reports = {[1] = REPORT(.end_offset = 4), [2] = REPORT(.end_offset = 3)}}),
        "leader 1, isr [1], witnesses [1,2], suspects [2], lossy");
}
END_TEST

START_TEST(only_an_unclean_election_gives_up_on_missing_witnesses)
{
    ck_assert_str_eq(outcome((struct scene){.witnesses = "12",
                                            .suspects = "12",
                                            .is_relaxed = true,
                                            .gone = "12",
                                            .has_waited = true,
                                            .reports = {[3] = REPORT(.end_offset = 2)}}),
                     "no change");
    ck_assert_str_eq(outcome((struct scene){.witnesses = "12",
                                            .suspects = "12",
                                            .unclean_election = true,
                                            .gone = "12",
                                            .has_waited = true,
                                            .reports = {[3] = REPORT(.end_offset = 2)}}),
                     "leader 3, isr [3], witnesses [3], suspects [], lossy");
}
END_TEST

START_TEST(a_longer_copy_of_the_witnesses_log_wins)
{
    struct scene scene = {.witnesses = "1",
                          .suspects = "1",
                          .min_isr = 1,
                          .reports = {[1] = REPORT(.end_offset = 4, .last_epoch = 2),
                                      [2] = REPORT(.end_offset = 9, .last_epoch = 1),
                                      [3] = REPORT(.end_offset = 6, .last_epoch = 2)}};
    ck_assert_str_eq(outcome(scene), "leader 3, isr [3], witnesses [3], suspects []");
    scene.reports[3] = REPORT(.end_offset = 6, .last_epoch = 2, .is_damaged = true);
    ck_assert_str_eq(outcome(scene), "leader 1, isr [1], witnesses [1], suspects []");
}
END_TEST

START_TEST(a_longer_copy_that_has_missed_a_deletion_does_not_win)
{
    const struct scene scene = {
        .witnesses = "1",
        .suspects = "1",
        .min_isr = 1,
        .reports = {[1] = REPORT(.end_offset = 4, .last_epoch = 2, .deleted_end = 3),
                    [2] = REPORT(.end_offset = 5, .last_epoch = 2, .deleted_end = 3),
                    [3] = REPORT(.end_offset = 6, .last_epoch = 2, .deleted_end = 1)}};
    ck_assert_str_eq(outcome(scene), "leader 2, isr [2], witnesses [2], suspects []");
}
END_TEST

START_TEST(an_unclean_election_prefers_a_witness_that_seems_whole)
{
    ck_assert_str_eq(
        outcome((struct scene){.witnesses = "12",
                               .suspects = "12",
                               .gone = "2",
                               .unclean_election = true,
                               .has_waited = true,
                               .reports = {[1] = REPORT(.end_offset = 1, .last_epoch = 1),
                                           [3] = REPORT(.end_offset = 4, .last_epoch = 2)}}),
        "leader 1, isr [1], witnesses [1], suspects [], lossy");
}
END_TEST

START_TEST(the_wait_after_a_loss_names_those_who_may_have_the_records)
{
    struct scene scene = {.witnesses = "1",
                          .suspects = "1",
                          .min_isr = 1,
                          .gone = "23",
                          .has_waited = true,
                          .reports = {[1] = REPORT(.is_damaged = true)}};
    ck_assert_bytes_eq(decide(scene).reason,
                       BYTES("waiting for an operator: brokers [1] have lost records; "
                             "brokers [2,3] may hold them, and have not answered"));
    scene.is_relaxed = true;
    ck_assert_bytes_eq(
        decide(scene).reason,
        BYTES("waiting for brokers [2,3], which may hold what brokers [1] have lost"));
}
END_TEST

START_TEST(one_report_is_not_enough_even_if_one_copy_was)
{
    struct scene scene = {.witnesses = "123",
                          .suspects = "123",
                          .min_isr = 1,
                          .gone = "23",
                          .has_waited = true,
                          .reports = {[1] = REPORT(.end_offset = 4)}};
    ck_assert_str_eq(outcome(scene), "no change");
    scene.gone = "3";
    scene.reports[2] = REPORT(.end_offset = 7);
    ck_assert_str_eq(outcome(scene), "leader 2, isr [2], witnesses [2], suspects []");
}
END_TEST

START_TEST(a_sole_witness_waits_for_one_of_its_last_followers)
{
    struct scene scene = {
        .witnesses = "1",
        .suspects = "1",
        .last_followers = "2",
        .min_isr = 1,
        .gone = "2",
        .has_waited = true,
        .reports = {[1] = REPORT(.end_offset = 4), [3] = REPORT(.end_offset = 2)}};
    ck_assert_bytes_eq(
        decide(scene).reason,
        BYTES("waiting for brokers [2], to check that brokers [1] have lost no records"));
    scene.last_followers = "23";
    ck_assert_str_eq(outcome(scene), "leader 1, isr [1], witnesses [1], suspects []");
    ck_assert(int32_arrays_equal(decide(scene).next.last_followers, scene_brokers("23")));
    scene.reports[3] = REPORT(.is_damaged = true);
    ck_assert_str_eq(outcome(scene), "no change");

    scene.unclean_election = true;
    ck_assert_uint_eq(decide(scene).next.last_followers.count, 0);
}
END_TEST

START_TEST(an_unclean_election_waits_for_a_live_witness)
{
    struct scene scene = {.witnesses = "12",
                          .suspects = "12",
                          .unclean_election = true,
                          .gone = "2",
                          .has_waited = true,
                          .reports = {[3] = REPORT(.end_offset = 2)}};
    ck_assert_str_eq(outcome(scene), "no change");
    scene.reports[1] = REPORT(.end_offset = 5);
    ck_assert_str_eq(outcome(scene), "leader 1, isr [1], witnesses [1], suspects [], lossy");
}
END_TEST

SUITE(recovery, an_unclean_election_waits_for_a_live_witness,
      a_longer_copy_of_the_witnesses_log_wins,
      a_longer_copy_that_has_missed_a_deletion_does_not_win,
      an_unclean_election_prefers_a_witness_that_seems_whole,
      the_wait_after_a_loss_names_those_who_may_have_the_records,
      one_report_is_not_enough_even_if_one_copy_was,
      a_sole_witness_waits_for_one_of_its_last_followers, the_longest_log_among_the_witnesses_wins,
      a_replica_that_is_no_witness_cannot_win, a_newer_epoch_does_not_flatter_a_shorter_log,
      no_wait_makes_a_majority_stand_in_for_a_witness, min_isr_witnesses_are_enough_after_a_wait,
      an_answer_that_admits_damage_does_not_count_while_one_is_missing,
      the_report_of_a_broker_that_has_since_failed_does_not_count,
      a_live_replica_is_heard_first_since_it_may_know_of_a_loss,
      an_evident_loss_waits_for_the_operator, a_relaxed_topic_accepts_an_evident_loss,
      every_recovery_of_a_relaxed_topic_is_marked_lossy,
      only_an_unclean_election_gives_up_on_missing_witnesses)
