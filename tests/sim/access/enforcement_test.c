/* Turning ACLs on and off, what partial rights show, and what is logged. */
#include "protocol/internal/admin.h"
#include "protocol/messages/alter_configs.h"
#include "protocol/messages/alter_replica_log_dirs.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/delete_records.h"
#include "protocol/messages/delete_topics.h"
#include "protocol/messages/describe_log_dirs.h"
#include "protocol/messages/offset_delete.h"
#include "protocol/messages/write_txn_markers.h"
#include "tests/sim/access/scene.h"
#include "tests/sim/api/config_asks.h"

#define AUTHORIZER "authorizer.class.name"
#define TURN_ON AUTHORIZER "=org.apache.kafka.metadata.authorizer.StandardAuthorizer"

static enum kafka_error describe(struct drill_connection *connection, struct ask topic)
{
    return CALL(connection, metadata, metadata_for(topic))->topics.items[0].error_code;
}

static enum kafka_error alter(struct drill *drill, struct drill_connection *connection,
                              const char *broker, const char *changes)
{
    return CALL(connection, incremental_alter_configs,
                alteration_of(drill, BROKER, broker, changes))
        ->responses.items[0]
        .error_code;
}

START_TEST(enforcement_for_all_brokers_always_has_a_super_user)
{
    struct drill *drill = scene_open(1, "");
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    struct drill_connection *bob = scene_connect(orders.broker, drill, "bob");
    ck_assert_error(alter(drill, bob, "", TURN_ON), INVALID_REQUEST);
    ck_assert_error(alter(drill, bob, "", TURN_ON " super.users=bob"), INVALID_REQUEST);
    ck_assert_error(alter(drill, bob, "", AUTHORIZER "=Mine super.users=User:bob"),
                    INVALID_REQUEST);
    ck_assert_error(alter(drill, bob, "1", TURN_ON " super.users=User:bob"), INVALID_REQUEST);
    ck_assert_error(describe(ann, orders), NONE);

    ck_assert_error(alter(drill, bob, "", TURN_ON " super.users=User:bob"), NONE);
    ck_assert_error(describe(ann, orders), TOPIC_AUTHORIZATION_FAILED);
    ck_assert_error(alter(drill, bob, "", "super.users"), INVALID_REQUEST);
    ck_assert_error(alter(drill, bob, "", "super.users=;"), INVALID_REQUEST);

    const struct alter_configs_request clearing = {
        .resources = ITEMS(struct alter_configs_request_resource, {.resource_type = BROKER})};
    ck_assert_error(CALL(bob, alter_configs, &clearing)->responses.items[0].error_code, NONE);
    ck_assert_error(describe(ann, orders), TOPIC_AUTHORIZATION_FAILED);

    ck_assert_error(alter(drill, bob, "", AUTHORIZER), NONE);
    ck_assert_error(describe(ann, orders), NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(the_right_to_change_settings_makes_no_super_user_and_lifts_no_enforcement)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    GRANT(drill, "ann", ON_CLUSTER(ALTER_CONFIGS));
    ck_assert_error(alter(drill, ann, "", "super.users=User:ann"), CLUSTER_AUTHORIZATION_FAILED);
    ck_assert_error(alter(drill, ann, "", AUTHORIZER), CLUSTER_AUTHORIZATION_FAILED);
    drill_await_lines(drill, "with CLUSTER_AUTHORIZATION_FAILED: change super.users", 1);

    alter_broker_settings(orders, "", AUTHORIZER "="); /* The file still has it. */
    ck_assert_error(describe(ann, orders), TOPIC_AUTHORIZATION_FAILED);
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_that_has_not_heard_of_the_rules_serves_nothing)
{
    struct drill *drill = scene_open(1, "");
    struct drill_node *broker = drill_broker(drill, 1);
    alter_broker_settings((struct ask){.drill = drill, .broker = broker}, "",
                          TURN_ON " super.users=User:bob");
    drill_kill(broker);
    drill_isolate_from_controllers(broker);
    drill_restart(broker);

    const struct describe_log_dirs_request folders = {.topics.is_null = true};
    ck_assert_ptr_nonnull(
        drill_request(broker, &api_versions_api, 0, &(struct api_versions_request){0}));
    ck_assert_ptr_null(drill_request(broker, &describe_log_dirs_api, 4, &folders));
    drill_await_lines(drill, "cannot tell what clients are allowed", 1);

    struct drill_call *early =
        drill_send(drill_connect(broker), &describe_log_dirs_api, 4, &folders);
    sim_run_for(drill_sim(drill), 50);
    drill_heal(drill);
    const struct describe_log_dirs_response *response = drill_receive(early);
    ck_assert_error(response->error_code, CLUSTER_AUTHORIZATION_FAILED);
    drill_abandon(&drill);
}
END_TEST

START_TEST(a_super_user_of_the_file_is_served_with_no_controller)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    struct drill_node *broker = drill_broker(drill, 1);
    drill_kill(drill_controller(drill, 1));
    drill_kill(broker);
    drill_restart(broker);
    const struct cluster_status_response *status =
        drill_request(broker, &cluster_status_api, 0, &(struct cluster_status_request){0});
    ck_assert_error(status->error_code, NOT_CONTROLLER);
    drill_abandon(&drill);
}
END_TEST

