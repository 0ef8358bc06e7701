/* How groups and offsets go away: on request, and by expiry. */
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/offset_delete.h"
#include "tests/sim/api/asks.h"
#include "tests/sim/api/group_client.h"

#define RETENTION_MS 60000
#define READS_ORDERS BYTES("\0\0\0\0\0\1\0\6orders\0\0\0\0")
#define READS_OTHERS BYTES("\0\x09\0\0\0\1\0\6others\0\0\0\0\0\0\0\0\0\0\0\0\0\0later fields")

static struct drill *drill;
static struct group_client client;

static void begin(void)
{
    drill = drill_open((struct drill_shape){
        .brokers = 1,
        .settings = "group.initial.rebalance.delay.ms=0 offsets.retention.minutes=1 "
                    "offsets.retention.check.interval.ms=1000 message.max.bytes=2000",
    });
    drill_topic(drill, "orders", "partitions=100");
    client = group_client_of(drill, "billing");
}

static void restart(void)
{
    drill_power_cut(client.coordinator);
    drill_restart(client.coordinator);
    group_find_coordinator(&client);
}

static struct drill_call *send_deletion(void)
{
    const struct delete_groups_request request = {
        ITEMS(struct bytes, client.group_id, client.group_id)};
    return drill_send(drill_connect(client.coordinator), &delete_groups_api, 3, &request);
}

static enum kafka_error deletion_error(struct drill_call *call)
{
    const struct delete_groups_response *response = drill_receive(call);
    ck_assert_uint_eq(response->results.count, 1);
    return response->results.items[0].error_code;
}

/* The error of the request, or else of the partition. */
static enum kafka_error delete_offset(int32_t partition)
{
    const struct offset_delete_request request = {
        .group_id = client.group_id,
        .topics =
            ITEMS(struct offset_delete_request_topic, {BYTES("orders"), ITEMS(int32_t, partition)}),
    };
    const struct offset_delete_response *response =
        group_ask(&client, &offset_delete_api, &request);
    return response->error_code != KAFKA_NONE
               ? response->error_code
               : response->topics.items[0].partitions.items[0].error_code;
}

static void leave(void)
{
    const struct leave_group_request request = {.group_id = client.group_id,
                                                .member_id = client.member_id};
    drill_request(client.coordinator, &leave_group_api, 0, &request);
    client.member_id = BYTES("");
    client.generation = -1;
}

static void stay_for(int64_t span_ms)
{
    for (int64_t ms = 0; ms < span_ms; ms += GROUP_SESSION_MS / 2) {
        ck_assert_error(group_heartbeat(&client), NONE);
        sim_run_for(drill_sim(drill), GROUP_SESSION_MS / 2);
    }
}

static bool is_gone(void)
{
    return bytes_equal(group_describe(&client)->group_state, BYTES("Dead"));
}

START_TEST(a_group_is_deleted_for_good_once_it_has_no_members)
{
    begin();
    ck_assert_error(deletion_error(send_deletion()), GROUP_ID_NOT_FOUND);
    group_form(&client, 1);

    /* More than one batch holds the tombstones of. */
    for (int32_t partition = 0; partition < 100; partition++) {
        struct offset_commit_request *commit = group_commit_request(&client, 7);
        commit->topics.items->partitions.items->partition_index = partition;
        drill_request(client.coordinator, &offset_commit_api, 9, commit);
    }
    ck_assert_error(deletion_error(send_deletion()), NON_EMPTY_GROUP);
    leave();
    ck_assert_error(deletion_error(send_deletion()), NONE);
    ck_assert(is_gone());
    restart();
    ck_assert(is_gone());
    drill_close(&drill);
}
END_TEST

START_TEST(a_deletion_takes_a_commit_that_is_on_its_way)
{
    begin();
    sim_hang_lanes(drill_machine(client.coordinator), "");
    struct drill_call *commit = drill_send(drill_connect(client.coordinator), &offset_commit_api, 9,
                                           group_commit_request(&client, 3));
    sim_run_for(drill_sim(drill), 100);
    struct drill_call *deletion = send_deletion();
    sim_run_for(drill_sim(drill), 100);
    ck_assert(!drill_call_is_over(deletion));
    drill_heal(drill);
    ck_assert_error(group_commit_error(drill_receive(commit)), NONE);
    ck_assert_error(deletion_error(deletion), NONE);
    ck_assert(is_gone());
    drill_close(&drill);
}
END_TEST

START_TEST(an_offset_is_deleted_unless_a_member_may_be_reading_its_topic)
{
    begin();
    ck_assert_error(delete_offset(0), GROUP_ID_NOT_FOUND);
    group_form(&client, 1);
    ck_assert_error(group_commit(&client, 7), NONE);
    ck_assert_error(delete_offset(0), NON_EMPTY_GROUP);
    leave();

    client.subscription = READS_ORDERS;
    group_form(&client, 1);
    ck_assert_error(delete_offset(0), GROUP_SUBSCRIBED_TO_TOPIC);
    ck_assert_error(delete_offset(100), UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(group_committed(&client), 7);

    client.subscription = READS_OTHERS;
    group_form(&client, 1);
    ck_assert_error(delete_offset(0), NONE);
    ck_assert_int_eq(group_committed(&client), -1);
    restart();
    ck_assert_int_eq(group_committed(&client), -1);
    drill_close(&drill);
}
END_TEST

START_TEST(offsets_last_for_the_retention_after_the_last_member_went)
{
    begin();
    client.subscription = READS_ORDERS;
    group_form(&client, 1);
    ck_assert_error(group_commit(&client, 7), NONE);
    stay_for(RETENTION_MS + 5000);
    leave();
    sim_run_for(drill_sim(drill), RETENTION_MS / 2);
    restart();
    sim_run_for(drill_sim(drill), RETENTION_MS / 4);
    ck_assert_int_eq(group_committed(&client), 7);
    sim_run_for(drill_sim(drill), RETENTION_MS / 4 + 2000);
    ck_assert(is_gone());
    restart();
    ck_assert(is_gone());
    drill_close(&drill);
}
END_TEST

START_TEST(a_live_group_loses_the_offsets_of_a_topic_that_it_no_longer_reads)
{
    begin();
    client.subscription = READS_OTHERS;
    group_form(&client, 1);
    ck_assert_error(group_commit(&client, 7), NONE);
    stay_for(RETENTION_MS - 5000);
    ck_assert_int_eq(group_committed(&client), 7);
    stay_for(10000);
    ck_assert_int_eq(group_committed(&client), -1);
    drill_close(&drill);
}
END_TEST

START_TEST(an_old_commit_chooses_its_own_retention)
{
    begin();
    struct offset_commit_request *commit = group_commit_request(&client, 7);
    commit->retention_time_ms = 10000;
    drill_request(client.coordinator, &offset_commit_api, 4, commit);
    restart();
    ck_assert_int_eq(group_committed(&client), 7);
    sim_run_for(drill_sim(drill), 11000);
    ck_assert(is_gone());
    drill_close(&drill);
}
END_TEST

SUITE(group_deletion, a_group_is_deleted_for_good_once_it_has_no_members,
      a_deletion_takes_a_commit_that_is_on_its_way,
      an_offset_is_deleted_unless_a_member_may_be_reading_its_topic,
      offsets_last_for_the_retention_after_the_last_member_went,
      a_live_group_loses_the_offsets_of_a_topic_that_it_no_longer_reads,
      an_old_commit_chooses_its_own_retention)
