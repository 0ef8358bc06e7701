#include "controller/decide/election.h"
#include "tests/unit/controller/decide/scene.h"

static struct partition_change decide(struct scene scene)
{
    const struct partition_facts facts = scene_facts(scene);
    return decide_leadership(&facts, scene_arena());
}

static const char *outcome(struct scene scene)
{
    return scene_outcome(decide(scene));
}

START_TEST(a_healthy_partition_is_left_alone)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123"}), "no change");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "12", .gone = "3"}), "no change");
}
END_TEST

START_TEST(a_dead_leader_is_followed_by_the_first_live_member)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123", .gone = "1"}),
                     "leader 2, isr [2,3], witnesses [2,3], suspects []");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "13", .gone = "1"}),
                     "leader 3, isr [3], witnesses [1,3], suspects []");
}
END_TEST

START_TEST(only_a_change_of_leader_takes_a_new_leader_epoch)
{
    const struct partition_record elected =
        decide((struct scene){.leader = 1, .isr = "123", .gone = "1"}).next;
    ck_assert_int_eq(elected.leader_epoch, SCENE_LEADER_EPOCH + 1);
    ck_assert_int_eq(elected.partition_epoch, SCENE_PARTITION_EPOCH + 1);

    const struct partition_record shrunk =
        decide((struct scene){.leader = 1, .isr = "123", .gone = "3"}).next;
    ck_assert_int_eq(shrunk.leader_epoch, SCENE_LEADER_EPOCH);
    ck_assert_int_eq(shrunk.partition_epoch, SCENE_PARTITION_EPOCH + 1);
}
END_TEST

START_TEST(silence_never_takes_the_isr_below_its_minimum)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123", .silent = "3"}),
                     "leader 1, isr [1,2], witnesses [1,2], suspects []");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123", .silent = "23"}),
                     "no change");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "12", .silent = "1"}),
                     "leader 2, isr [1,2], witnesses [1,2], suspects []");
}
END_TEST

START_TEST(those_who_leave_a_short_isr_stay_witnesses)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123", .gone = "23"}),
                     "leader 1, isr [1], witnesses [1,2,3], suspects []");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "12", .leaving = "2"}),
                     "leader 1, isr [1], witnesses [1,2], suspects []");
}
END_TEST

START_TEST(a_silent_leader_stays_without_a_live_successor)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123", .silent = "123"}),
                     "no change");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "12", .silent = "12"}),
                     "no change");
}
END_TEST

START_TEST(a_silent_leader_goes_when_enough_witnesses_can_be_asked)
{
    ck_assert_str_eq(
        outcome((struct scene){
            .leader = 1, .isr = "1", .witnesses = "123", .suspects = "23", .silent = "1"}),
        "leader -1, isr [], witnesses [1,2,3], suspects [2,3]");
    ck_assert_str_eq(
        outcome((struct scene){
            .leader = 1, .isr = "1", .witnesses = "12", .suspects = "2", .silent = "1"}),
        "no change");
}
END_TEST

START_TEST(a_trusted_witness_leads_when_the_isr_is_gone)
{
    ck_assert_str_eq(
        outcome((struct scene){
            .leader = 1, .isr = "1", .witnesses = "123", .suspects = "2", .gone = "1"}),
        "leader 3, isr [3], witnesses [1,2,3], suspects [2]");
}
END_TEST

START_TEST(a_restarted_last_member_loses_its_seat_and_its_credit)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "1", .min_isr = 1, .crashed = "1"}),
                     "leader -1, isr [], witnesses [1], suspects [1]");
}
END_TEST

START_TEST(a_witness_outside_the_isr_becomes_a_suspect_too)
{
    ck_assert_str_eq(
        outcome((struct scene){.leader = 1, .isr = "1", .witnesses = "12", .crashed = "2"}),
        "leader 1, isr [1], witnesses [1,2], suspects [2]");
    ck_assert_str_eq(
        outcome((struct scene){.leader = 1, .isr = "1", .witnesses = "12", .crashed = "3"}),
        "no change");
}
END_TEST

START_TEST(a_leaving_broker_hands_over_even_its_last_seat)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "123", .leaving = "1"}),
                     "leader 2, isr [2,3], witnesses [2,3], suspects []");
    ck_assert_str_eq(outcome((struct scene){.leader = 1, .isr = "1", .min_isr = 1, .leaving = "1"}),
                     "leader -1, isr [], witnesses [1], suspects []");
}
END_TEST

START_TEST(any_replica_may_lead_a_fresh_partition)
{
    ck_assert_str_eq(
        outcome((struct scene){.leader = 1, .isr = "1", .is_fresh = true, .crashed = "1"}),
        "leader 2, isr [2,3], witnesses [2,3], suspects []");
}
END_TEST

