/* Groups' settings, the defaults that topics inherit, AlterConfigs and ListConfigResources. */
#include "protocol/messages/alter_configs.h"
#include "protocol/messages/list_config_resources.h"
#include "tests/sim/api/config_asks.h"

#define SESSION "consumer.session.timeout.ms"
#define UNCLEAN "unclean.leader.election.enable"
#define HEARTBEAT "consumer.heartbeat.interval.ms"

/* As "VALUE from SOURCE". */
static const char *shown(struct ask ask, int8_t type, const char *name, const char *key)
{
    const struct describe_configs_response_config *config = ask_config(ask, type, name, key);
    return text_of(ask.drill, arena_format(drill_arena(ask.drill), "%.*s from %d",
                                           BYTES_ARG(config->value), config->config_source));
}

/* As "TYPE:NAME TYPE:NAME ", or the error's name. */
static const char *listed(struct ask ask, int16_t version, struct int8_array types)
{
    const struct list_config_resources_response *response =
        drill_request(ask.broker, &list_config_resources_api, version,
                      &(struct list_config_resources_request){types});
    struct bytes text = BYTES("");
    EACH (resource, response->config_resources) {
        text = arena_format(drill_arena(ask.drill), "%.*s%d:%.*s ", BYTES_ARG(text),
                            resource->resource_type, BYTES_ARG(resource->resource_name));
    }
    return response->error_code == KAFKA_NONE ? text_of(ask.drill, text)
                                              : kafka_error_name(response->error_code);
}

static enum kafka_error replace(struct ask ask, int8_t type, const char *name, const char *key,
                                const char *value)
{
    const struct alter_configs_request request = {
        .resources =
            ITEMS(struct alter_configs_request_resource,
                  {type, bytes_of(name),
                   ITEMS(struct alter_configs_request_config, {bytes_of(key), bytes_of(value)})})};
    const struct alter_configs_response *response =
        drill_request(ask.broker, &alter_configs_api, 2, &request);
    return response->responses.items[0].error_code;
}

START_TEST(a_groups_settings_outlast_the_controller_and_reach_every_broker)
{
    struct drill *drill = drill_open((struct drill_shape){.controllers = 3});
    const struct ask first = {.drill = drill, .broker = drill_broker(drill, 1)};
    const struct int8_array groups = ITEMS(int8_t, GROUP);
    ck_assert_str_eq(shown(first, GROUP, "a/b", SESSION), "45000 from 5");
    alter_group_settings(first, "gone", SESSION "=46000");
    drill_stop(drill_broker(drill, 3));
    alter_group_settings(first, "a/b", SESSION "=46000");
    drill_kill(drill_active_controller(drill));
    alter_group_settings(first, "a/b", HEARTBEAT "=7000");
    alter_group_settings(first, "a/b", SESSION " " HEARTBEAT);
    alter_group_settings(first, "a/b", SESSION "=50000");
    alter_group_settings(first, "gone", SESSION);

    drill_restart(drill_broker(drill, 3));
    sim_run_for(drill_sim(drill), 2000);
    for (int32_t id = 1; id <= 3; id++) {
        const struct ask ask = ask_broker(first, id);
        ck_assert_str_eq(shown(ask, GROUP, "a/b", SESSION), "50000 from 8");
        ck_assert_int_eq(ask_config(ask, GROUP, "a/b", HEARTBEAT)->config_source, FROM_DEFAULT);
        ck_assert_str_eq(listed(ask, 1, groups), "32:a/b ");
    }
    ck_assert_bytes_eq(ask_config(first, GROUP, "a/b", SESSION)->synonyms.items[1].name,
                       BYTES("group." SESSION));
    drill_close(&drill);
}
END_TEST

