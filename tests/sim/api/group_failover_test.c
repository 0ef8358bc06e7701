/* What becomes of offsets, members and waiting requests when a coordinator or a client goes. */
#include <inttypes.h>

#include "protocol/messages/leave_group.h"
#include "protocol/messages/offset_fetch.h"
#include "tests/sim/api/group_client.h"

#define COMMITS_IN_FLIGHT 40

static struct drill *open_with_orders(int seed, const char *settings)
{
    struct drill *drill =
        drill_open((struct drill_shape){.seed = (uint64_t)seed, .settings = settings});
    drill_topic(drill, "orders", "partitions=4");
    return drill;
}

static void cut_all_power(struct drill *drill)
{
    for (int32_t id = 1; id <= 3; id++) {
        drill_power_cut(drill_broker(drill, id));
    }
    for (int32_t id = 1; id <= 3; id++) {
        drill_restart(drill_broker(drill, id));
    }
}

static void fail_coordinator(struct group_client *client, int choice)
{
    static void (*const faults[])(struct drill_node *) = {
        drill_kill, drill_power_cut, drill_stop, drill_wipe, drill_pause, drill_isolate_from_peers,
    };
    const size_t index = (size_t)choice % (COUNT_OF(faults) + 1);
    if (index < COUNT_OF(faults)) {
        faults[index](client->coordinator);
        client->avoided = client->coordinator;
    } else {
        cut_all_power(client->drill);
    }
    group_find_coordinator(client);
}

START_TEST(a_commit_that_was_reported_done_survives_any_failover)
{
    struct drill *drill = open_with_orders(_i, NULL);
    struct sim *sim = drill_sim(drill);
    struct group_client client = group_client_of(drill, "billing");
    struct drill_connection *connection = drill_connect(client.coordinator);
    struct drill_call *calls[COMMITS_IN_FLIGHT];
    for (int64_t offset = 0; offset < COMMITS_IN_FLIGHT; offset++) {
        calls[offset] =
            drill_send(connection, &offset_commit_api, 9, group_commit_request(&client, offset));
        sim_run_for(sim, (int64_t)sim_random_below(sim, 2));
    }
    ck_assert_int_eq(group_commit_error(drill_receive(calls[0])), KAFKA_NONE);

    fail_coordinator(&client, _i);
    const int64_t survivor = group_committed(&client);

    /* A coordinator that comes back must not report more than its successor has. */
    drill_heal(drill);
    sim_run_for(sim, 6000);
    for (int64_t offset = survivor + 1; offset < COMMITS_IN_FLIGHT; offset++) {
        const void *response =
            drill_call_is_over(calls[offset]) ? drill_receive(calls[offset]) : NULL;
        if (response != NULL && group_commit_error(response) == KAFKA_NONE) {
            ck_abort_msg("%" PRId64 " was reported done, but %" PRId64 " survived", offset,
                         survivor);
        }
    }
    group_find_coordinator(&client);
    ck_assert_int_eq(group_commit(&client, 1000), KAFKA_NONE);
    ck_assert_int_eq(group_committed(&client), 1000);
    drill_close(&drill);
}
END_TEST