START_TEST(authorized_operations_are_those_of_the_asker)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    GRANT(drill, "ann", ON_TOPIC(READ, "orders"));
    GRANT(drill, "ann", ON_CLUSTER(CREATE));
    struct metadata_request *request = metadata_for(orders);
    request->include_topic_authorized_operations = true;
    request->include_cluster_authorized_operations = true;
    const struct metadata_response *response =
        drill_receive(drill_send(ann, &metadata_api, 10, request));
    ck_assert_int_eq(response->topics.items[0].topic_authorized_operations,
                     1 << ACL_READ | 1 << ACL_DESCRIBE);
    ck_assert_int_eq(response->cluster_authorized_operations, 0);

    GRANT(drill, "ann", ON_CLUSTER(DESCRIBE));
    response = drill_receive(drill_send(ann, &metadata_api, 10, request));
    ck_assert_int_eq(response->cluster_authorized_operations, 1 << ACL_CREATE | 1 << ACL_DESCRIBE);
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "denied"), 0);

    const struct create_topics_request creation = {
        .topics = ITEMS(struct create_topics_request_topic, topic_named("fresh"))};
    const struct create_topics_response_topic *made =
        CALL(ann, create_topics, &creation)->topics.items;
    ck_assert_error(made->error_code, NONE);
    ck_assert_error(made->topic_config_error_code, TOPIC_AUTHORIZATION_FAILED);
    ck_assert(made->configs.count == 0 && made->num_partitions == -1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_refused_deletion_tells_only_what_may_be_described)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    struct delete_topics_request request = {
        .topics = ITEMS(struct delete_topics_request_topic, {.topic_id = orders.topic_id},
                        {.name = BYTES("absent")}, {.name = orders.topic})};
    const struct delete_topics_response *response = CALL(ann, delete_topics, &request);
    ck_assert_uint_eq(response->topics.count, 3); /* Not that the first is the last. */
    EACH (result, response->topics) {
        ck_assert_error(result->error_code, TOPIC_AUTHORIZATION_FAILED);
    }
    ck_assert(bytes_is_null(response->topics.items[0].name));

    GRANT(drill, "ann", ON_TOPIC(DESCRIBE, "*"));
    request.topics.count = 2;
    response = CALL(ann, delete_topics, &request);
    ck_assert_error(response->topics.items[0].error_code, TOPIC_AUTHORIZATION_FAILED);
    ck_assert_bytes_eq(response->topics.items[0].name, orders.topic);
    ck_assert_error(response->topics.items[1].error_code, UNKNOWN_TOPIC_OR_PARTITION);
    drill_close(&drill);
}
END_TEST

START_TEST(a_transaction_is_described_without_the_topics_that_are_hidden)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct belongings own = scene_furnish(drill);
    struct drill_connection *ann = scene_connect(own.orders.broker, drill, "ann");
    const struct describe_transactions_request request = {ITEMS(struct bytes, own.payments.id)};
    GRANT(drill, "ann", ON_TXN(DESCRIBE, "payments"));
    ck_assert_uint_eq(
        CALL(ann, describe_transactions, &request)->transaction_states.items[0].topics.count, 0);
    GRANT(drill, "ann", ON_TOPIC(DESCRIBE, "orders"));
    ck_assert_uint_eq(
        CALL(ann, describe_transactions, &request)->transaction_states.items[0].topics.count, 1);
    drill_abandon(&drill);
}
END_TEST

