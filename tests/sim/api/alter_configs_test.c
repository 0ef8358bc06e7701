/* IncrementalAlterConfigs as a client sees it. The error codes were taken from Kafka 4.4. */
#include "tests/sim/api/config_asks.h"

static const char *topic_value(struct ask ask, const char *key)
{
    return text_of(ask.drill, ask_config(ask, TOPIC, text_of(ask.drill, ask.topic), key)->value);
}

START_TEST(any_broker_takes_a_change_and_shows_it_when_it_answers)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = "log.retention.ms=7000000"});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1 segment.ms=5000");
    for (int16_t version = 0; version <= incremental_alter_configs_api.max_version; version++) {
        const struct ask stranger = ask_broker(orders, 2 + version);
        const struct incremental_alter_configs_response *response =
            drill_request(stranger.broker, &incremental_alter_configs_api, version,
                          alteration_of(drill, TOPIC, "orders", "retention.ms=9000000"));
        ck_assert_error(response->responses.items[0].error_code, NONE);
        ck_assert_bytes_eq(response->responses.items[0].resource_name, BYTES("orders"));
        ck_assert_str_eq(topic_value(stranger, "retention.ms"), "9000000");
        ck_assert_int_eq(ask_config(stranger, TOPIC, "orders", "retention.ms")->config_source,
                         FROM_TOPIC);

        alter_topic_settings(stranger, "retention.ms no.such.setting");
        ck_assert_str_eq(topic_value(stranger, "retention.ms"), "7000000");
        ck_assert_int_eq(ask_config(stranger, TOPIC, "orders", "retention.ms")->config_source,
                         FROM_FILE);
        ck_assert_str_eq(topic_value(stranger, "segment.ms"), "5000");
    }
    drill_close(&drill);
}
END_TEST

START_TEST(lists_are_appended_to_and_subtracted_from)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    static const char *const steps[][2] = {
        {LEADER_LIST "+=0:1,1:1", "0:1,1:1"},
        {LEADER_LIST "+=1:1,2:2", "0:1,1:1,2:2"},
        {LEADER_LIST "-=1:1,9:9", "0:1,2:2"},
        {LEADER_LIST "-=0:1,2:2", ""},
        {LEADER_LIST "+=*", "*"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        alter_topic_settings(orders, steps[i][0]);
        ck_assert_str_eq(topic_value(orders, LEADER_LIST), steps[i][1]);
    }
    alter_topic_settings(orders, "cleanup.policy-=compact");
    ck_assert_str_eq(topic_value(orders, "cleanup.policy"), "delete");
    drill_close(&drill);
}
END_TEST

START_TEST(a_list_that_a_broker_has_not_set_is_edited_from_the_value_in_force)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "log.cleanup.policy=compact"});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    alter_broker_settings(orders, "", "log.cleanup.policy+=delete");
    ck_assert_str_eq(topic_value(orders, "cleanup.policy"), "compact,delete");
    alter_broker_settings(orders, "1", "log.cleanup.policy-=compact");
    ck_assert_str_eq(topic_value(orders, "cleanup.policy"), "delete");
    drill_close(&drill);
}
END_TEST

START_TEST(appends_through_different_brokers_at_once_are_all_kept)
{
    struct drill *drill = drill_open((struct drill_shape){0});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    static const char *const changes[] = {LEADER_LIST "+=0:1", LEADER_LIST "+=0:2",
                                          LEADER_LIST "+=0:3"};
    struct drill_call *calls[COUNT_OF(changes)];
    for (int32_t i = 0; i < 3; i++) {
        calls[i] =
            drill_send(drill_connect(drill_broker(drill, i + 1)), &incremental_alter_configs_api, 1,
                       alteration_of(drill, TOPIC, "orders", changes[i]));
    }
    for (int32_t i = 0; i < 3; i++) {
        drill_receive(calls[i]);
    }
    alter_topic_settings(orders, "");
    ck_assert_uint_eq(strlen(topic_value(orders, LEADER_LIST)), strlen("0:1,0:2,0:3"));
    drill_close(&drill);
}
END_TEST

