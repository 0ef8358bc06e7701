/* A live group on its way from the classic protocol to the consumer protocol, and back. */
#include "protocol/messages/consumer_protocol.h"
#include "tests/sim/api/asks.h"
#include "tests/sim/api/consumer_client.h"

static struct drill *drill;
static struct group_client old;
static struct int32_array old_owns;
static struct bytes old_user_data;
static struct consumer_client modern;

static struct bytes encode(const struct stored_type *type, const void *message)
{
    struct buffer buffer = {0};
    stored_encode(type, message, &buffer);
    const struct bytes encoded = arena_copy(drill_arena(drill), buffer_bytes(&buffer));
    buffer_deinit(&buffer);
    return encoded;
}

/* As a cooperative consumer, which keeps its partitions while it joins. */
static const struct join_group_response *old_joins(void)
{
    const struct classic_subscription subscription = {
        .topics = ITEMS(struct bytes, BYTES("orders")),
        .user_data = old_user_data,
        .owned_partitions = ITEMS(struct named_partitions, {BYTES("orders"), old_owns}),
    };
    old.subscription = encode(&classic_subscription_stored, &subscription);
    return group_finish_join(&old, group_begin_join(&old, drill_connect(old.coordinator)));
}

/* If it leads, it takes every partition. */
static void old_rebalances(struct bytes user_data)
{
    struct sync_group_request *sync = group_sync_request(&old, old_joins());
    const struct classic_assignment all = {
        ITEMS(struct named_partitions, {BYTES("orders"), ITEMS(int32_t, 0, 1, 2, 3)}), user_data};
    EACH (given, sync->assignments) {
        given->assignment = encode(&classic_assignment_stored, &all);
    }
    const struct sync_group_response *synced = group_ask(&old, &sync_group_api, sync);
    ck_assert_error(synced->error_code, NONE);
    struct classic_assignment assignment;
    struct error err;
    ck_assert(stored_decode(&classic_assignment_stored, synced->assignment, drill_arena(drill),
                            &assignment, &err));
    old_owns = assignment.assigned_partitions.items[0].partitions;
}

static void begin(const char *policy)
{
    struct string settings = string_format(
        "group.initial.rebalance.delay.ms=0 group.consumer.migration.policy=%s", policy);
    drill = drill_open((struct drill_shape){.brokers = 1, .settings = settings.data});
    string_deinit(&settings);
    drill_topic(drill, "orders", "partitions=4");
    old = group_client_of(drill, "billing");
    old_owns = (struct int32_array){0};
    old_user_data = BYTES_NULL;
    modern = consumer_client_of(&old, "modern");
    old_rebalances(BYTES_NULL);
}

static void restart(void)
{
    drill_power_cut(old.coordinator);
    drill_restart(old.coordinator);
    group_find_coordinator(&old);
}

static void share_with_modern(void)
{
    ck_assert_error(consumer_beat(&modern), NONE);
    ck_assert_uint_eq(consumer_count(&modern), 0);
    ck_assert_error(group_heartbeat(&old), REBALANCE_IN_PROGRESS);
    old_rebalances(BYTES_NULL);
    ck_assert_uint_eq(old_owns.count, 2);
    ck_assert_error(consumer_beat(&modern), NONE);
    ck_assert_uint_eq(consumer_count(&modern), 0);

    old_rebalances(BYTES_NULL);
    ck_assert_error(group_heartbeat(&old), NONE);
    consumers_settle(&modern, 1);
    ck_assert_uint_eq(consumer_count(&modern), 2);
}