START_TEST(refusals_are_logged_as_text_and_no_principal_crowds_out_another)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct sim *sim = drill_sim(drill);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    for (int i = 0; i < 5; i++) {
        (void)describe(ann, ask_topic(orders, "a\nINFO forged"));
    }
    ck_assert_uint_eq(sim_count_diagnostics(sim, "denied \"User:ann\" at 127."), 1);
    ck_assert_uint_eq(
        sim_count_diagnostics(sim, " in Metadata: Describe on Topic \"a\\x0aINFO forged\""), 1);
    for (int i = 0; i < 30; i++) {
        (void)describe(
            ann, ask_topic(orders, text_of(drill, arena_format(drill_arena(drill), "t%d", i))));
    }
    (void)describe(scene_connect(orders.broker, drill, "bob"), orders);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "denied \"User:ann\""), 10);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "denied \"User:bob\""), 1);

    drill_await_lines(drill, "more refusals of clients were not logged", 1);
    (void)describe(ann, orders);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "denied \"User:ann\""), 11);
    drill_close(&drill);
}
END_TEST

/* Reading all of a long name for each item that it is refused for would stall the loop. */
START_TEST(refusals_are_told_apart_by_the_start_of_a_long_name)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct drill_connection *ann = scene_connect(orders.broker, drill, "ann");
    for (int i = 0; i < 3; i++) {
        const struct bytes name = arena_format(drill_arena(drill), "%030000d", i);
        (void)describe(ann, ask_topic(orders, text_of(drill, name)));
    }
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "denied \"User:ann\""), 1);
    drill_close(&drill);
}
END_TEST

START_TEST(repeats_in_a_request_do_not_multiply_its_lines)
{
    struct drill *drill = scene_open(1, ACLS_ON);
    const struct sim *sim = drill_sim(drill);
    const struct belongings own = scene_furnish(drill);
    struct drill_connection *admin = drill_connect(own.orders.broker);
    const struct bytes orders = own.orders.topic;
    const struct int32_array partitions = ITEMS(int32_t, 0, 0, 7);

    const struct delete_records_request_topic cuts = {
        orders, ITEMS(struct delete_records_request_partition, {0, 1}, {0, 3}, {0, 2})};
    const struct delete_records_request cutting = {
        ITEMS(struct delete_records_request_topic, cuts, cuts), 1000};
    (void)CALL(admin, delete_records, &cutting);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "delete the records of"), 1);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "records of orders-0 before offset 3"), 1);

    const struct offset_delete_request_topic offsets = {orders, partitions};
    const struct offset_delete_request forgetting = {
        BYTES("idle"), ITEMS(struct offset_delete_request_topic, offsets, offsets)};
    (void)CALL(admin, offset_delete, &forgetting);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "offsets in orders of the group \"idle\""), 1);

    const struct alter_replica_log_dirs_request_dir folder = {
        BYTES("/data"), ITEMS(struct alter_replica_log_dirs_request_topic, {orders, partitions})};
    const struct alter_replica_log_dirs_request moving = {
        ITEMS(struct alter_replica_log_dirs_request_dir, folder, folder)};
    (void)CALL(admin, alter_replica_log_dirs, &moving);
    ck_assert_uint_eq(sim_count_diagnostics(sim, " in the folder /data"), 1);

    const struct write_txn_markers_request_marker marker = {
        .producer_id = own.payments.producer_id,
        .producer_epoch = own.payments.epoch,
        .topics = ITEMS(struct write_txn_markers_request_topic, {orders, partitions})};
    const struct write_txn_markers_request aborting = {
        ITEMS(struct write_txn_markers_request_marker, marker, marker)};
    (void)CALL(admin, write_txn_markers, &aborting);
    ck_assert_uint_eq(sim_count_diagnostics(sim, "abort the transaction of"), 1);
    drill_abandon(&drill);
}
END_TEST

SUITE(enforcement, enforcement_for_all_brokers_always_has_a_super_user,
      the_right_to_change_settings_makes_no_super_user_and_lifts_no_enforcement,
      a_broker_that_has_not_heard_of_the_rules_serves_nothing,
      a_super_user_of_the_file_is_served_with_no_controller,
      authorized_operations_are_those_of_the_asker,
      a_refused_deletion_tells_only_what_may_be_described,
      a_transaction_is_described_without_the_topics_that_are_hidden,
      refusals_are_logged_as_text_and_no_principal_crowds_out_another,
      refusals_are_told_apart_by_the_start_of_a_long_name,
      repeats_in_a_request_do_not_multiply_its_lines)
