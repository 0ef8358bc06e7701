/* Groups with the consumer protocol, as their clients see them. */
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/list_groups.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/api/config_asks.h"
#include "tests/sim/api/consumer_client.h"

static struct drill *drill;
static struct drill_topic *orders;
static struct group_client outsider;
static struct consumer_client members[3];
static struct consumer_client *const a = &members[0];
static struct consumer_client *const b = &members[1];
static struct consumer_client *const c = &members[2];

static void begin(int32_t brokers, const char *settings)
{
    drill = drill_open((struct drill_shape){.brokers = brokers, .settings = settings});
    orders = drill_topic(drill, "orders", "partitions=6");
    outsider = group_client_of(drill, "billing");
    *a = consumer_client_of(&outsider, "a");
    *b = consumer_client_of(&outsider, "b");
    *c = consumer_client_of(&outsider, "c");
}

static void replace_coordinator(void)
{
    drill_power_cut(outsider.coordinator);
    drill_restart(outsider.coordinator);
    group_find_coordinator(&outsider);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        members[i].base.coordinator = outsider.coordinator;
    }
}

static void stay_for(struct consumer_client *member, int64_t span_ms)
{
    for (int64_t ms = 0; ms < span_ms; ms += 5000) {
        ck_assert_error(consumer_beat(member), NONE);
        sim_run_for(drill_sim(drill), 5000);
    }
}

#define ck_assert_state(state)                                                                     \
    ck_assert_bytes_eq(consumers_describe(&outsider)->group_state, BYTES(state))

START_TEST(a_partition_moves_only_once_its_owner_has_given_it_up)
{
    begin(1, NULL);
    ck_assert_error(consumer_beat(a), NONE);
    ck_assert_uint_eq(consumer_count(a), 6);
    ck_assert_int_eq(a->base.generation, 2);
    ck_assert_error(consumer_beat(b), NONE);
    ck_assert_uint_eq(consumer_count(b), 0);
    ck_assert_int_eq(b->base.generation, 3);

    ck_assert_error(consumer_beat(a), NONE);
    ck_assert_uint_eq(consumer_count(a), 3);
    ck_assert_int_eq(a->base.generation, 2);
    ck_assert_error(consumer_beat(b), NONE);
    ck_assert_uint_eq(consumer_count(b), 0);
    ck_assert_state("Reconciling");

    ck_assert_error(consumer_beat(a), NONE);
    ck_assert_int_eq(a->base.generation, 3);
    ck_assert_error(consumer_beat(b), NONE);
    ck_assert_uint_eq(consumer_count(b), 3);
    ck_assert_state("Stable");

    ck_assert_error(consumer_leave(a, -1), NONE);
    ck_assert_state("Assigning");
    ck_assert_error(consumer_beat(b), NONE);
    ck_assert_uint_eq(consumer_count(b), 6);
    drill_close(&drill);
}
END_TEST

static int32_t interval_of(struct consumer_client *member)
{
    return consumer_send(member, consumer_request(member))->heartbeat_interval_ms;
}

START_TEST(members_are_told_to_heartbeat_soon_while_their_group_changes)
{
    begin(1, "group.consumer.heartbeat.interval.ms=4000");
    ck_assert_int_eq(interval_of(a), 4000); /* It reports its new partitions by itself. */
    ck_assert_int_eq(interval_of(b), 200);
    consumers_settle(members, 2);
    stay_for(b, 20000);
    ck_assert_int_eq(interval_of(b), 4000);
    drill_close(&drill);
}
END_TEST

