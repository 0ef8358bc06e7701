/* Many groups, and large ones. The work is counted in records, which are what a rebalance costs. */
#include "protocol/messages/list_groups.h"
#include "tests/sim/api/asks.h"
#include "tests/sim/api/consumer_client.h"

#define GROUP_COUNT 1000
#define MEMBER_COUNT 500

static struct drill *drill;
static struct arena *arena;
static struct group_client outsider;

static void begin(const char *topic_spec)
{
    drill = drill_open((struct drill_shape){
        .brokers = 1,
        .settings = "offsets.topic.num.partitions=1 group.initial.rebalance.delay.ms=100",
    });
    arena = drill_arena(drill);
    drill_topic(drill, "orders", topic_spec);
    outsider = group_client_of(drill, "billing");
}

static void restart(void)
{
    drill_kill(outsider.coordinator);
    drill_restart(outsider.coordinator);
    group_find_coordinator(&outsider);
}

static int64_t count_records(void)
{
    return ask_end_offset(
        (struct ask){drill, outsider.coordinator, .topic = BYTES("__consumer_offsets")});
}

/* Each of `count` clients has a connection, and they all join and sync at once. */
static void form_classic(struct group_client *clients, size_t count)
{
    struct drill_connection **connections = arena_alloc(arena, count, sizeof(void *));
    struct drill_call **calls = arena_alloc(arena, count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        connections[i] = drill_connect(outsider.coordinator);
        calls[i] = drill_send(connections[i], &join_group_api, 3, group_join_request(&clients[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const struct join_group_response *joined = group_finish_join(&clients[i], calls[i]);
        calls[i] =
            drill_send(connections[i], &sync_group_api, 3, group_sync_request(&clients[i], joined));
    }
    for (size_t i = 0; i < count; i++) {
        const struct sync_group_response *synced = drill_receive(calls[i]);
        ck_assert_bytes_eq(synced->assignment, clients[i].member_id);
        drill_disconnect(connections[i]);
    }
}

/* One after another, each as soon as the last has been answered. */
static void beat_all(struct consumer_client *clients, size_t count)
{
    struct drill_connection *connection = drill_connect(outsider.coordinator);
    for (size_t i = 0; i < count; i++) {
        consumer_take(&clients[i],
                      drill_receive(drill_send(connection, &consumer_group_heartbeat_api, 1,
                                               consumer_request(&clients[i]))));
    }
}

static size_t count_stable(const char *type)
{
    const struct list_groups_request request = {ITEMS(struct bytes, BYTES("Stable")),
                                                ITEMS(struct bytes, bytes_of(type))};
    const struct list_groups_response *listed = group_ask(&outsider, &list_groups_api, &request);
    return listed->groups.count;
}

START_TEST(a_thousand_groups_of_each_protocol_form_and_outlast_their_coordinator)
{
    begin("partitions=2");
    struct group_client *classic = arena_alloc(arena, GROUP_COUNT, sizeof *classic);
    struct consumer_client *modern = arena_alloc(arena, GROUP_COUNT, sizeof *modern);
    for (int i = 0; i < GROUP_COUNT; i++) {
        classic[i] = outsider;
        classic[i].group_id = arena_format(arena, "classic-%d", i);
        modern[i] = consumer_client_of(&outsider, "only");
        modern[i].base.group_id = arena_format(arena, "modern-%d", i);
    }
    beat_all(modern, GROUP_COUNT);
    for (int i = 0; i < GROUP_COUNT; i += GROUP_COUNT / 4) {
        form_classic(classic + i, GROUP_COUNT / 4);
    }
    ck_assert_int_eq(count_records(), (int64_t)(1 + 5) * GROUP_COUNT);
    restart();
    ck_assert_uint_eq(count_stable("classic"), GROUP_COUNT);
    ck_assert_uint_eq(count_stable("consumer"), GROUP_COUNT);
    drill_close(&drill);
}
END_TEST

START_TEST(five_hundred_classic_members_form_in_one_generation)
{
    begin(NULL);
    struct group_client *members = arena_alloc(arena, MEMBER_COUNT, sizeof *members);
    for (int i = 0; i < MEMBER_COUNT; i++) {
        members[i] = outsider;
    }
    form_classic(members, MEMBER_COUNT);
    ck_assert_int_eq(count_records(), 1);
    restart();
    ck_assert_uint_eq(group_describe(&outsider)->members.count, MEMBER_COUNT);
    ck_assert_error(group_heartbeat(&members[MEMBER_COUNT - 1]), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(five_hundred_consumers_that_join_in_a_row_cost_a_few_records_each)
{
    begin("partitions=500");
    struct consumer_client *members = arena_alloc(arena, MEMBER_COUNT, sizeof *members);
    for (int i = 0; i < MEMBER_COUNT; i++) {
        members[i] = consumer_client_of(&outsider, (const char *)arena_format(arena, "%d", i).data);
    }
    for (int round = 0; round < 4; round++) {
        beat_all(members, MEMBER_COUNT);
    }
    ck_assert_int_lt(count_records(), (int64_t)12 * MEMBER_COUNT);
    restart();
    ck_assert_uint_eq(count_stable("consumer"), 1);
    for (int i = 0; i < MEMBER_COUNT; i++) {
        ck_assert_uint_eq(consumer_count(&members[i]), 1);
    }
    drill_close(&drill);
}
END_TEST

SUITE(group_scale, a_thousand_groups_of_each_protocol_form_and_outlast_their_coordinator,
      five_hundred_classic_members_form_in_one_generation,
      five_hundred_consumers_that_join_in_a_row_cost_a_few_records_each)
