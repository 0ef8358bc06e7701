/* The group APIs of one broker: what differs between versions, and what is refused. */
#include "protocol/frame.h"
#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/list_groups.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/api/group_client.h"

#define SWEEP_MS ((int64_t)10 * 60 * 1000)

static struct drill *drill;
static struct drill_topic *orders;
static struct arena *arena;
static struct group_client client;

static void begin(void)
{
    drill = drill_open((struct drill_shape){
        .brokers = 1,
        .settings = "group.initial.rebalance.delay.ms=0 offset.metadata.max.bytes=100",
    });
    orders = drill_topic(drill, "orders", "partitions=2");
    arena = drill_arena(drill);
    client = group_client_of(drill, "billing");
}

/* At `version`, or the nearest that the API has. */
static const void *ask_at(const struct api *api, int version, const void *request)
{
    return drill_request(client.coordinator, api,
                         (int16_t)MAX(MIN(version, api->max_version), api->min_version), request);
}

/* In the shapes of all versions at once: each encodes only its own fields. */
static struct offset_fetch_request *fetch_request(struct bytes group_id)
{
    struct offset_fetch_request *request = message_new(offset_fetch_api.request, arena);
    request->group_id = group_id;
    struct offset_fetch_request_topic *topic =
        offset_fetch_request_topic_array_push(&request->topics, arena);
    topic->name = BYTES("orders");
    *int32_array_push(&topic->partition_indexes, arena) = 0;
    *int32_array_push(&topic->partition_indexes, arena) = 1;
    *offset_fetch_request_group_array_push(&request->groups, arena) =
        (struct offset_fetch_request_group){.group_id = group_id, .topics = request->topics};
    return request;
}

static void check_commit_and_fetch(int version)
{
    struct offset_commit_request *commit = group_commit_request(&client, 100 + version);
    commit->topics.items[0].partitions.items[0].committed_metadata = BYTES("note");
    commit->topics.items[0].partitions.items[0].committed_leader_epoch = 4;
    ck_assert_int_eq(group_commit_error(ask_at(&offset_commit_api, version, commit)), KAFKA_NONE);

    const struct offset_fetch_response *fetched =
        ask_at(&offset_fetch_api, version, fetch_request(client.group_id));
    const struct offset_fetch_response_partition *offsets =
        (version >= 8 ? fetched->groups.items[0].topics : fetched->topics).items->partitions.items;
    ck_assert_int_eq(offsets[0].committed_offset, 100 + version);
    ck_assert_int_eq(offsets[0].committed_leader_epoch, version >= 6 ? 4 : -1);
    ck_assert_bytes_eq(offsets[0].metadata, BYTES("note"));
    ck_assert_int_eq(offsets[1].committed_offset, -1);
    ck_assert_int_eq(offsets[1].error_code, KAFKA_NONE);
}

static enum kafka_error leave_at(int version)
{
    struct leave_group_request leave = {.group_id = client.group_id, .member_id = client.member_id};
    leave_group_request_member_array_push(&leave.members, arena)->member_id = client.member_id;
    const struct leave_group_response *left = ask_at(&leave_group_api, version, &leave);
    return version >= 3 ? left->members.items[0].error_code : left->error_code;
}

