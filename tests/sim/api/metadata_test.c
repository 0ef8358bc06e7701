#include "protocol/messages/describe_cluster.h"
#include "tests/sim/api/asks.h"

static const struct metadata_response *send_metadata(struct ask ask,
                                                     const struct metadata_request *request)
{
    return drill_request(ask.broker, &metadata_api, metadata_api.max_version, request);
}

START_TEST(every_version_names_the_brokers_and_the_leader)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_broker(ask_new_topic(drill, "orders", "on=2,3"), 1);
    for (int16_t version = 0; version <= metadata_api.max_version; version++) {
        const struct metadata_response *response =
            drill_request(orders.broker, &metadata_api, version, metadata_for(orders));
        ck_assert_uint_eq(response->brokers.count, 3);
        ck_assert_int_eq(response->brokers.items[1].node_id, 2);
        ck_assert_int_eq(response->brokers.items[1].port, 9092);
        const struct metadata_response_topic *topic = &response->topics.items[0];
        ck_assert_error(topic->error_code, NONE);
        ck_assert_bytes_eq(topic->name, orders.topic);
        ck_assert(uuid_is_none(topic->topic_id) == (version < 10));
        ck_assert_int_eq(topic->partitions.items[0].leader_id, 2);
        ck_assert_int_eq(topic->partitions.items[0].replica_nodes.items[1], 3);
        ck_assert_uint_eq(topic->partitions.items[0].isr_nodes.count, 2);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(an_empty_list_means_all_topics_in_version_0_and_none_after)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct metadata_request request = {0};
    const struct metadata_response *oldest =
        drill_request(orders.broker, &metadata_api, 0, &request);
    ck_assert_uint_eq(oldest->topics.count, 3);
    ck_assert_uint_eq(send_metadata(orders, &request)->topics.count, 0);

    request.topics.is_null = true;
    const struct metadata_response_topic_array all = send_metadata(orders, &request)->topics;
    ck_assert_uint_eq(all.count, 3);
    ck_assert_bytes_eq(all.items[0].name, BYTES("__consumer_offsets"));
    ck_assert_bytes_eq(all.items[1].name, BYTES("__transaction_state"));
    ck_assert(all.items[0].is_internal && all.items[1].is_internal && !all.items[2].is_internal);
    drill_close(&drill);
}
END_TEST

START_TEST(each_topic_asked_for_gets_one_answer_of_its_own)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    const struct metadata_request request = {
        .topics = ITEMS(struct metadata_request_topic, {.topic_id = orders.topic_id},
                        {.topic_id = {{1}}}, {.name = BYTES("absent")}, {.name = BYTES("a b")},
                        {.name = BYTES("absent")}, {.topic_id = orders.topic_id}),
        .include_topic_authorized_operations = true,
    };
    const struct metadata_response_topic_array topics = send_metadata(orders, &request)->topics;
    ck_assert_uint_eq(topics.count, 4);
    ck_assert_bytes_eq(topics.items[0].name, orders.topic);
    ck_assert_int_eq(topics.items[0].topic_authorized_operations, 3576);
    ck_assert_error(topics.items[1].error_code, UNKNOWN_TOPIC_ID);
    ck_assert(bytes_is_null(topics.items[1].name));
    ck_assert_error(topics.items[2].error_code, UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(topics.items[3].error_code, INVALID_TOPIC_EXCEPTION);
    drill_close(&drill);
}
END_TEST

START_TEST(clients_that_race_to_create_a_topic_all_get_it_in_their_first_answer)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = "num.partitions=2"});
    struct metadata_request *request = metadata_for((struct ask){drill, .topic = BYTES("new")});
    request->allow_auto_topic_creation = true;
    struct drill_call *calls[3];
    for (int32_t i = 0; i < 3; i++) {
        calls[i] =
            drill_send(drill_connect(drill_broker(drill, i + 1)), &metadata_api, 12, request);
    }
    const struct metadata_response *first = drill_receive(calls[0]);
    for (int32_t i = 0; i < 3; i++) {
        const struct metadata_response *response = drill_receive(calls[i]);
        const struct metadata_response_topic *topic = &response->topics.items[0];
        ck_assert_error(topic->error_code, NONE);
        ck_assert(uuid_equal(topic->topic_id, first->topics.items[0].topic_id));
        ck_assert_uint_eq(topic->partitions.count, 2);
        ck_assert_uint_eq(topic->partitions.items[1].replica_nodes.count, 3);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_that_is_not_to_be_created_stays_unknown)
{
    const char *settings[] = {"auto.create.topics.enable=false", "default.replication.factor=2"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct drill *drill =
            drill_open((struct drill_shape){.brokers = 1, .settings = settings[i]});
        const struct ask ask = {drill, drill_broker(drill, 1), .topic = BYTES("new")};
        struct metadata_request *request = metadata_for(ask);
        request->allow_auto_topic_creation = true;
        ck_assert_error(send_metadata(ask, request)->topics.items[0].error_code,
                        UNKNOWN_TOPIC_OR_PARTITION);
        ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "created automatically"), i);
        drill_close(&drill);
    }
}
END_TEST

