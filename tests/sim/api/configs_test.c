#include "tests/sim/api/config_asks.h"

static struct describe_configs_request_resource resource(int8_t type, const char *name)
{
    return (struct describe_configs_request_resource){.resource_type = type,
                                                      .resource_name = bytes_of(name)};
}

static const struct describe_configs_response_config *
describe_one(struct drill *drill, int16_t version, struct describe_configs_request_resource asked,
             const char *key)
{
    asked.configuration_keys =
        (struct string_array)ITEMS(struct bytes, bytes_of(key), BYTES("no.such.setting"));
    const struct describe_configs_request request = {.resources = {.items = &asked, .count = 1},
                                                     .include_synonyms = true,
                                                     .include_documentation = true};
    const struct describe_configs_response *response =
        drill_request(drill_broker(drill, 1), &describe_configs_api, version, &request);
    ck_assert_error(response->results.items[0].error_code, NONE);
    ck_assert_uint_eq(response->results.items[0].configs.count, 1);
    return &response->results.items[0].configs.items[0];
}

static const char *value_of(struct drill *drill, int8_t type, const char *name, const char *key)
{
    return text_of(drill, describe_one(drill, 4, resource(type, name), key)->value);
}

static const struct create_topics_response_topic *create_with(struct drill *drill, const char *name,
                                                              const char *key, const char *value)
{
    struct create_topics_request_topic topic = topic_named(name);
    *create_topics_request_config_array_push(&topic.configs, drill_arena(drill)) =
        (struct create_topics_request_config){bytes_of(key), bytes_of(value)};
    return ask_create(drill_broker(drill, 1), topic);
}

START_TEST(every_version_tells_an_override_from_the_file_and_the_default)
{
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 1, .settings = "log.retention.ms=7000000 log.segment.bytes=65536"});
    drill_topic(drill, "orders", "retention.ms=9000000");
    const struct describe_configs_request_resource orders = resource(TOPIC, "orders");
    ck_assert(!describe_one(drill, 0, orders, "retention.ms")->is_default);
    ck_assert(describe_one(drill, 0, orders, "segment.ms")->is_default);
    for (int16_t version = 1; version <= describe_configs_api.max_version; version++) {
        ck_assert_int_eq(describe_one(drill, version, orders, "segment.ms")->config_source,
                         FROM_DEFAULT);
        ck_assert_int_eq(describe_one(drill, version, orders, "segment.bytes")->config_source,
                         FROM_FILE);
        const struct describe_configs_response_config *config =
            describe_one(drill, version, orders, "retention.ms");
        ck_assert_int_eq(config->config_source, FROM_TOPIC);
        ck_assert_bytes_eq(config->value, BYTES("9000000"));
        ck_assert((config->documentation.size > 0) == (version >= 3));
        ck_assert_uint_eq(config->synonyms.count, 3);
        ck_assert_bytes_eq(config->synonyms.items[1].name, BYTES("log.retention.ms"));
        ck_assert_bytes_eq(config->synonyms.items[1].value, BYTES("7000000"));
        ck_assert_bytes_eq(config->synonyms.items[2].value, BYTES("604800000"));
    }
    drill_close(&drill);
}
END_TEST

START_TEST(derived_values_are_shown_as_what_they_come_to)
{
    struct drill *drill = drill_open((struct drill_shape){.settings = "num.partitions=4"});
    drill_topic(drill, "three", "replicas=3");
    drill_topic(drill, "two", "replicas=2 durability=relaxed");
    ck_assert_str_eq(value_of(drill, TOPIC, "three", "min.insync.replicas"), "2");
    ck_assert_str_eq(value_of(drill, TOPIC, "three", "durability"), "sync");
    ck_assert_str_eq(value_of(drill, TOPIC, "two", "min.insync.replicas"), "1");
    ck_assert_str_eq(value_of(drill, TOPIC, "two", "durability"), "relaxed");
    ck_assert_str_eq(value_of(drill, TOPIC, "__consumer_offsets", "cleanup.policy"), "compact");
    ck_assert_str_eq(value_of(drill, BROKER, "1", "num.partitions"), "4");
    ck_assert_str_eq(value_of(drill, BROKER, "1", "default.replication.factor"), "3");
    drill_close(&drill);
}
END_TEST

START_TEST(a_resource_that_cannot_be_described_fails_alone)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    drill_topic(drill, "orders", "");
    const struct describe_configs_request request = {
        .resources =
            ITEMS(struct describe_configs_request_resource, resource(TOPIC, "absent"),
                  resource(TOPIC, "a b"), resource(BROKER, "2"), resource(99, "x"),
                  resource(BROKER, ""), resource(TOPIC, "orders"), resource(TOPIC, "orders"))};
    const struct describe_configs_response *response =
        drill_request(drill_broker(drill, 1), &describe_configs_api, 4, &request);
    const struct describe_configs_response_result *results = response->results.items;
    ck_assert_error(results[0].error_code, UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_error(results[1].error_code, INVALID_TOPIC_EXCEPTION);
    ck_assert_error(results[2].error_code, INVALID_REQUEST);
    ck_assert_error(results[3].error_code, INVALID_REQUEST);
    ck_assert_error(results[4].error_code, NONE);
    ck_assert_uint_eq(results[4].configs.count, 0);
    ck_assert_uint_gt(results[5].configs.count, 30);
    ck_assert_error(results[6].error_code, INVALID_REQUEST);
    drill_close(&drill);
}
END_TEST