START_TEST(a_group_moves_to_the_consumer_protocol_and_back_with_its_members)
{
    begin("bidirectional");
    share_with_modern();
    restart();
    ck_assert_error(group_heartbeat(&old), NONE);
    ck_assert_error(group_commit(&old, 7), NONE);
    ck_assert_uint_eq(consumers_describe(&old)->members.count, 2);

    ck_assert_error(consumer_leave(&modern, -1), NONE);
    for (int i = 0; i < 2; i++) {
        ck_assert_bytes_eq(group_describe(&old)->group_state, BYTES("PreparingRebalance"));
        ck_assert_error(group_heartbeat(&old), REBALANCE_IN_PROGRESS);
        restart();
    }
    old_rebalances(BYTES_NULL);
    ck_assert_uint_eq(old_owns.count, 4);
    restart();
    ck_assert_bytes_eq(group_describe(&old)->group_state, BYTES("Stable"));

    modern.base.generation = 0;
    share_with_modern();
    ck_assert_int_eq(group_committed(&old), 7);
    drill_close(&drill);
}
END_TEST

START_TEST(a_member_that_waits_for_its_assignment_still_owns_what_it_had)
{
    begin("bidirectional");
    old_joins();
    ck_assert_bytes_eq(group_describe(&old)->group_state, BYTES("CompletingRebalance"));
    ck_assert_uint_gt(group_describe(&old)->members.items[0].member_assignment.size, 0);
    ck_assert_error(consumer_beat(&modern), NONE);
    ck_assert_uint_eq(consumer_count(&modern), 0);
    sim_run_for(drill_sim(drill), GROUP_SESSION_MS + 100);
    consumers_settle(&modern, 1);
    ck_assert_uint_eq(consumer_count(&modern), 4);
    drill_close(&drill);
}
END_TEST

START_TEST(a_group_that_may_only_move_up_stays_there)
{
    begin("upgrade");
    share_with_modern();
    ck_assert_error(consumer_leave(&modern, -1), NONE);
    ck_assert_error(group_heartbeat(&old), REBALANCE_IN_PROGRESS);
    old_rebalances(BYTES_NULL);
    ck_assert_uint_eq(old_owns.count, 4);
    ck_assert_bytes_eq(consumers_describe(&old)->group_state, BYTES("Stable"));
    drill_close(&drill);
}
END_TEST

START_TEST(without_migration_only_an_empty_group_changes_its_protocol)
{
    begin("disabled");
    ck_assert_error(consumer_beat(&modern), GROUP_ID_NOT_FOUND);
    sim_run_for(drill_sim(drill), GROUP_SESSION_MS + 100);
    consumers_settle(&modern, 1);

    old.member_id = BYTES("");
    const struct join_group_response *refused =
        group_ask(&old, &join_group_api, group_join_request(&old));
    ck_assert_error(refused->error_code, INCONSISTENT_GROUP_PROTOCOL);
    ck_assert_error(consumer_leave(&modern, -1), NONE);
    old_rebalances(BYTES_NULL);
    restart();
    ck_assert_error(group_heartbeat(&old), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(a_group_with_an_assignor_of_its_own_is_left_alone)
{
    begin("bidirectional");
    old_rebalances(BYTES("tasks"));
    ck_assert_error(consumer_beat(&modern), GROUP_ID_NOT_FOUND);
    ck_assert_error(group_heartbeat(&old), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(a_group_with_a_member_too_large_for_its_new_record_is_left_alone)
{
    begin("bidirectional");
    old_user_data = bytes_at(arena_alloc(drill_arena(drill), 600, KIB), 600 * KIB);
    old_rebalances(BYTES_NULL);
    ck_assert_error(consumer_beat(&modern), GROUP_ID_NOT_FOUND);
    ck_assert_error(group_heartbeat(&old), NONE);
    drill_close(&drill);
}
END_TEST

SUITE(group_migration, a_group_with_a_member_too_large_for_its_new_record_is_left_alone,
      a_group_moves_to_the_consumer_protocol_and_back_with_its_members,
      a_member_that_waits_for_its_assignment_still_owns_what_it_had,
      a_group_that_may_only_move_up_stays_there,
      without_migration_only_an_empty_group_changes_its_protocol,
      a_group_with_an_assignor_of_its_own_is_left_alone)