START_TEST(a_dead_broker_is_unlisted_and_its_replicas_are_offline)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask lone = ask_broker(ask_new_topic(drill, "lone", "on=3"), 1);
    drill_kill(drill_broker(drill, 3));
    await_leader(lone, -1);

    const struct metadata_response *response = send_metadata(lone, metadata_for(lone));
    ck_assert_uint_eq(response->brokers.count, 2);
    const struct metadata_response_partition *partition =
        &response->topics.items[0].partitions.items[0];
    ck_assert_error(partition->error_code, LEADER_NOT_AVAILABLE);
    ck_assert_uint_eq(partition->offline_replicas.count, 1);

    unsigned named_as_controller = 0;
    for (int i = 0; i < 20; i++) {
        named_as_controller |= 1U << send_metadata(lone, metadata_for(lone))->controller_id;
    }
    ck_assert_uint_eq(named_as_controller, 1U << 1 | 1U << 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_fenced_broker_is_listed_for_the_partitions_that_it_still_leads)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask lone = ask_broker(ask_new_topic(drill, "lone", "on=3"), 1);
    drill_isolate_from_controllers(drill_broker(drill, 3));
    sim_run_for(drill_sim(drill), 2000);

    ck_assert_uint_eq(send_metadata(lone, &(struct metadata_request){0})->brokers.count, 2);
    ck_assert_uint_eq(send_metadata(lone, metadata_for(lone))->brokers.count, 3);
    ck_assert_int_eq(ask_metadata(lone)->partitions.items[0].leader_id, 3);
    drill_close(&drill);
}
END_TEST

START_TEST(an_answer_waits_for_the_successor_of_a_leader_that_has_just_died)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_broker(ask_new_topic(drill, "orders", "on=1,2,3"), 3);
    const struct ask other = ask_broker(ask_new_topic(drill, "other", "on=2,3"), 3);
    drill_pause(drill_controller(drill, 1));
    drill_kill(drill_broker(drill, 1));
    sim_run_for(drill_sim(drill), 10);

    struct drill_call *held =
        drill_send(drill_connect(orders.broker), &metadata_api, 12, metadata_for(orders));
    ck_assert_int_eq(ask_metadata(other)->partitions.items[0].leader_id, 2);
    sim_run_for(drill_sim(drill), 50);
    ck_assert(!drill_call_is_over(held));

    drill_resume(drill_controller(drill, 1));
    const struct metadata_response *response = drill_receive(held);
    ck_assert_int_eq(response->topics.items[0].partitions.items[0].leader_id, 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_client_that_hears_of_a_death_first_is_told_the_successor_too)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_broker(ask_new_topic(drill, "orders", "on=1,2,3"), 3);
    struct drill_connection *connection = drill_connect(orders.broker);
    sim_run_for(drill_sim(drill), 200);

    struct drill_call *call = drill_send(connection, &metadata_api, 12, metadata_for(orders));
    sim_run_for(drill_sim(drill), 2);
    drill_kill(drill_broker(drill, 1));
    const struct metadata_response *response = drill_receive(call);
    ck_assert_int_eq(response->topics.items[0].partitions.items[0].leader_id, 2);
    drill_close(&drill);
}
END_TEST