static const struct refusal {
    int8_t type;
    const char *name;
    const char *changes;
    enum kafka_error error;
    const char *words;
} refusals[] = {
    {TOPIC, "orders", "segment.ms=1 retention.ms=soon", KAFKA_INVALID_CONFIG, "retention.ms"},
    {TOPIC, "orders", "retention.sm=1", KAFKA_INVALID_CONFIG, "retention.sm"},
    {TOPIC, "orders", "retention.ms+=1", KAFKA_INVALID_CONFIG, "no list"},
    {TOPIC, "orders", "cleanup.policy+=shred", KAFKA_INVALID_CONFIG, "cleanup.policy"},
    {TOPIC, "orders", "segment.ms=1 " LEADER_LIST "+=*", KAFKA_INVALID_CONFIG, LEADER_LIST},
    {TOPIC, "orders", FOLLOWER_LIST "=-1:1", KAFKA_INVALID_CONFIG, FOLLOWER_LIST},
    {TOPIC, "orders", "durability=relaxed", KAFKA_INVALID_CONFIG, "flush.ms"},
    {TOPIC, "orders", "segment.ms=1 segment.ms", KAFKA_INVALID_REQUEST, "more than once"},
    {TOPIC, "__consumer_offsets", "durability=relaxed", KAFKA_INVALID_CONFIG, "internal"},
    {TOPIC, "absent", "segment.ms=1", KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "absent"},
    {TOPIC, "a b", "segment.ms=1", KAFKA_INVALID_TOPIC_EXCEPTION, "name"},
    {TOPIC, "", "segment.ms=1", KAFKA_INVALID_REQUEST, "name"},
    {BROKER, "1", "node.id=2", KAFKA_INVALID_REQUEST, "node.id cannot change"},
    {BROKER, "", "log.retention.hours=1", KAFKA_INVALID_REQUEST,
     "log.retention.hours cannot change"},
    {BROKER, "1", "ssl.key.password=2", KAFKA_INVALID_REQUEST, "ssl.key.password cannot change"},
    {BROKER, "1", "no.such=1", KAFKA_INVALID_REQUEST, "no.such"},
    {BROKER, "1", LEADER_RATE "=-1", KAFKA_INVALID_REQUEST, LEADER_RATE},
    {BROKER, "1", LEADER_RATE "+=1", KAFKA_INVALID_CONFIG, LEADER_RATE},
    {BROKER, "7", LEADER_RATE "=1", KAFKA_INVALID_REQUEST, "broker 1"},
    {BROKER, "-1", LEADER_RATE "=1", KAFKA_INVALID_REQUEST, "broker 1"},
    {BROKER, "1", "min.insync.replicas=2", KAFKA_INVALID_REQUEST, "all brokers"},
    {BROKER, "", "durability=relaxed", KAFKA_INVALID_REQUEST, "durability cannot change"},
    {GROUP, "g", "consumer.session.timeout.ms=44999", KAFKA_INVALID_CONFIG, "45000 to 60000"},
    {GROUP, "g", "consumer.heartbeat.interval.ms=soon", KAFKA_INVALID_CONFIG, "soon"},
    {GROUP, "g", "consumer.session.timeout.ms+=1", KAFKA_INVALID_CONFIG, "no list"},
    {GROUP, "g", "share.isolation.level=read_committed", KAFKA_INVALID_CONFIG, "share.isolation"},
    {GROUP, "", "consumer.session.timeout.ms=50000", KAFKA_INVALID_REQUEST, "empty"},
    {77, "orders", "", KAFKA_INVALID_REQUEST, "77"},
};

START_TEST(a_refusal_says_why_and_changes_nothing)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "flush.ms=1 " LEADER_LIST "=0:1");
    for (size_t i = 0; i < 2 * COUNT_OF(refusals); i++) {
        const struct refusal *refusal = &refusals[i / 2];
        struct incremental_alter_configs_request *request =
            alteration_of(drill, refusal->type, refusal->name, refusal->changes);
        request->validate_only = i % 2;
        const struct alteration_result *result = send_alteration(orders.broker, request);
        const char *message = text_of(drill, result->error_message);
        ck_assert_msg(result->error_code == refusal->error && strstr(message, refusal->words),
                      "%s: %s: %s", refusal->changes, kafka_error_name(result->error_code),
                      message);
    }
    ck_assert_uint_eq(sim_count_diagnostics(drill_sim(drill), "changed the settings"), 0);
    ck_assert_str_eq(topic_value(orders, "segment.ms"), "604800000");
    drill_close(&drill);
}
END_TEST

START_TEST(a_malformed_resource_fails_alone)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    static const char *const names[] = {"twice", "no-value", "orders", "no-operation", "twice"};
    struct incremental_alter_configs_request_resource resources[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        resources[i] = alteration_of(drill, TOPIC, names[i], "segment.ms=9")->resources.items[0];
    }
    resources[1].configs.items[0].value = BYTES_NULL;
    resources[3].configs.items[0].config_operation = 9;
    const struct incremental_alter_configs_request request = {
        .resources = {.items = resources, .count = COUNT_OF(resources)}};
    const struct alteration_result *results = send_alteration(orders.broker, &request);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_int_eq(results[i].error_code, i == 2 ? KAFKA_NONE : KAFKA_INVALID_REQUEST);
    }
    ck_assert_str_eq(topic_value(orders, "segment.ms"), "9");
    drill_close(&drill);
}
END_TEST

START_TEST(a_list_cannot_grow_past_what_a_string_holds)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    for (int32_t broker_id = 1; broker_id <= 2; broker_id++) {
        struct buffer change = {0};
        buffer_put(&change, BYTES(LEADER_LIST "+="));
        for (int32_t index = 0; index < 4000; index++) {
            buffer_format(&change, "%d:%d,", index, broker_id);
        }
        const char *text = text_of(drill, buffer_bytes(&change));
        buffer_deinit(&change);
        ck_assert_int_eq(
            send_alteration(orders.broker, alteration_of(drill, TOPIC, "orders", text))->error_code,
            broker_id == 1 ? KAFKA_NONE : KAFKA_INVALID_CONFIG);
    }
    drill_close(&drill);
}
END_TEST

