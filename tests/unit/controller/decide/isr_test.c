#include "controller/decide/isr.h"
#include "tests/unit/controller/decide/scene.h"

static struct alter_isr_request_proposal proposal_of(const char *isr)
{
    struct alter_isr_request_proposal proposal = {.leader_epoch = SCENE_LEADER_EPOCH,
                                                  .partition_epoch = SCENE_PARTITION_EPOCH};
    const struct int32_array ids = scene_brokers(isr);
    EACH (id, ids) {
        *alter_isr_request_member_array_push(&proposal.isr, scene_arena()) =
            (struct alter_isr_request_member){*id, 100 + *id};
    }
    return proposal;
}

/* Broker 1 sends it. */
static struct isr_ruling rule(struct scene scene, struct alter_isr_request_proposal proposal)
{
    const struct partition_facts facts = scene_facts(scene);
    return decide_isr(&facts, 1, &proposal, scene_arena());
}

static void assert_refused_for_good(struct isr_ruling ruling, enum kafka_error error,
                                    const char *isr)
{
    ck_assert_int_eq(ruling.error, error);
    ck_assert(ruling.change.is_needed);
    ck_assert_int_eq(ruling.change.next.partition_epoch, SCENE_PARTITION_EPOCH + 1);
    ck_assert(int32_arrays_equal(ruling.change.next.isr, scene_brokers(isr)));
}

START_TEST(rejoining_clears_a_suspect_and_a_full_isr_resets_the_witnesses)
{
    const struct scene scene = {.leader = 1, .isr = "1", .witnesses = "123", .suspects = "23"};
    const struct isr_ruling ruling = rule(scene, proposal_of("31"));
    ck_assert_int_eq(ruling.error, KAFKA_NONE);
    ck_assert_str_eq(scene_outcome(ruling.change),
                     "leader 1, isr [1,3], witnesses [1,3], suspects []");
}
END_TEST

START_TEST(a_leader_may_shrink_below_the_minimum)
{
    const struct isr_ruling ruling =
        rule((struct scene){.leader = 1, .isr = "123"}, proposal_of("1"));
    ck_assert_str_eq(scene_outcome(ruling.change),
                     "leader 1, isr [1], witnesses [1,2,3], suspects []");
}
END_TEST

START_TEST(an_earlier_run_of_a_broker_cannot_earn_a_seat)
{
    struct alter_isr_request_proposal proposal = proposal_of("123");
    proposal.isr.items[2].broker_epoch--;
    assert_refused_for_good(rule((struct scene){.leader = 1, .isr = "12"}, proposal),
                            KAFKA_INELIGIBLE_REPLICA, "12");
}
END_TEST

START_TEST(a_fenced_or_leaving_broker_may_keep_a_seat_but_not_gain_one)
{
    assert_refused_for_good(
        rule((struct scene){.leader = 1, .isr = "12", .silent = "3"}, proposal_of("123")),
        KAFKA_INELIGIBLE_REPLICA, "12");
    assert_refused_for_good(
        rule((struct scene){.leader = 1, .isr = "12", .leaving = "3"}, proposal_of("123")),
        KAFKA_INELIGIBLE_REPLICA, "12");
    ck_assert_int_eq(
        rule((struct scene){.leader = 1, .isr = "12", .silent = "2"}, proposal_of("123")).error,
        KAFKA_NONE);
}
END_TEST

START_TEST(an_impossible_isr_is_refused)
{
    const char *const impossible[] = {"", "2", "122", "127"};
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        assert_refused_for_good(
            rule((struct scene){.leader = 1, .isr = "12"}, proposal_of(impossible[i])),
            KAFKA_INVALID_REQUEST, "12");
    }
}
END_TEST

START_TEST(only_the_leader_may_propose)
{
    assert_refused_for_good(rule((struct scene){.leader = 2, .isr = "123"}, proposal_of("12")),
                            KAFKA_FENCED_LEADER_EPOCH, "123");
}
END_TEST

START_TEST(a_proposal_from_an_older_record_changes_nothing)
{
    struct alter_isr_request_proposal proposal = proposal_of("1");
    proposal.partition_epoch--;
    const struct isr_ruling ruling = rule((struct scene){.leader = 1, .isr = "12"}, proposal);
    ck_assert_int_eq(ruling.error, KAFKA_INVALID_UPDATE_VERSION);
    ck_assert(!ruling.change.is_needed);
}
END_TEST

START_TEST(a_proposal_from_a_newer_record_is_not_ours_to_refuse)
{
    struct alter_isr_request_proposal proposal = proposal_of("1");
    proposal.partition_epoch++;
    const struct isr_ruling ruling = rule((struct scene){.leader = 1, .isr = "12"}, proposal);
    ck_assert_int_eq(ruling.error, KAFKA_NOT_CONTROLLER);
    ck_assert(!ruling.change.is_needed);
}
END_TEST

START_TEST(only_a_granted_proposal_ends_freshness)
{
    struct alter_isr_request_proposal proposal = proposal_of("123");
    proposal.ends_fresh = true;
    struct scene scene = {.leader = 1, .isr = "12", .is_fresh = true};
    ck_assert(!rule(scene, proposal).change.next.is_fresh);
    scene.gone = "3";
    ck_assert(rule(scene, proposal).change.next.is_fresh);
}
END_TEST

SUITE(isr, rejoining_clears_a_suspect_and_a_full_isr_resets_the_witnesses,
      a_leader_may_shrink_below_the_minimum, an_earlier_run_of_a_broker_cannot_earn_a_seat,
      a_fenced_or_leaving_broker_may_keep_a_seat_but_not_gain_one, an_impossible_isr_is_refused,
      only_the_leader_may_propose, a_proposal_from_an_older_record_changes_nothing,
      a_proposal_from_a_newer_record_is_not_ours_to_refuse, only_a_granted_proposal_ends_freshness)