START_TEST(a_dead_leader_is_named_after_all_when_no_successor_comes)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_broker(ask_new_topic(drill, "orders", "on=1,2,3"), 3);
    drill_kill(drill_controller(drill, 1));
    drill_kill(drill_broker(drill, 1));
    sim_run_for(drill_sim(drill), 10);
    ck_assert_int_eq(ask_metadata(orders)->partitions.items[0].leader_id, 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_that_is_cut_off_sends_its_clients_elsewhere_until_it_is_back)
{
    void (*isolate[])(struct drill_node *) = {drill_isolate_from_controllers,
                                              drill_isolate_from_peers};
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    for (size_t i = 0; i < COUNT_OF(isolate); i++) {
        isolate[i](orders.broker);
        sim_run_for(drill_sim(drill), 5000);
        ck_assert_ptr_null(send_metadata(orders, metadata_for(orders)));

        drill_heal(drill);
        sim_run_for(drill_sim(drill), 2000);
        ck_assert_int_eq(ask_metadata(orders)->partitions.items[0].leader_id, 2);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(brokers_go_on_answering_while_no_controller_runs)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1");
    drill_kill(drill_controller(drill, 1));
    sim_run_for(drill_sim(drill), 6000);
    ck_assert_int_eq(ask_metadata(orders)->partitions.items[0].leader_id, 1);

    drill_kill(drill_broker(drill, 2));
    drill_kill(drill_broker(drill, 3));
    sim_run_for(drill_sim(drill), 3000);
    ck_assert_int_eq(ask_metadata(orders)->partitions.items[0].leader_id, 1);
    drill_close(&drill);
}
END_TEST

START_TEST(a_broker_that_has_no_image_yet_never_shows_an_empty_cluster)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    drill_stop(orders.broker);
    drill_pause(drill_controller(drill, 1));
    drill_restart(orders.broker);
    ck_assert_ptr_null(send_metadata(orders, metadata_for(orders)));

    drill_resume(drill_controller(drill, 1));
    ck_assert_error(ask_metadata(orders)->error_code, NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(describe_cluster_lists_fenced_brokers_only_when_asked_to)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = "broker.rack=east"});
    const struct ask lone = ask_broker(ask_new_topic(drill, "lone", "on=3"), 1);
    drill_kill(drill_broker(drill, 3));
    await_leader(lone, -1);
    const struct bytes cluster_id = send_metadata(lone, metadata_for(lone))->cluster_id;

    struct describe_cluster_request request = {.include_cluster_authorized_operations = true,
                                               .endpoint_type = 1,
                                               .include_fenced_brokers = true};
    for (int16_t version = 0; version <= describe_cluster_api.max_version; version++) {
        const struct describe_cluster_response *response =
            drill_request(lone.broker, &describe_cluster_api, version, &request);
        ck_assert_bytes_eq(response->cluster_id, cluster_id);
        ck_assert_int_eq(response->cluster_authorized_operations, 8096);
        ck_assert_bytes_eq(response->brokers.items[0].rack, BYTES("east"));
        ck_assert_uint_eq(response->brokers.count, version < 2 ? 2 : 3);
        ck_assert(ARRAY_LAST(response->brokers).is_fenced == (version == 2));
    }

    request.endpoint_type = 2;
    const struct describe_cluster_response *response =
        drill_request(lone.broker, &describe_cluster_api, 2, &request);
    ck_assert_error(response->error_code, MISMATCHED_ENDPOINT_TYPE);
    drill_close(&drill);
}
END_TEST

SUITE(metadata, a_client_that_hears_of_a_death_first_is_told_the_successor_too,
      every_version_names_the_brokers_and_the_leader,
      an_empty_list_means_all_topics_in_version_0_and_none_after,
      each_topic_asked_for_gets_one_answer_of_its_own,
      clients_that_race_to_create_a_topic_all_get_it_in_their_first_answer,
      a_topic_that_is_not_to_be_created_stays_unknown,
      a_dead_broker_is_unlisted_and_its_replicas_are_offline,
      a_fenced_broker_is_listed_for_the_partitions_that_it_still_leads,
      an_answer_waits_for_the_successor_of_a_leader_that_has_just_died,
      a_dead_leader_is_named_after_all_when_no_successor_comes,
      a_broker_that_is_cut_off_sends_its_clients_elsewhere_until_it_is_back,
      brokers_go_on_answering_while_no_controller_runs,
      a_broker_that_has_no_image_yet_never_shows_an_empty_cluster,
      describe_cluster_lists_fenced_brokers_only_when_asked_to)