START_TEST(only_so_many_groups_of_so_long_an_id_can_have_settings)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct arena *arena = drill_arena(drill);
    struct drill_node *broker = drill_broker(drill, 1);
    const char *long_id = text_of(drill, arena_format(arena, "%01020d", 0));
    struct incremental_alter_configs_request *request =
        alteration_of(drill, GROUP, long_id, SESSION "=50000");
    ck_assert_error(send_alteration(broker, request)->error_code, INVALID_CONFIG);

    const struct incremental_alter_configs_request_resource model = request->resources.items[0];
    incremental_alter_configs_request_resource_array_alloc(&request->resources, arena, 4001);
    const struct alteration_result *results = NULL;
    for (int round = 0; round < 5; round++) {
        for (size_t i = 0; i < request->resources.count; i++) {
            request->resources.items[i] = model;
            request->resources.items[i].resource_name = arena_format(arena, "%d-%zu", round, i);
        }
        results = send_alteration(broker, request);
    }
    ck_assert_error(results[3995].error_code, NONE);
    ck_assert_error(results[3996].error_code, POLICY_VIOLATION);
    drill_close(&drill);
}
END_TEST

START_TEST(only_so_many_groups_are_described_at_a_time)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct arena *arena = drill_arena(drill);
    struct describe_configs_request request = {0};
    for (int i = 0; i <= 20000; i++) {
        *describe_configs_request_resource_array_push(&request.resources, arena) =
            (struct describe_configs_request_resource){
                .resource_type = GROUP, .resource_name = arena_format(arena, "%d", i)};
    }
    const struct describe_configs_response *response =
        drill_request(drill_broker(drill, 1), &describe_configs_api, 4, &request);
    ck_assert_error(response->results.items[19999].error_code, NONE);
    ck_assert_error(response->results.items[20000].error_code, POLICY_VIOLATION);
    drill_close(&drill);
}
END_TEST

START_TEST(a_topic_shows_the_defaults_that_were_set_at_run_time)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    alter_broker_settings(orders, "", "log.retention.ms=3000000");
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "retention.ms"), "3000000 from 3");
    alter_broker_settings(orders, "1", "log.retention.ms=2000000");
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "retention.ms"), "2000000 from 2");
    alter_topic_settings(orders, "retention.ms=1000000");
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "retention.ms"), "1000000 from 1");
    ck_assert_uint_eq(ask_config(orders, TOPIC, "orders", "retention.ms")->synonyms.count, 4);
    drill_close(&drill);
}
END_TEST

START_TEST(the_min_isr_of_all_brokers_binds_every_topic_that_has_none_of_its_own)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask old = ask_new_topic(drill, "old", "on=1,2,3");
    const struct ask own = ask_new_topic(drill, "own", "on=1,2,3 min.insync.replicas=1");
    alter_broker_settings(old, "", "min.insync.replicas=3");
    const struct ask young = ask_new_topic(drill, "young", "on=1,2,3");
    ck_assert_str_eq(shown(old, TOPIC, "young", "min.insync.replicas"), "3 from 3");

    drill_stop(drill_broker(drill, 3));
    const struct records batch = drill_batch(drill, NO_PRODUCER, 1);
    ck_assert_error(ask_produce(old, batch)->error_code, NOT_ENOUGH_REPLICAS);
    ck_assert_error(ask_produce(young, batch)->error_code, NOT_ENOUGH_REPLICAS);
    ck_assert_error(ask_produce(own, batch)->error_code, NONE);
    alter_topic_settings(own, "min.insync.replicas");
    ck_assert_str_eq(shown(old, TOPIC, "own", "min.insync.replicas"), "3 from 3");

    alter_broker_settings(old, "", "min.insync.replicas");
    ck_assert_str_eq(shown(old, TOPIC, "old", "min.insync.replicas"), "2 from 5");
    sim_run_for(drill_sim(drill), 100);
    ck_assert_error(ask_produce(young, batch)->error_code, NONE);
    drill_close(&drill);
}
END_TEST