START_TEST(the_preferred_leader_returns_after_a_wait_in_the_isr)
{
    ck_assert_str_eq(outcome((struct scene){.leader = 2, .isr = "123"}), "no change");
    ck_assert_str_eq(outcome((struct scene){.leader = 2, .isr = "23", .has_waited = true}),
                     "no change");
    ck_assert_str_eq(outcome((struct scene){.leader = 2, .isr = "123", .has_waited = true}),
                     "leader 1, isr [1,2,3], witnesses [1,2,3], suspects []");
}
END_TEST

START_TEST(a_change_is_one_line_with_its_epochs_and_reason)
{
    const struct partition_facts facts =
        scene_facts((struct scene){.leader = 1, .isr = "12", .gone = "1"});
    const struct partition_change change = decide_leadership(&facts, scene_arena());
    ck_assert_bytes_eq(
        partition_describe_change(BYTES("orders"), facts.record, &change, scene_arena()),
        BYTES("orders-0: leader 1 -> 2, leader epoch 6, ISR [1,2] -> [2], partition epoch 10: "
              "broker 1 failed; below min.insync.replicas=2"));
}
END_TEST

static const char *after_damage(struct scene scene, int32_t broker_id)
{
    struct partition_facts facts = scene_facts(scene);
    leadership_discredit(&facts, broker_id);
    return scene_outcome(decide_leadership(&facts, scene_arena()));
}

START_TEST(a_damaged_replica_loses_its_seat_its_lead_and_all_trust)
{
    ck_assert_str_eq(after_damage((struct scene){.leader = 1, .isr = "123"}, 1),
                     "leader 2, isr [2,3], witnesses [2,3], suspects []");
    ck_assert_str_eq(after_damage((struct scene){.leader = 1, .isr = "12"}, 2),
                     "leader 1, isr [1], witnesses [1,2], suspects [2]");
    ck_assert_str_eq(after_damage((struct scene){.leader = 1, .isr = "1", .witnesses = "12"}, 2),
                     "leader 1, isr [1], witnesses [1,2], suspects [2]");
    ck_assert_str_eq(after_damage((struct scene){.leader = 1, .isr = "1", .min_isr = 1}, 1),
                     "leader -1, isr [], witnesses [1], suspects [1]");
    ck_assert_str_eq(after_damage((struct scene){.leader = 1, .isr = "12"}, 3), "no change");
}
END_TEST

static const char *handover(struct scene scene)
{
    const struct partition_facts facts = scene_facts(scene);
    return scene_outcome(decide_handover(&facts, scene_arena()));
}

START_TEST(a_stranded_leader_hands_over_to_the_next_trusted_witness)
{
    ck_assert_str_eq(handover((struct scene){.leader = 2, .isr = "2", .witnesses = "123"}),
                     "leader 3, isr [3], witnesses [1,2,3], suspects []");
    ck_assert_str_eq(handover((struct scene){.leader = 3, .isr = "3", .witnesses = "123"}),
                     "leader 1, isr [1], witnesses [1,2,3], suspects []");
    ck_assert_str_eq(
        handover((struct scene){.leader = 1, .isr = "1", .witnesses = "123", .suspects = "2"}),
        "leader 3, isr [3], witnesses [1,2,3], suspects [2]");
}
END_TEST

START_TEST(a_stranded_leader_stays_where_a_handover_is_unsafe_or_cannot_help)
{
    ck_assert_str_eq(
        handover((struct scene){.leader = 1, .isr = "1", .witnesses = "12", .suspects = "2"}),
        "no change");
    ck_assert_str_eq(
        handover((struct scene){.leader = 1, .isr = "1", .witnesses = "12", .gone = "3"}),
        "no change");
    ck_assert_str_eq(handover((struct scene){.leader = 1, .isr = "12"}), "no change");
}
END_TEST

SUITE(election, a_healthy_partition_is_left_alone,
      a_dead_leader_is_followed_by_the_first_live_member,
      only_a_change_of_leader_takes_a_new_leader_epoch,
      silence_never_takes_the_isr_below_its_minimum, those_who_leave_a_short_isr_stay_witnesses,
      a_silent_leader_stays_without_a_live_successor,
      a_silent_leader_goes_when_enough_witnesses_can_be_asked,
      a_trusted_witness_leads_when_the_isr_is_gone,
      a_restarted_last_member_loses_its_seat_and_its_credit,
      a_witness_outside_the_isr_becomes_a_suspect_too,
      a_leaving_broker_hands_over_even_its_last_seat, any_replica_may_lead_a_fresh_partition,
      the_preferred_leader_returns_after_a_wait_in_the_isr,
      a_change_is_one_line_with_its_epochs_and_reason,
      a_damaged_replica_loses_its_seat_its_lead_and_all_trust,
      a_stranded_leader_hands_over_to_the_next_trusted_witness,
      a_stranded_leader_stays_where_a_handover_is_unsafe_or_cannot_help)