START_TEST(validating_changes_nothing)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    struct incremental_alter_configs_request *requests[] = {
        alteration_of(drill, TOPIC, "orders", "durability=relaxed"),
        alteration_of(drill, BROKER, "1", LEADER_RATE "=5"),
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i]->validate_only = true;
        ck_assert_error(send_alteration(orders.broker, requests[i])->error_code, NONE);
    }
    ck_assert_str_eq(topic_value(orders, "durability"), "sync");
    ck_assert_int_eq(ask_config(orders, BROKER, "1", LEADER_RATE)->config_source, FROM_DEFAULT);
    drill_close(&drill);
}
END_TEST

START_TEST(a_brokers_own_rate_beats_that_of_all_which_beats_the_file)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 2, .settings = LEADER_RATE "=300"});
    const struct ask first = {.drill = drill, .broker = drill_broker(drill, 1)};
    const struct ask second = ask_broker(first, 2);
    alter_broker_settings(first, "1",
                          LEADER_RATE "=100 replica.alter.log.dirs.io.max.bytes.per.second=5");
    alter_broker_settings(second, "", LEADER_RATE "=200");
    alter_broker_settings(first, "1", "replica.alter.log.dirs.io.max.bytes.per.second");

    const struct describe_configs_response_config *own =
        ask_config(first, BROKER, "1", LEADER_RATE);
    ck_assert(!own->read_only && ask_config(first, BROKER, "1", "node.id")->read_only);
    ck_assert_int_eq(own->config_source, FROM_BROKER);
    static const char *const values[] = {"100", "200", "300", "9223372036854775807"};
    ck_assert_uint_eq(own->synonyms.count, COUNT_OF(values));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        ck_assert_str_eq(text_of(drill, own->synonyms.items[i].value), values[i]);
        ck_assert_int_eq(own->synonyms.items[i].source, FROM_BROKER + (int)i);
    }
    ck_assert_int_eq(ask_config(second, BROKER, "2", LEADER_RATE)->config_source, FROM_ALL_BROKERS);
    ck_assert_bytes_eq(ask_config(first, BROKER, "", LEADER_RATE)->value, BYTES("200"));

    alter_broker_settings(first, "1", LEADER_RATE);
    alter_broker_settings(first, "", LEADER_RATE);
    ck_assert_int_eq(ask_config(first, BROKER, "1", LEADER_RATE)->config_source, FROM_FILE);
    drill_close(&drill);
}
END_TEST

START_TEST(changes_outlast_the_controller_and_reach_a_broker_that_was_down)
{
    struct drill *drill = drill_open((struct drill_shape){.controllers = 3});
    const struct ask orders = ask_new_topic(drill, "orders", "on=1,2,3");
    alter_broker_settings(ask_broker(orders, 3), "3", LEADER_RATE "=100");
    drill_stop(drill_broker(drill, 3));
    alter_broker_settings(orders, "", FOLLOWER_RATE "=200");
    drill_kill(drill_active_controller(drill));
    alter_topic_settings(orders, "segment.ms=5000");

    drill_restart(drill_broker(drill, 3));
    sim_run_for(drill_sim(drill), 2000);
    const struct ask returned = ask_broker(orders, 3);
    ck_assert_str_eq(topic_value(returned, "segment.ms"), "5000");
    ck_assert_bytes_eq(ask_config(returned, BROKER, "3", LEADER_RATE)->value, BYTES("100"));
    ck_assert_bytes_eq(ask_config(returned, BROKER, "3", FOLLOWER_RATE)->value, BYTES("200"));
    drill_close(&drill);
}
END_TEST

START_TEST(without_a_controller_the_answer_is_a_timeout)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct ask orders = ask_new_topic(drill, "orders", "");
    drill_kill(drill_active_controller(drill));
    ck_assert_error(
        send_alteration(orders.broker, alteration_of(drill, TOPIC, "orders", "segment.ms=1"))
            ->error_code,
        REQUEST_TIMED_OUT);
    drill_close(&drill);
}
END_TEST

SUITE(alter_configs, any_broker_takes_a_change_and_shows_it_when_it_answers,
      lists_are_appended_to_and_subtracted_from,
      a_list_that_a_broker_has_not_set_is_edited_from_the_value_in_force,
      appends_through_different_brokers_at_once_are_all_kept,
      a_refusal_says_why_and_changes_nothing, a_malformed_resource_fails_alone,
      a_list_cannot_grow_past_what_a_string_holds, validating_changes_nothing,
      a_brokers_own_rate_beats_that_of_all_which_beats_the_file,
      changes_outlast_the_controller_and_reach_a_broker_that_was_down,
      without_a_controller_the_answer_is_a_timeout)