START_TEST(all_that_is_described_of_a_topic_can_be_given_to_a_new_one)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    const struct create_topics_response_topic *model =
        create_with(drill, "model", "flush.messages", "1");
    struct create_topics_request_topic copy = topic_named("copy");
    EACH (config, model->configs) {
        ck_assert((config->config_source == FROM_TOPIC) ==
                  bytes_equal(config->name, BYTES("flush.messages")));
        *create_topics_request_config_array_push(&copy.configs, drill_arena(drill)) =
            (struct create_topics_request_config){config->name, config->value};
    }
    ck_assert_uint_gt(copy.configs.count, 30);
    ck_assert_error(ask_create(drill_broker(drill, 1), copy)->error_code, NONE);
    ck_assert_str_eq(value_of(drill, TOPIC, "copy", "flush.messages"), "1");
    drill_close(&drill);
}
END_TEST

START_TEST(a_setting_that_is_unknown_bad_or_not_built_is_refused_by_name)
{
    static const char *const refused[][2] = {
        {"retention.sm", "1"},        {"retention.ms", "soon"},    {"retention.ms", NULL},
        {"min.insync.replicas", "0"}, {"cleanup.policy", "shred"}, {"compression.type", "GZIP"},
    };
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        const struct create_topics_response_topic *result =
            create_with(drill, "orders", refused[i][0], refused[i][1]);
        ck_assert_error(result->error_code, INVALID_CONFIG);
        ck_assert_ptr_nonnull(strstr(text_of(drill, result->error_message), refused[i][0]));
    }
    drill_close(&drill);
}
END_TEST

START_TEST(a_flush_limit_is_refused_where_it_would_not_be_honoured)
{
    struct drill *drill =
        drill_open((struct drill_shape){.brokers = 1, .settings = "durability=relaxed"});
    const struct create_topics_response_topic *result =
        create_with(drill, "orders", "flush.messages", "1");
    ck_assert_error(result->error_code, INVALID_CONFIG);
    ck_assert_ptr_nonnull(strstr(text_of(drill, result->error_message), "flush.messages"));
    ck_assert_error(create_with(drill, "orders", "flush.ms", "9223372036854775807")->error_code,
                    NONE);
    drill_close(&drill);
}
END_TEST

START_TEST(compaction_lags_that_contradict_each_other_are_refused)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct create_topics_request_config lags[] = {{BYTES("min.compaction.lag.ms"), BYTES("2000")},
                                                  {BYTES("max.compaction.lag.ms"), BYTES("1000")}};
    struct create_topics_request_topic topic = topic_named("users");
    topic.configs = (struct create_topics_request_config_array){.items = lags, .count = 2};
    const struct create_topics_response_topic *result = ask_create(drill_broker(drill, 1), topic);
    ck_assert_error(result->error_code, INVALID_CONFIG);
    ck_assert_ptr_nonnull(strstr(text_of(drill, result->error_message), "max.compaction.lag.ms"));
    drill_close(&drill);
}
END_TEST

START_TEST(only_so_many_misspelt_settings_of_one_request_are_looked_into)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct arena *arena = drill_arena(drill);
    struct create_topics_request_config misspelt = {BYTES("retention.sm"), BYTES("1")};
    struct create_topics_request request = {0};
    for (int i = 0; i < 1001; i++) {
        struct create_topics_request_topic topic = topic_named("");
        topic.name = arena_format(arena, "topic-%d", i);
        topic.configs = (struct create_topics_request_config_array){.items = &misspelt, .count = 1};
        *create_topics_request_topic_array_push(&request.topics, arena) = topic;
    }
    const struct create_topics_response *response =
        drill_request(drill_broker(drill, 1), &create_topics_api, 7, &request);
    ck_assert_error(response->topics.items[999].error_code, INVALID_CONFIG);
    ck_assert_error(response->topics.items[1000].error_code, POLICY_VIOLATION);
    drill_close(&drill);
}
END_TEST

SUITE(configs, every_version_tells_an_override_from_the_file_and_the_default,
      derived_values_are_shown_as_what_they_come_to,
      a_resource_that_cannot_be_described_fails_alone,
      all_that_is_described_of_a_topic_can_be_given_to_a_new_one,
      a_setting_that_is_unknown_bad_or_not_built_is_refused_by_name,
      a_flush_limit_is_refused_where_it_would_not_be_honoured,
      compaction_lags_that_contradict_each_other_are_refused,
      only_so_many_misspelt_settings_of_one_request_are_looked_into)