START_TEST(a_member_that_missed_an_answer_goes_on_and_any_other_epoch_is_fenced)
{
    begin(1, NULL);
    consumers_settle(members, 2);
    ck_assert_error(consumer_leave(b, -1), NONE);
    const struct consumer_client before = *a;
    for (int i = 0; i < 3; i++) {
        *a = before;
        ck_assert_error(consumer_beat(a), NONE);
        ck_assert_uint_eq(consumer_count(a), 6);
    }
    a->base.generation++;
    ck_assert_error(consumer_beat(a), FENCED_MEMBER_EPOCH);
    a->base.generation = 1;
    ck_assert_error(consumer_beat(a), FENCED_MEMBER_EPOCH);
    ck_assert_error(consumer_leave(a, 0), NONE);
    ck_assert_uint_eq(consumer_count(a), 6);
    b->base.generation = 3;
    ck_assert_error(consumer_beat(b), UNKNOWN_MEMBER_ID);
    drill_close(&drill);
}
END_TEST

START_TEST(a_member_goes_when_its_session_or_its_time_to_revoke_ends)
{
    begin(1, NULL);
    consumers_settle(members, 2);
    stay_for(a, CONSUMER_SESSION_MS - 5000);
    ck_assert_uint_eq(consumer_count(a), 3);
    stay_for(a, 15000);
    ck_assert_uint_eq(consumer_count(a), 6);

    ck_assert_error(consumer_beat(c), NONE);
    const struct consumer_group_heartbeat_request *stubborn = consumer_request(a);
    for (int64_t ms = 0; ms < CONSUMER_REBALANCE_MS; ms += 5000) {
        ck_assert_error(consumer_send(a, stubborn)->error_code, NONE);
        stay_for(c, 5000);
        ck_assert_uint_eq(consumer_count(c), 0);
    }
    ck_assert_error(consumer_send(a, stubborn)->error_code, UNKNOWN_MEMBER_ID);
    consumers_settle(c, 1);
    ck_assert_uint_eq(consumer_count(c), 6);
    drill_close(&drill);
}
END_TEST

START_TEST(a_static_member_returns_to_its_partitions_with_no_rebalance)
{
    begin(1, NULL);
    b->base.instance_id = BYTES("host-1");
    c->base.instance_id = BYTES("host-1");
    consumers_settle(members, 2);
    const struct consumer_client before = *b;
    ck_assert_error(consumer_beat(c), UNRELEASED_INSTANCE_ID);
    ck_assert_error(consumer_leave(b, -2), NONE);
    replace_coordinator();
    ck_assert_error(consumer_beat(c), NONE);
    ck_assert_int_eq(c->base.generation, before.base.generation);
    ck_assert_uint_eq(consumer_count(c), 3);
    replace_coordinator();
    ck_assert_state("Stable");
    ck_assert_uint_eq(consumers_describe(&outsider)->members.count, 2);
    b->base.generation = before.base.generation;
    ck_assert_error(consumer_beat(b), FENCED_INSTANCE_ID);
    drill_close(&drill);
}
END_TEST

START_TEST(a_regular_expression_follows_the_topics_that_match_it_whole)
{
    begin(1, NULL);
    static const char *const refused[] = {"(", "(a)\\1", "(?=a)", "((ab){1000}){1000}"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        a->regex = bytes_of(refused[i]);
        ck_assert_error(consumer_beat(a), INVALID_REGULAR_EXPRESSION);
    }
    ck_assert_error(consumers_describe(&outsider)->error_code, GROUP_ID_NOT_FOUND);

    a->regex = BYTES("(?i)ORDERS(-\\d+)?|(x+x+)+y");
    drill_topic(drill, "orders-old", "partitions=2");
    drill_topic(drill, "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", NULL);
    consumers_settle(a, 1);
    ck_assert_uint_eq(consumer_count(a), 6);
    drill_topic(drill, "orders-2", "partitions=4");
    consumers_settle(a, 1);
    ck_assert_uint_eq(consumer_count(a), 10);
    drill_delete_topic(orders);
    consumers_settle(a, 1);
    ck_assert_uint_eq(consumer_count(a), 4);
    drill_close(&drill);
}
END_TEST

