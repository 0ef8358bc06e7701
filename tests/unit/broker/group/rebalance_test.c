#include "tests/unit/broker/group/party.h"

static struct party *party;
static struct client *a, *b, *c;

static void begin(size_t stable_count)
{
    party = stable_count > 0 ? party_open_stable(stable_count) : party_open();
    a = &party->clients[0];
    b = &party->clients[1];
    c = &party->clients[2];
}

/* Keeps one member's session alive while it does nothing else. */
static void beat_for(const struct client *client, int64_t span_ms)
{
    for (int64_t left_ms = span_ms; left_ms > 0; left_ms -= SESSION_MS / 2) {
        client_heartbeat(client);
        party_wait(party, MIN(left_ms, SESSION_MS / 2));
    }
}

START_TEST(a_first_rebalance_waits_for_as_long_as_members_keep_coming)
{
    begin(0);
    client_join(a);
    party_wait(party, GATHER_MS - 1);
    client_join(b);
    party_wait(party, GATHER_MS - 1);
    ck_assert_group(party, GROUP_PREPARING, 2);

    party_wait(party, 1);
    ck_assert_joined(a, 1);
    ck_assert_joined(b, 1);
    ck_assert_bytes_eq(b->join->out->leader, a->join->out->member_id);
    ck_assert_uint_eq(b->join->out->members.count, 0);
    ck_assert_uint_eq(a->join->out->members.count, 2);
    ck_assert_bytes_eq(a->join->out->members.items[1].metadata, BYTES("orders"));
    party_close(&party);
}
END_TEST

START_TEST(nobody_hears_an_assignment_before_it_is_stored)
{
    begin(2);
    client_join(a);
    client_join(b);
    ck_assert_int_eq(client_sync(b), UNANSWERED);
    ck_assert(!party->membership.wants_store);
    ck_assert_int_eq(client_sync(a), UNANSWERED);

    party_store(party, KAFKA_NONE);
    ck_assert_int_eq(answer_of(&b->sync->call), KAFKA_NONE);
    ck_assert_bytes_eq(a->sync->out->assignment, a->join->out->member_id);
    ck_assert_bytes_eq(b->sync->out->assignment, b->join->out->member_id);
    party_close(&party);
}
END_TEST