START_TEST(a_commit_that_reached_no_follower_is_neither_shown_nor_reported_done)
{
    struct drill *drill = open_with_orders(_i, NULL);
    struct group_client client = group_client_of(drill, "billing");
    ck_assert_int_eq(group_commit(&client, 1), KAFKA_NONE);

    drill_isolate_from_peers(client.coordinator);
    struct drill_call *stranded = drill_send(drill_connect(client.coordinator), &offset_commit_api,
                                             9, group_commit_request(&client, 2));
    sim_run_for(drill_sim(drill), 100);
    ck_assert_int_eq(group_committed(&client), 1);

    const enum kafka_error error = group_commit_error(drill_receive(stranded));
    ck_assert(error == KAFKA_NOT_COORDINATOR || error == KAFKA_COORDINATOR_NOT_AVAILABLE);
    client.avoided = client.coordinator;
    group_find_coordinator(&client);
    ck_assert_int_eq(group_committed(&client), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(members_carry_on_under_the_next_coordinator)
{
    struct drill *drill = open_with_orders(_i, NULL);
    struct group_client pair[] = {group_client_of(drill, "billing"),
                                  group_client_of(drill, "billing")};
    group_form(pair, COUNT_OF(pair));

    fail_coordinator(&pair[0], _i);
    ck_assert_int_eq(group_heartbeat(&pair[0]), KAFKA_NONE);
    ck_assert_int_eq(group_commit(&pair[0], 5), KAFKA_NONE);

    /* The other member never finds the new coordinator, whose timers must notice. */
    sim_run_for(drill_sim(drill), GROUP_SESSION_MS / 2);
    ck_assert_int_eq(group_heartbeat(&pair[0]), KAFKA_NONE);
    sim_run_for(drill_sim(drill), GROUP_SESSION_MS / 2);
    ck_assert_int_eq(group_heartbeat(&pair[0]), KAFKA_REBALANCE_IN_PROGRESS);
    group_form(pair, 1);
    ck_assert_int_eq(pair[0].generation, 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_deposed_coordinator_sends_waiting_members_away)
{
    struct drill *drill = open_with_orders(_i, NULL);
    struct group_client member = group_client_of(drill, "billing");
    struct group_client newcomer = member;
    group_form(&member, 1);
    struct drill_call *waiting = group_begin_join(&newcomer, drill_connect(newcomer.coordinator));
    sim_run_for(drill_sim(drill), 100);
    ck_assert(!drill_call_is_over(waiting));

    drill_pause(member.coordinator);
    member.avoided = member.coordinator;
    group_find_coordinator(&member);
    drill_heal(drill);
    const struct join_group_response *answer = drill_receive(waiting);
    ck_assert_int_eq(answer->error_code, KAFKA_NOT_COORDINATOR);
    drill_close(&drill);
}
END_TEST

START_TEST(clients_that_hang_up_while_waiting_hold_nobody_for_long)
{
    struct drill *drill = open_with_orders(_i, NULL);
    struct sim *sim = drill_sim(drill);
    struct group_client leader = group_client_of(drill, "billing");
    struct group_client joiner = leader;
    struct group_client syncer = leader;
    group_form(&leader, 1);

    struct drill_connection *joining = drill_connect(leader.coordinator);
    struct drill_connection *syncing = drill_connect(leader.coordinator);
    struct drill_connection *committing = drill_connect(leader.coordinator);
    group_begin_join(&joiner, joining);
    struct drill_call *syncer_join = group_begin_join(&syncer, syncing);
    drill_send(committing, &offset_commit_api, 9, group_commit_request(&leader, 3));
    sim_run_for(sim, 1);
    drill_disconnect(committing);
    sim_run_for(sim, 100);
    drill_disconnect(joining);
    sim_run_for(sim, 100);

    const struct join_group_response *led =
        group_finish_join(&leader, group_begin_join(&leader, drill_connect(leader.coordinator)));
    ck_assert_uint_eq(led->members.count, 3);
    drill_send(syncing, &sync_group_api, 5,
               group_sync_request(&syncer, group_finish_join(&syncer, syncer_join)));
    sim_run_for(sim, 100);
    drill_disconnect(syncing);
    sim_run_for(sim, 100);
    const struct sync_group_response *synced =
        group_ask(&leader, &sync_group_api, group_sync_request(&leader, led));
    ck_assert_int_eq(synced->error_code, KAFKA_NONE);

    for (int i = 0; i < 3; i++) {
        group_heartbeat(&leader);
        sim_run_for(sim, GROUP_SESSION_MS / 2);
    }
    ck_assert_uint_eq(group_describe(&leader)->members.count, 1);
    drill_close(&drill);
}
END_TEST

/* All that a client can learn of the group, as text. */
static struct bytes observe(struct group_client *client)
{
    struct arena *arena = drill_arena(client->drill);
    group_find_coordinator(client);
    const struct describe_groups_response_group *group = group_describe(client);
    struct bytes text =
        arena_format(arena, "%.*s %.*s %.*s", BYTES_ARG(group->group_state),
                     BYTES_ARG(group->protocol_type), BYTES_ARG(group->protocol_data));
    EACH (member, group->members) {
        ck_assert_bytes_eq(member->member_metadata, BYTES("\0opaque\xff"));
        text = arena_format(arena, "%.*s; %.*s %.*s %.*s %.*s %.*s", BYTES_ARG(text),
                            BYTES_ARG(member->member_id), BYTES_ARG(member->group_instance_id),
                            BYTES_ARG(member->client_id), BYTES_ARG(member->client_host),
                            BYTES_ARG(member->member_assignment));
    }

    const struct offset_fetch_request all = {.group_id = client->group_id, .topics.is_null = true};
    const struct offset_fetch_response *fetched =
        drill_request(client->coordinator, &offset_fetch_api, 7, &all);
    ck_assert_uint_eq(fetched->topics.count, 1);
    EACH (offset, fetched->topics.items[0].partitions) {
        text = arena_format(arena, "%.*s; %d %" PRId64 " %d %.*s", BYTES_ARG(text),
                            offset->partition_index, offset->committed_offset,
                            offset->committed_leader_epoch, BYTES_ARG(offset->metadata));
    }
    return text;
}

static void commit_at_random(const struct group_client *client, int count)
{
    struct sim *sim = drill_sim(client->drill);
    struct drill_connection *connection = drill_connect(client->coordinator);
    struct drill_call *last = NULL;
    for (int i = 0; i < count; i++) {
        struct offset_commit_request *request =
            group_commit_request(client, (int64_t)sim_random_below(sim, 1000));
        struct offset_commit_request_partition *entry = request->topics.items[0].partitions.items;
        entry->partition_index = (int32_t)sim_random_below(sim, 4);
        entry->committed_leader_epoch = i;
        entry->committed_metadata =
            arena_format(drill_arena(client->drill), "%0*d", (int)sim_random_below(sim, 4000), i);
        last = drill_send(connection, &offset_commit_api, 9, request);
    }
    ck_assert_int_eq(group_commit_error(drill_receive(last)), KAFKA_NONE);
}

/* Its retention settings would leave nothing of an ordinary topic. */
START_TEST(groups_loaded_from_the_files_equal_the_live_ones)
{
    struct drill *drill = open_with_orders(
        _i, "log.retention.ms=100 log.retention.bytes=1 log.roll.ms=100 "
            "log.retention.check.interval.ms=100 group.initial.rebalance.delay.ms=100");
    struct group_client deserted = group_client_of(drill, "deserted");
    group_form(&deserted, 1);
    commit_at_random(&deserted, 5);
    const struct leave_group_request leave = {.group_id = deserted.group_id,
                                              .member_id = deserted.member_id};
    drill_request(deserted.coordinator, &leave_group_api, 0, &leave);

    struct group_client pair[] = {group_client_of(drill, "busy"), group_client_of(drill, "busy")};
    pair[1].instance_id = BYTES("host-1");
    group_form(pair, COUNT_OF(pair));
    pair[1].member_id = BYTES("");
    group_finish_join(&pair[1], group_begin_join(&pair[1], drill_connect(pair[1].coordinator)));

    struct group_client outsider = group_client_of(drill, "outsider");
    for (int i = 0; i < 3; i++) {
        commit_at_random(&pair[0], 100); /* In all, several pieces of a load. */
        commit_at_random(&outsider, 2);
        sim_run_for(drill_sim(drill), 1000);
    }

    struct group_client *clients[] = {&deserted, &pair[0], &outsider};
    struct bytes live[COUNT_OF(clients)];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        live[i] = observe(clients[i]);
    }
    cut_all_power(drill);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        ck_assert(bytes_equal(observe(clients[i]), live[i]));
    }
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(group_failover, 7, a_commit_that_was_reported_done_survives_any_failover,
           members_carry_on_under_the_next_coordinator)

SUITE(group_life, a_commit_that_reached_no_follower_is_neither_shown_nor_reported_done,
      a_deposed_coordinator_sends_waiting_members_away,
      clients_that_hang_up_while_waiting_hold_nobody_for_long,
      groups_loaded_from_the_files_equal_the_live_ones)