/* The topics' records are large, so that it takes several commits to rewrite them. */
START_TEST(every_topic_inherits_a_default_whenever_the_controller_dies)
{
    enum {
        TOPIC_COUNT = 30
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1, .controllers = 3});
    struct arena *arena = drill_arena(drill);
    const struct ask ask = {.drill = drill, .broker = drill_broker(drill, 1)};
    struct create_topics_request_config padding = {BYTES("retention.ms"),
                                                   arena_format(arena, "%030000d", 1000000)};
    const char *names[TOPIC_COUNT];
    for (int i = 0; i < TOPIC_COUNT; i++) {
        names[i] = text_of(drill, arena_format(arena, "topic-%d", i));
        struct create_topics_request_topic topic = topic_named(names[i]);
        topic.configs = (struct create_topics_request_config_array){.items = &padding, .count = 1};
        ck_assert_error(ask_create(ask.broker, topic)->error_code, NONE);
    }
    for (int round = 0; round < 6; round++) {
        const bool sets = round % 2 == 0;
        struct drill_node *active = drill_active_controller(drill);
        struct drill_call *call =
            drill_send(drill_connect(ask.broker), &incremental_alter_configs_api, 1,
                       alteration_of(drill, BROKER, "", sets ? UNCLEAN "=true" : UNCLEAN));
        sim_run_for(drill_sim(drill), 1 << round);
        drill_kill(active);
        const struct incremental_alter_configs_response *response = drill_receive(call);
        ck_assert_error(response->responses.items[0].error_code, NONE);
        for (int i = 0; i < TOPIC_COUNT; i++) {
            ck_assert_str_eq(shown(ask, TOPIC, names[i], UNCLEAN),
                             sets ? "true from 3" : "false from 5");
        }
        drill_restart(active);
        sim_run_for(drill_sim(drill), 1000);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(alter_configs_deletes_what_it_does_not_name)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "durability=relaxed segment.ms=5000");
    ck_assert_error(replace(orders, TOPIC, "orders", "retention.ms", NULL), INVALID_REQUEST);
    ck_assert_error(replace(orders, TOPIC, "orders", "retention.ms", "soon"), INVALID_CONFIG);
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "segment.ms"), "5000 from 1");

    ck_assert_error(replace(orders, TOPIC, "orders", "retention.ms", "7000000"), NONE);
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "retention.ms"), "7000000 from 1");
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "segment.ms"), "604800000 from 5");
    ck_assert_str_eq(shown(orders, TOPIC, "orders", "durability"), "sync from 5");

    alter_broker_settings(orders, "1", LEADER_RATE "=5");
    alter_group_settings(orders, "g", SESSION "=50000");
    ck_assert_error(replace(orders, BROKER, "1", FOLLOWER_RATE, "6"), NONE);
    ck_assert_error(replace(orders, GROUP, "g", HEARTBEAT, "6000"), NONE);
    ck_assert_int_eq(ask_config(orders, BROKER, "1", LEADER_RATE)->config_source, FROM_DEFAULT);
    ck_assert_str_eq(shown(orders, GROUP, "g", SESSION), "45000 from 5");
    ck_assert_str_eq(shown(orders, GROUP, "g", HEARTBEAT), "6000 from 8");
    drill_close(&drill);
}
END_TEST

START_TEST(resources_are_listed_by_type)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    alter_group_settings(orders, "g", SESSION "=50000");
    ck_assert_str_eq(listed(orders, 1, (struct int8_array){0}),
                     "32:g 4:1 2:__consumer_offsets 2:__transaction_state 2:orders ");
    ck_assert_str_eq(listed(orders, 1, (struct int8_array)ITEMS(int8_t, BROKER, 16, BROKER)),
                     "4:1 ");
    ck_assert_str_eq(listed(orders, 1, (struct int8_array)ITEMS(int8_t, TOPIC + BROKER)),
                     "UNSUPPORTED_VERSION");
    ck_assert_str_eq(listed(orders, 0, (struct int8_array){0}), "");
    drill_close(&drill);
}
END_TEST

SUITE(config_resources, a_groups_settings_outlast_the_controller_and_reach_every_broker,
      only_so_many_groups_of_so_long_an_id_can_have_settings,
      only_so_many_groups_are_described_at_a_time,
      a_topic_shows_the_defaults_that_were_set_at_run_time,
      every_topic_inherits_a_default_whenever_the_controller_dies,
      the_min_isr_of_all_brokers_binds_every_topic_that_has_none_of_its_own,
      alter_configs_deletes_what_it_does_not_name, resources_are_listed_by_type)