START_TEST(a_failed_store_sends_everyone_back_to_join)
{
    begin(2);
    client_join(a);
    client_join(b);
    client_sync(b);
    client_sync(a);
    party_store(party, KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_int_eq(answer_of(&a->sync->call), KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_int_eq(answer_of(&b->sync->call), KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_group(party, GROUP_PREPARING, 2);
    party_close(&party);
}
END_TEST

START_TEST(the_store_of_an_overtaken_generation_completes_nothing)
{
    begin(1);
    client_join(a);
    client_sync(a);
    struct membership_value value;
    const int64_t overtaken = membership_snapshot(&party->membership, &party->arena, &value);

    client_join(b);
    ck_assert_int_eq(answer_of(&a->sync->call), KAFKA_REBALANCE_IN_PROGRESS);
    client_join(a);
    client_sync(b);
    membership_stored(&party->membership, overtaken, KAFKA_NONE, party->now);
    ck_assert_int_eq(answer_of(&b->sync->call), UNANSWERED);
    ck_assert_group(party, GROUP_COMPLETING, 2);
    party_close(&party);
}
END_TEST

START_TEST(a_member_that_beats_but_never_joins_is_left_behind)
{
    begin(2);
    client_join(c);
    client_join(b);
    beat_for(a, REBALANCE_MS - 1);
    ck_assert_group(party, GROUP_PREPARING, 3);

    party_wait(party, 1);
    ck_assert_group(party, GROUP_COMPLETING, 2);
    ck_assert_bytes_eq(c->join->out->leader, b->join->out->member_id);
    ck_assert_int_eq(client_heartbeat(a), KAFKA_UNKNOWN_MEMBER_ID);
    party_close(&party);
}
END_TEST

START_TEST(a_leader_that_beats_but_never_assigns_is_left_behind)
{
    begin(2);
    client_join(a);
    client_join(b);
    client_sync(b);
    beat_for(a, REBALANCE_MS);
    ck_assert_int_eq(answer_of(&b->sync->call), KAFKA_REBALANCE_IN_PROGRESS);
    ck_assert_group(party, GROUP_PREPARING, 1);
    party_close(&party);
}
END_TEST

START_TEST(a_commit_keeps_a_session_alive)
{
    begin(1);
    party_wait(party, SESSION_MS - 1);
    ck_assert_int_eq(client_commit(a), KAFKA_NONE);
    party_wait(party, SESSION_MS - 1);
    ck_assert_group(party, GROUP_STABLE, 1);

    party_wait(party, 1);
    ck_assert_group(party, GROUP_EMPTY, 0);
    ck_assert(party->membership.wants_store);
    ck_assert_int_eq(membership_deadline(&party->membership).us, NEVER.us);
    party_close(&party);
}
END_TEST

START_TEST(an_invitation_holds_a_rebalance_until_it_lapses)
{
    begin(1);
    b->is_modern = true;
    ck_assert_int_eq(client_join(b), KAFKA_MEMBER_ID_REQUIRED);
    ck_assert_int_eq(client_join(a), UNANSWERED);
    party_wait(party, SESSION_MS);
    ck_assert_joined(a, 2);
    ck_assert_int_eq(client_join(b), KAFKA_UNKNOWN_MEMBER_ID);
    party_close(&party);
}
END_TEST

START_TEST(a_second_join_releases_the_first)
{
    begin(2);
    client_join(a);
    const struct join_call *first = a->join;
    client_join(a);
    ck_assert_int_eq(answer_of(&first->call), KAFKA_REBALANCE_IN_PROGRESS);
    client_join(b);
    ck_assert_joined(a, 2);
    party_close(&party);
}
END_TEST

START_TEST(a_member_that_hung_up_while_joining_lasts_one_session)
{
    begin(1);
    client_join(b);
    list_remove(&b->join->call.node);
    client_join(a);
    ck_assert_group(party, GROUP_COMPLETING, 2);
    ck_assert(!b->join->call.is_answered);

    beat_for(a, SESSION_MS);
    ck_assert_group(party, GROUP_PREPARING, 1);
    party_close(&party);
}
END_TEST

START_TEST(the_protocol_is_the_favourite_among_those_that_all_support)
{
    begin(0);
    a->protocols = "own,range,sticky";
    b->protocols = "sticky,range";
    c->protocols = "own,sticky,range";
    party_settle(party, 3);
    ck_assert_bytes_eq(a->join->out->protocol_name, BYTES("sticky"));
    party_close(&party);
}
END_TEST

START_TEST(a_member_needs_the_groups_type_and_a_shared_protocol)
{
    begin(0);
    a->protocols = "twice,twice,range";
    party_settle(party, 2);
    c->protocols = "twice";
    ck_assert_int_eq(client_join(c), KAFKA_INCONSISTENT_GROUP_PROTOCOL);
    c->protocols = NULL;
    ck_assert_int_eq(client_join(c), KAFKA_INCONSISTENT_GROUP_PROTOCOL);
    c->protocols = "range";
    c->protocol_type = "connect";
    ck_assert_int_eq(client_join(c), KAFKA_INCONSISTENT_GROUP_PROTOCOL);
    b->protocol_type = "connect";
    ck_assert_int_eq(client_sync(b), KAFKA_INCONSISTENT_GROUP_PROTOCOL);
    ck_assert_group(party, GROUP_STABLE, 2);

    /* An empty group can be put to any use. */
    client_leave(a);
    client_leave(b);
    client_join(c);
    party_wait(party, GATHER_MS);
    ck_assert_bytes_eq(c->join->out->protocol_type, BYTES("connect"));
    party_close(&party);
}
END_TEST

START_TEST(a_full_group_refuses_one_more)
{
    begin(2);
    party->membership.limits.max_size = 2;
    ck_assert_int_eq(client_join(c), KAFKA_GROUP_MAX_SIZE_REACHED);
    ck_assert_group(party, GROUP_STABLE, 2);
    party->membership.limits.max_size = 3;
    ck_assert_int_eq(client_join(c), UNANSWERED);
    party_close(&party);
}
END_TEST

START_TEST(a_group_bears_only_so_many_bytes_of_metadata)
{
    begin(2);
    party->membership.limits.max_bytes = party->membership.roster.weight;
    c->is_modern = true;
    ck_assert_int_eq(client_join(c), KAFKA_GROUP_MAX_SIZE_REACHED);
    b->subscription = "orders+";
    ck_assert_int_eq(client_join(b), KAFKA_GROUP_MAX_SIZE_REACHED);
    ck_assert_group(party, GROUP_STABLE, 2);

    b->subscription = "ORDERS";
    ck_assert_int_eq(client_join(b), UNANSWERED);
    client_leave(b);
    c->is_modern = false;
    ck_assert_int_eq(client_join(c), UNANSWERED);
    party_close(&party);
}
END_TEST

START_TEST(assignments_of_too_many_bytes_are_not_kept)
{
    begin(2);
    client_join(a);
    client_join(b);
    party->membership.limits.max_bytes = 2 * a->join->out->member_id.size - 1;
    client_sync(b);
    string_deinit(&party->membership.leader->assignment);
    ck_assert_int_eq(client_sync(a), KAFKA_UNKNOWN_SERVER_ERROR);
    ck_assert_int_eq(answer_of(&b->sync->call), KAFKA_UNKNOWN_SERVER_ERROR);
    ck_assert_group(party, GROUP_PREPARING, 2);
    ck_assert_uint_eq(party->membership.leader->assignment.size, 0);
    party_close(&party);
}
END_TEST

START_TEST(a_long_client_id_is_cut_between_characters)
{
    char name[301] = {0};
    for (size_t i = 0; i < 300; i += 2) {
        name[i] = '\xc3';
        name[i + 1] = '\xa9';
    }
    begin(0);
    a->name = name;
    party_settle(party, 1);
    ck_assert_bytes_eq(bytes_range(a->join->out->member_id, 252, 255), BYTES("\xc3\xa9-"));
    party_close(&party);
}
END_TEST

SUITE(group_rebalance, a_first_rebalance_waits_for_as_long_as_members_keep_coming,
      nobody_hears_an_assignment_before_it_is_stored, a_failed_store_sends_everyone_back_to_join,
      the_store_of_an_overtaken_generation_completes_nothing,
      a_member_that_beats_but_never_joins_is_left_behind,
      a_leader_that_beats_but_never_assigns_is_left_behind, a_commit_keeps_a_session_alive,
      an_invitation_holds_a_rebalance_until_it_lapses, a_second_join_releases_the_first,
      a_member_that_hung_up_while_joining_lasts_one_session,
      the_protocol_is_the_favourite_among_those_that_all_support,
      a_member_needs_the_groups_type_and_a_shared_protocol, a_full_group_refuses_one_more,
      a_group_bears_only_so_many_bytes_of_metadata, assignments_of_too_many_bytes_are_not_kept,
      a_long_client_id_is_cut_between_characters)
