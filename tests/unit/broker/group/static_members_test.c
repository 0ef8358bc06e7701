#include "tests/unit/broker/group/party.h"

static struct party *party;
static struct client *a, *b;

static void begin(void)
{
    party = party_open();
    a = &party->clients[0];
    b = &party->clients[1];
    a->instance_id = "host-a";
    b->instance_id = "host-b";
    a->protocols = b->protocols = "range,sticky";
    party_settle(party, 2);
}

START_TEST(a_restarted_member_inherits_its_assignment_once_its_new_id_is_stored)
{
    begin();
    const struct client old = client_restart(b);
    ck_assert_int_eq(client_join(b), UNANSWERED);
    party_store(party, KAFKA_NONE);
    ck_assert_joined(b, 1);
    ck_assert_int_eq(client_sync(b), KAFKA_NONE);
    ck_assert_bytes_eq(b->sync->out->assignment, old.sync->out->assignment);
    ck_assert_int_eq(client_heartbeat(a), KAFKA_NONE);

    ck_assert_int_eq(client_heartbeat(&old), KAFKA_FENCED_INSTANCE_ID);
    ck_assert_int_eq(client_commit(&old), KAFKA_FENCED_INSTANCE_ID);
    ck_assert_int_eq(client_leave(&old), KAFKA_FENCED_INSTANCE_ID);
    party_close(&party);
}
END_TEST

START_TEST(a_restarted_leader_is_kept_from_assigning)
{
    begin();
    const struct client old = client_restart(a);
    client_join(a);
    party_store(party, KAFKA_NONE);
    ck_assert_bytes_eq(a->join->out->leader, old.join->out->member_id);
    ck_assert_uint_eq(a->join->out->members.count, 0);

    a->is_modern = true;
    client_restart(a);
    client_join(a);
    party_store(party, KAFKA_NONE);
    ck_assert(a->join->out->skip_assignment);
    ck_assert_bytes_eq(a->join->out->leader, a->join->out->member_id);
    ck_assert_uint_eq(a->join->out->members.count, 2);
    party_close(&party);
}
END_TEST

START_TEST(a_store_answers_only_the_replacements_that_it_holds)
{
    begin();
    client_restart(a);
    client_join(a);
    struct membership_value value;
    const int64_t first = membership_snapshot(&party->membership, &party->arena, &value);
    client_restart(b);
    client_join(b);

    membership_stored(&party->membership, first, KAFKA_NONE, party->now);
    ck_assert_joined(a, 1);
    ck_assert_int_eq(answer_of(&b->join->call), UNANSWERED);
    party_store(party, KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_int_eq(answer_of(&b->join->call), KAFKA_COORDINATOR_NOT_AVAILABLE);
    party_close(&party);
}
END_TEST

START_TEST(a_replacement_fences_the_call_that_its_predecessor_waits_on)
{
    begin();
    client_join(a);
    client_join(b);
    client_sync(b);
    const struct client old = client_restart(b);
    client_join(b);
    ck_assert_int_eq(answer_of(&old.sync->call), KAFKA_FENCED_INSTANCE_ID);
    ck_assert_group(party, GROUP_PREPARING, 2);
    party_close(&party);
}
END_TEST

START_TEST(a_replacement_that_changes_the_protocol_takes_a_rebalance)
{
    begin();
    client_restart(b);
    b->protocols = "sticky";
    client_join(b);
    client_join(a);
    ck_assert_joined(b, 2);
    ck_assert_bytes_eq(b->join->out->protocol_name, BYTES("sticky"));
    party_close(&party);
}
END_TEST

START_TEST(a_static_member_keeps_its_place_through_a_rebalance_that_it_misses)
{
    begin();
    b->subscription = "refunds";
    client_join(b);
    for (int64_t waited_ms = 0; waited_ms < REBALANCE_MS; waited_ms += SESSION_MS / 2) {
        client_heartbeat(a);
        party_wait(party, SESSION_MS / 2);
    }
    ck_assert_group(party, GROUP_COMPLETING, 2);
    ck_assert_uint_eq(b->join->out->members.count, 2);
    ck_assert_int_eq(client_heartbeat(a), KAFKA_ILLEGAL_GENERATION);
    party_close(&party);
}
END_TEST

START_TEST(an_operator_removes_a_member_by_its_instance_id)
{
    begin();
    struct membership *membership = &party->membership;
    ck_assert_int_eq(membership_leave(membership, BYTES(""), BYTES("host-c"), party->now),
                     KAFKA_UNKNOWN_MEMBER_ID);
    ck_assert_int_eq(membership_leave(membership, BYTES(""), BYTES("host-b"), party->now),
                     KAFKA_NONE);
    ck_assert_group(party, GROUP_PREPARING, 1);
    party_close(&party);
}
END_TEST

/*
 * A record holds only the chosen protocol of each member, so the next coordinator knows no other.
 */
START_TEST(a_restart_after_a_failover_takes_no_rebalance)
{
    begin();
    client_restart(a);
    client_join(a);
    struct membership_value value;
    membership_snapshot(&party->membership, &party->arena, &value);
    party_fail_over(party, &value);
    ck_assert_int_eq(answer_of(&a->join->call), KAFKA_NOT_COORDINATOR);

    client_join(a);
    party_store(party, KAFKA_NONE);
    ck_assert_joined(a, 1);
    ck_assert_int_eq(client_heartbeat(b), KAFKA_NONE);
    party_close(&party);
}
END_TEST

SUITE(group_static_members, a_restarted_member_inherits_its_assignment_once_its_new_id_is_stored,
      a_restarted_leader_is_kept_from_assigning,
      a_store_answers_only_the_replacements_that_it_holds,
      a_replacement_fences_the_call_that_its_predecessor_waits_on,
      a_replacement_that_changes_the_protocol_takes_a_rebalance,
      a_static_member_keeps_its_place_through_a_rebalance_that_it_misses,
      an_operator_removes_a_member_by_its_instance_id,
      a_restart_after_a_failover_takes_no_rebalance)