START_TEST(a_member_lives_its_life_at_every_version)
{
    begin();
    for (int version = 0; version <= join_group_api.max_version; version++) {
        client.member_id = BYTES("");
        const struct join_group_response *joined =
            ask_at(&join_group_api, version, group_join_request(&client));
        client.member_id = joined->member_id;
        if (version >= 4) {
            ck_assert_int_eq(joined->error_code, KAFKA_MEMBER_ID_REQUIRED);
            joined = ask_at(&join_group_api, version, group_join_request(&client));
        }
        ck_assert_int_eq(joined->error_code, KAFKA_NONE);
        client.generation = joined->generation_id;
        const struct sync_group_response *synced =
            ask_at(&sync_group_api, version, group_sync_request(&client, joined));
        ck_assert_bytes_eq(synced->assignment, client.member_id);

        check_commit_and_fetch(version);
        ck_assert_int_eq(leave_at(version), KAFKA_NONE);
        ck_assert_int_eq(leave_at(version), KAFKA_UNKNOWN_MEMBER_ID);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(only_groups_and_transactional_ids_have_coordinators)
{
    begin();
    struct find_coordinator_request request = {0};
    *string_array_push(&request.coordinator_keys, arena) = BYTES("one");
    *string_array_push(&request.coordinator_keys, arena) = BYTES("two");
    const struct find_coordinator_response *found = ask_at(&find_coordinator_api, 4, &request);
    ck_assert_uint_eq(found->coordinators.count, 2);
    ck_assert_bytes_eq(found->coordinators.items[1].key, BYTES("two"));
    ck_assert_int_eq(found->coordinators.items[1].node_id, 1);

    request.key_type = 1;
    found = ask_at(&find_coordinator_api, 3, &request);
    ck_assert_int_eq(found->node_id, 1);
    request.key_type = 9;
    found = ask_at(&find_coordinator_api, 4, &request);
    ck_assert_int_eq(found->coordinators.items[0].error_code, KAFKA_INVALID_REQUEST);

    string_array_alloc(&request.coordinator_keys, arena, REQUEST_ITEMS_MAX + 1);
    ck_assert_ptr_null(ask_at(&find_coordinator_api, 4, &request));
    drill_close(&drill);
}
END_TEST

START_TEST(a_refused_request_leaves_no_group_behind)
{
    begin();
    struct join_group_request *join = group_join_request(&client);
    join->session_timeout_ms = 5999;
    const struct join_group_response *joined = ask_at(&join_group_api, 3, join);
    ck_assert_int_eq(joined->error_code, KAFKA_INVALID_SESSION_TIMEOUT);
    join->session_timeout_ms = 6000;
    join->group_id = BYTES("");
    joined = ask_at(&join_group_api, 3, join);
    ck_assert_int_eq(joined->error_code, KAFKA_INVALID_GROUP_ID);

    client.generation = 1;
    client.member_id = BYTES("stranger");
    ck_assert_int_eq(group_heartbeat(&client), KAFKA_UNKNOWN_MEMBER_ID);
    const struct offset_commit_request *commit = group_commit_request(&client, 1);
    ck_assert_int_eq(group_commit_error(ask_at(&offset_commit_api, 8, commit)),
                     KAFKA_ILLEGAL_GENERATION);
    ck_assert_int_eq(group_commit_error(ask_at(&offset_commit_api, 9, commit)),
                     KAFKA_GROUP_ID_NOT_FOUND);
    ck_assert_bytes_eq(group_describe(&client)->group_state, BYTES("Dead"));
    drill_close(&drill);
}
END_TEST

START_TEST(a_commit_is_checked_by_partition_and_stored_whole)
{
    begin();
    struct offset_commit_request *commit = group_commit_request(&client, 0);
    struct offset_commit_request_partition_array *entries = &commit->topics.items[0].partitions;
    offset_commit_request_partition_array_alloc(entries, arena, 3);
    for (int32_t i = 0; i < 3; i++) {
        entries->items[i].partition_index = i;
        entries->items[i].committed_offset = 7;
        entries->items[i].committed_metadata = arena_format(arena, "%*s", 100 + i, "");
    }
    const struct offset_commit_response *done = ask_at(&offset_commit_api, 9, commit);
    const struct offset_commit_response_partition *answers = done->topics.items->partitions.items;
    ck_assert_int_eq(answers[0].error_code, KAFKA_NONE);
    ck_assert_int_eq(answers[1].error_code, KAFKA_OFFSET_METADATA_TOO_LARGE);
    ck_assert_int_eq(answers[2].error_code, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);

    offset_commit_request_partition_array_alloc(entries, arena, 20000);
    ck_assert_int_eq(group_commit_error(ask_at(&offset_commit_api, 9, commit)),
                     KAFKA_INVALID_COMMIT_OFFSET_SIZE);
    ck_assert_int_eq(group_committed(&client), 7);
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_made_again_starts_without_offsets)
{
    begin();
    ck_assert_int_eq(group_commit(&client, 7), KAFKA_NONE);
    drill_delete_topic(orders);
    drill_topic(drill, "orders", "partitions=1");
    ck_assert_int_eq(group_committed(&client), -1);
    drill_close(&drill);
}
END_TEST

static size_t count_listed(const char *state, const char *type)
{
    struct list_groups_request request = {0};
    *string_array_push(&request.states_filter, arena) = bytes_of(state);
    *string_array_push(&request.types_filter, arena) = bytes_of(type);
    const struct list_groups_response *listed = ask_at(&list_groups_api, 5, &request);
    ck_assert_int_eq(listed->error_code, KAFKA_NONE);
    return listed->groups.count;
}

START_TEST(a_group_is_listed_until_it_has_long_had_no_members_or_offsets)
{
    begin();
    const struct group_client keeper = group_client_of(drill, "keeper");
    ck_assert_int_eq(group_commit(&keeper, 7), KAFKA_NONE);
    group_form(&client, 1);
    ck_assert_uint_eq(count_listed("stable", "Classic"), 1);
    ck_assert_uint_eq(count_listed("Stable", "consumer"), 0);
    ck_assert_int_eq(leave_at(0), KAFKA_NONE);
    ck_assert_uint_eq(count_listed("Empty", "classic"), 2);

    sim_run_for(drill_sim(drill), SWEEP_MS + 1000);
    ck_assert_uint_eq(count_listed("Empty", "classic"), 1);

    drill_kill(client.coordinator);
    drill_restart(client.coordinator);
    group_find_coordinator(&client);
    ck_assert_bytes_eq(group_describe(&client)->group_state, BYTES("Dead"));
    drill_close(&drill);
}
END_TEST

START_TEST(a_group_whose_topics_are_all_deleted_is_forgotten)
{
    begin();
    ck_assert_int_eq(group_commit(&client, 7), KAFKA_NONE);
    drill_delete_topic(orders);
    sim_run_for(drill_sim(drill), SWEEP_MS + 1000);
    ck_assert_uint_eq(count_listed("Empty", "classic"), 0);

    drill_kill(client.coordinator);
    drill_restart(client.coordinator);
    group_find_coordinator(&client);
    ck_assert_bytes_eq(group_describe(&client)->group_state, BYTES("Dead"));
    drill_close(&drill);
}
END_TEST

START_TEST(a_sweep_spares_a_commit_that_is_on_its_way)
{
    begin();
    struct sim *sim = drill_sim(drill);
    ck_assert_int_eq(group_commit(&client, 7), KAFKA_NONE);
    const int64_t sweep_ms = sim_elapsed_ms(sim) + SWEEP_MS;
    drill_delete_topic(orders);
    drill_topic(drill, "orders", "partitions=1");
    sim_run_for(sim, sweep_ms - 500 - sim_elapsed_ms(sim));

    sim_hang_lanes(drill_machine(client.coordinator), "");
    struct drill_call *call = drill_send(drill_connect(client.coordinator), &offset_commit_api, 9,
                                         group_commit_request(&client, 3));
    sim_run_for(sim, 1000);
    ck_assert(!drill_call_is_over(call));
    drill_heal(drill);
    ck_assert_int_eq(group_commit_error(drill_receive(call)), KAFKA_NONE);
    sim_run_for(sim, 5000);
    ck_assert_int_eq(group_committed(&client), 3);
    drill_close(&drill);
}
END_TEST

START_TEST(a_join_with_megabytes_of_metadata_is_refused)
{
    begin();
    struct join_group_request *join = group_join_request(&client);
    join->protocols.items[0].metadata = bytes_at(arena_alloc(arena, 9, MIB), 9 * MIB);
    const struct join_group_response *joined = ask_at(&join_group_api, 3, join);
    ck_assert_int_eq(joined->error_code, KAFKA_GROUP_MAX_SIZE_REACHED);
    drill_close(&drill);
}
END_TEST

START_TEST(naming_something_often_does_not_multiply_the_reply)
{
    begin();
    group_form(&client, 1);
    check_commit_and_fetch(9);
    struct describe_groups_request describe = {0};
    struct offset_fetch_request *fetch = fetch_request(client.group_id);
    const struct offset_fetch_request_group all = {.group_id = client.group_id,
                                                   .topics.is_null = true};
    for (int i = 0; i < 3; i++) {
        *string_array_push(&describe.groups, arena) = client.group_id;
        *int32_array_push(&fetch->topics.items[0].partition_indexes, arena) = 0;
        *offset_fetch_request_group_array_push(&fetch->groups, arena) = all;
    }

    const struct describe_groups_response *described = ask_at(&describe_groups_api, 5, &describe);
    ck_assert_uint_eq(described->groups.count, 1);
    const struct offset_fetch_response *fetched = ask_at(&offset_fetch_api, 9, fetch);
    ck_assert_uint_eq(fetched->groups.items[0].topics.items[0].partitions.count, 2);
    ck_assert_int_eq(fetched->groups.items[3].error_code, KAFKA_INVALID_REQUEST);
    ck_assert_uint_eq(fetched->groups.items[3].topics.count, 0);
    drill_close(&drill);
}
END_TEST

START_TEST(the_newest_versions_name_topics_by_id)
{
    begin();
    struct offset_commit_request *commit = group_commit_request(&client, 7);
    commit->topics.items[0].topic_id = (struct uuid){{1}};
    ck_assert_int_eq(group_commit_error(ask_at(&offset_commit_api, 10, commit)),
                     KAFKA_UNKNOWN_TOPIC_ID);
    commit->topics.items[0].topic_id = drill_topic_id(orders);
    ck_assert_int_eq(group_commit_error(ask_at(&offset_commit_api, 10, commit)), KAFKA_NONE);
    ck_assert_int_eq(group_committed(&client), 7);

    struct offset_fetch_request *fetch = fetch_request(client.group_id);
    const struct offset_fetch_response *fetched = ask_at(&offset_fetch_api, 10, fetch);
    ck_assert_int_eq(fetched->groups.items->topics.items->partitions.items->error_code,
                     KAFKA_UNKNOWN_TOPIC_ID);
    fetch->topics.items[0].topic_id = drill_topic_id(orders);
    for (int i = 0; i < 2; i++) {
        fetched = ask_at(&offset_fetch_api, 10, fetch);
        const struct offset_fetch_response_topic *topic = fetched->groups.items->topics.items;
        ck_assert(uuid_equal(topic->topic_id, drill_topic_id(orders)));
        ck_assert_int_eq(topic->partitions.items->committed_offset, 7);
        fetch->groups.items->topics = (struct offset_fetch_request_topic_array){.is_null = true};
    }
    drill_close(&drill);
}
END_TEST

SUITE(group_apis, the_newest_versions_name_topics_by_id,
      a_group_whose_topics_are_all_deleted_is_forgotten, a_sweep_spares_a_commit_that_is_on_its_way,
      a_join_with_megabytes_of_metadata_is_refused,
      naming_something_often_does_not_multiply_the_reply, a_member_lives_its_life_at_every_version,
      only_groups_and_transactional_ids_have_coordinators, a_refused_request_leaves_no_group_behind,
      a_commit_is_checked_by_partition_and_stored_whole, a_topic_made_again_starts_without_offsets,
      a_group_is_listed_until_it_has_long_had_no_members_or_offsets)