START_TEST(a_group_survives_a_failover_in_the_middle_of_a_rebalance)
{
    begin(3, NULL);
    a->regex = BYTES("or.*");
    a->assignor = BYTES("range");
    consumers_settle(members, 2);
    const int32_t epoch = a->base.generation;
    replace_coordinator();
    consumers_settle(members, 2);
    ck_assert_int_eq(a->base.generation, epoch);
    ck_assert_bytes_eq(consumers_describe(&outsider)->assignor_name, BYTES("range"));

    ck_assert_error(consumer_beat(c), NONE);
    ck_assert_error(consumer_beat(b), NONE);
    replace_coordinator();
    ck_assert_error(consumer_beat(c), NONE);
    ck_assert_uint_eq(consumer_count(c), 0);
    consumers_settle(members, 3);
    ck_assert_int_eq(a->base.generation, epoch + 1);
    ck_assert_uint_eq(consumer_count(c), 2);
    drill_close(&drill);
}
END_TEST

START_TEST(no_member_hears_what_could_not_be_stored)
{
    begin(3, NULL);
    consumers_settle(a, 1);
    ck_assert_error(consumer_leave(a, -1), NONE);
    drill_isolate_from_peers(outsider.coordinator);
    const enum kafka_error error = consumer_beat(b);
    ck_assert(error == KAFKA_NOT_COORDINATOR || error == KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_uint_eq(consumer_count(b), 0);
    drill_close(&drill);
}
END_TEST

static enum kafka_error commit_to(const struct group_client *client, int16_t version,
                                  int32_t partition)
{
    struct offset_commit_request *request = group_commit_request(client, 7);
    request->topics.items->partitions.items->partition_index = partition;
    return group_commit_error(
        drill_request(client->coordinator, &offset_commit_api, version, request));
}

static enum kafka_error fetch_as(const struct group_client *client)
{
    const struct offset_fetch_request request = {
        .groups =
            ITEMS(struct offset_fetch_request_group,
                  {client->group_id, client->member_id, client->generation, {.is_null = true}}),
    };
    const struct offset_fetch_response *response = group_ask(client, &offset_fetch_api, &request);
    return response->groups.items[0].error_code;
}

START_TEST(an_old_epoch_commits_only_to_what_the_member_has_had_since)
{
    begin(1, NULL);
    consumers_settle(members, 2);
    const int32_t kept = a->owned.items->partitions.items[0];
    const int32_t gained = b->owned.items->partitions.items[0];
    const struct group_client stale = a->base;
    ck_assert_error(consumer_leave(b, -1), NONE);
    consumers_settle(a, 1);
    replace_coordinator();

    ck_assert_error(commit_to(&stale, 9, kept), NONE);
    ck_assert_error(commit_to(&stale, 9, gained), STALE_MEMBER_EPOCH);
    ck_assert_error(commit_to(&a->base, 9, gained), NONE);
    ck_assert_error(commit_to(&a->base, 8, gained), UNSUPPORTED_VERSION);
    ck_assert_error(commit_to(&outsider, 9, gained), UNKNOWN_MEMBER_ID);
    ck_assert_error(fetch_as(&stale), STALE_MEMBER_EPOCH);
    ck_assert_error(fetch_as(&b->base), UNKNOWN_MEMBER_ID);
    ck_assert_error(fetch_as(&a->base), NONE);
    ck_assert_error(fetch_as(&outsider), NONE);
    drill_close(&drill);
}
END_TEST

static size_t count_listed(const char *state, const char *type)
{
    const struct list_groups_request request = {ITEMS(struct bytes, bytes_of(state)),
                                                ITEMS(struct bytes, bytes_of(type))};
    const struct list_groups_response *listed = group_ask(&outsider, &list_groups_api, &request);
    return listed->groups.count;
}

static enum kafka_error delete_group(void)
{
    const struct delete_groups_request request = {ITEMS(struct bytes, outsider.group_id)};
    const struct delete_groups_response *done = group_ask(&outsider, &delete_groups_api, &request);
    return done->results.items[0].error_code;
}

START_TEST(a_group_is_listed_by_type_and_deleted_once_empty)
{
    begin(1, NULL);
    consumers_settle(a, 1);
    ck_assert_error(group_commit(&a->base, 7), NONE);
    ck_assert_uint_eq(count_listed("stable", "Consumer"), 1);
    ck_assert_uint_eq(count_listed("stable", "classic"), 0);
    ck_assert_bytes_eq(group_describe(&outsider)->group_state, BYTES("Dead"));
    ck_assert_error(delete_group(), NON_EMPTY_GROUP);
    ck_assert_error(consumer_leave(a, -1), NONE);
    ck_assert_uint_eq(count_listed("Empty", "consumer"), 1);
    ck_assert_error(delete_group(), NONE);
    replace_coordinator();
    ck_assert_error(delete_group(), GROUP_ID_NOT_FOUND);
    drill_close(&drill);
}
END_TEST

START_TEST(offsets_outlast_their_retention_while_their_topic_is_read)
{
    begin(1, "offsets.retention.minutes=1 offsets.retention.check.interval.ms=1000");
    a->regex = BYTES("orders?");
    consumers_settle(a, 1);
    ck_assert_error(group_commit(&a->base, 7), NONE);
    stay_for(a, 70000);
    ck_assert_error(consumer_leave(a, -1), NONE);
    replace_coordinator();
    sim_run_for(drill_sim(drill), 40000);
    ck_assert_int_eq(group_committed(&outsider), 7);
    sim_run_for(drill_sim(drill), 25000);
    ck_assert_error(consumers_describe(&outsider)->error_code, GROUP_ID_NOT_FOUND);
    drill_close(&drill);
}
END_TEST

START_TEST(what_is_past_a_limit_or_makes_no_sense_is_refused)
{
    begin(1, "group.consumer.max.size=1 group.consumer.assignors=range message.max.bytes=10000");
    a->base.generation = 5;
    ck_assert_error(consumer_beat(a), GROUP_ID_NOT_FOUND);
    ck_assert_error(consumer_leave(a, -2), INVALID_REQUEST);
    ck_assert_error(consumer_leave(a, -3), INVALID_REQUEST);
    a->base.generation = 0;
    a->assignor = BYTES("uniform");
    ck_assert_error(consumer_beat(a), UNSUPPORTED_ASSIGNOR);

    struct consumer_group_heartbeat_request *request = consumer_request(b);
    string_array_alloc(&request->subscribed_topic_names, drill_arena(drill), 200);
    ck_assert_error(consumer_send(b, request)->error_code, GROUP_MAX_SIZE_REACHED);
    ck_assert_error(consumers_describe(&outsider)->error_code, GROUP_ID_NOT_FOUND);

    b->base.member_id = BYTES("");
    ck_assert_error(consumer_beat(b), INVALID_REQUEST);
    const struct consumer_group_heartbeat_response *joined =
        drill_request(outsider.coordinator, &consumer_group_heartbeat_api, 0, consumer_request(b));
    ck_assert_uint_gt(joined->member_id.size, 0);
    ck_assert_error(consumer_beat(c), GROUP_MAX_SIZE_REACHED);
    drill_close(&drill);
}
END_TEST

START_TEST(a_member_that_has_left_and_sends_only_changes_is_told_to_join_again)
{
    begin(1, "");
    consumers_settle(a, 1);
    ck_assert_error(consumer_leave(a, -1), NONE);
    struct consumer_group_heartbeat_request *request = consumer_request(a);
    request->member_epoch = 0;
    request->rebalance_timeout_ms = -1;
    request->topic_partitions = (struct topic_partitions_array){.is_null = true};
    ck_assert_error(consumer_send(a, request)->error_code, UNKNOWN_MEMBER_ID);
    drill_close(&drill);
}
END_TEST

START_TEST(with_its_memory_spent_a_broker_serves_the_groups_that_it_has)
{
    begin(1, "group.memory.bytes=20000");
    consumers_settle(a, 1);
    ck_assert_error(commit_to(&a->base, 9, 0), NONE);
    struct group_client filler = outsider;
    int count = 0;
    do {
        filler.group_id = arena_format(drill_arena(drill), "filler-%d", count++);
    } while (count < 100 && group_commit(&filler, 7) == KAFKA_NONE);
    ck_assert_int_lt(count, 20);

    ck_assert_error(commit_to(&a->base, 9, 0), NONE);
    ck_assert_error(commit_to(&a->base, 9, 1), INVALID_COMMIT_OFFSET_SIZE);
    ck_assert_error(consumer_beat(b), GROUP_MAX_SIZE_REACHED);
    ck_assert_error(consumer_leave(a, -1), NONE);
    ck_assert_error(delete_group(), NONE);
    ck_assert_error(consumer_beat(b), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(a_group_follows_its_own_settings)
{
    begin(1, NULL);
    alter_group_settings((struct ask){.drill = drill, .broker = outsider.coordinator}, "billing",
                         "consumer.session.timeout.ms=60000 consumer.heartbeat.interval.ms=7000 "
                         "consumer.assignment.interval.ms=3000");
    ck_assert_int_eq(interval_of(a), 7000);
    ck_assert_error(consumer_beat(b), NONE);
    ck_assert_state("Assigning");
    stay_for(b, 55000);
    ck_assert_state("Reconciling");
    stay_for(b, 15000);
    ck_assert_uint_eq(consumer_count(b), 6);
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_can_be_kept_to_the_classic_protocol)
{
    begin(1, "group.coordinator.rebalance.protocols=classic");
    ck_assert_error(consumer_beat(a), UNSUPPORTED_VERSION);
    ck_assert_error(consumers_describe(&outsider)->error_code, UNSUPPORTED_VERSION);
    drill_close(&drill);
}
END_TEST

START_TEST(named_topics_come_before_those_that_an_expression_matches)
{
    begin(1, NULL);
    drill_topic(drill, "others", "partitions=2");
    a->regex = BYTES("others");
    struct consumer_group_heartbeat_request *request = consumer_request(a);
    *string_array_push(&request->subscribed_topic_names, drill_arena(drill)) = BYTES("orders");
    consumer_send(a, request);
    ck_assert_uint_eq(consumer_count(a), 6);
    request->member_epoch = a->base.generation;
    consumer_send(a, request);
    ck_assert_uint_eq(consumer_count(a), 8);
    drill_close(&drill);
}
END_TEST

START_TEST(a_refused_classic_join_does_not_age_an_empty_group)
{
    begin(1, "offsets.retention.minutes=1 offsets.retention.check.interval.ms=1000");
    consumers_settle(a, 1);
    ck_assert_error(group_commit(&a->base, 7), NONE);
    stay_for(a, 70000);
    ck_assert_error(consumer_leave(a, -1), NONE);
    group_ask(&outsider, &join_group_api, group_join_request(&outsider));
    sim_run_for(drill_sim(drill), 1000);
    replace_coordinator();
    sim_run_for(drill_sim(drill), 40000);
    ck_assert_int_eq(group_committed(&outsider), 7);
    sim_run_for(drill_sim(drill), 25000);
    ck_assert_bytes_eq(group_describe(&outsider)->group_state, BYTES("Dead"));
    drill_close(&drill);
}
END_TEST

START_TEST(a_member_that_never_heard_its_id_is_not_kept)
{
    begin(1, "offsets.commit.timeout.ms=200");
    consumers_settle(a, 1);
    sim_hang_lanes(drill_machine(outsider.coordinator), "");
    b->base.member_id = BYTES("");
    for (int i = 0; i < 2; i++) {
        const struct consumer_group_heartbeat_response *refused = drill_request(
            outsider.coordinator, &consumer_group_heartbeat_api, 0, consumer_request(b));
        ck_assert_error(refused->error_code, COORDINATOR_NOT_AVAILABLE);
    }
    drill_heal(drill);
    sim_run_for(drill_sim(drill), 1000);
    replace_coordinator();
    ck_assert_uint_eq(consumers_describe(&outsider)->members.count, 1);
    drill_close(&drill);
}
END_TEST

START_TEST(nobody_is_shown_what_could_not_be_stored)
{
    begin(1, "offsets.commit.timeout.ms=200");
    consumers_settle(a, 1);
    sim_hang_lanes(drill_machine(outsider.coordinator), "");
    ck_assert_error(consumer_beat(b), COORDINATOR_NOT_AVAILABLE);
    c->base.group_id = BYTES("unborn");
    ck_assert_error(consumer_beat(c), COORDINATOR_NOT_AVAILABLE);

    ck_assert_error(consumers_describe(&outsider)->error_code, COORDINATOR_NOT_AVAILABLE);
    ck_assert_uint_eq(consumers_describe(&outsider)->members.count, 0);
    const struct list_groups_response *listed =
        group_ask(&outsider, &list_groups_api, &(struct list_groups_request){0});
    ck_assert_uint_eq(listed->groups.count, 1);
    ck_assert_bytes_eq(listed->groups.items[0].group_state, BYTES("Stable"));

    drill_heal(drill);
    ck_assert_uint_eq(consumers_describe(&outsider)->members.count, 2);
    ck_assert_uint_eq(count_listed("Reconciling", "consumer"), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_long_group_id_counts_for_every_record_that_repeats_it)
{
    begin(1, "group.memory.bytes=200000");
    outsider.group_id = arena_format(drill_arena(drill), "%030000d", 1);
    int32_t count = 0;
    while (count < 6 && commit_to(&outsider, 9, count) == KAFKA_NONE) {
        count++;
    }
    ck_assert_int_lt(count, 6);
    ck_assert_error(delete_group(), NONE);

    for (size_t i = 0; i < COUNT_OF(members); i++) {
        members[i].base.group_id = outsider.group_id;
    }
    consumers_settle(members, 2);
    ck_assert_error(consumer_beat(c), GROUP_MAX_SIZE_REACHED);
    drill_close(&drill);
}
END_TEST

SUITE(consumer_group, a_refused_classic_join_does_not_age_an_empty_group,
      nobody_is_shown_what_could_not_be_stored, a_member_that_never_heard_its_id_is_not_kept,
      a_long_group_id_counts_for_every_record_that_repeats_it,
      named_topics_come_before_those_that_an_expression_matches, a_group_follows_its_own_settings,
      a_broker_can_be_kept_to_the_classic_protocol,
      a_partition_moves_only_once_its_owner_has_given_it_up,
      members_are_told_to_heartbeat_soon_while_their_group_changes,
      a_member_that_missed_an_answer_goes_on_and_any_other_epoch_is_fenced,
      a_member_goes_when_its_session_or_its_time_to_revoke_ends,
      a_static_member_returns_to_its_partitions_with_no_rebalance,
      a_regular_expression_follows_the_topics_that_match_it_whole,
      a_group_survives_a_failover_in_the_middle_of_a_rebalance,
      no_member_hears_what_could_not_be_stored,
      an_old_epoch_commits_only_to_what_the_member_has_had_since,
      a_group_is_listed_by_type_and_deleted_once_empty,
      offsets_outlast_their_retention_while_their_topic_is_read,
      a_member_that_has_left_and_sends_only_changes_is_told_to_join_again,
      what_is_past_a_limit_or_makes_no_sense_is_refused,
      with_its_memory_spent_a_broker_serves_the_groups_that_it_has)
