/* Files that were written for Kafka. */
#include "common/settings/table.h"
#include "tests/unit/common/settings/parsing.h"

#define KAFKA_DIR SOURCE_DIR "/tests/unit/common/settings/kafka"

#define KRAFT                                                                                      \
    "controller.listener.names=CONTROLLER\nlog.dirs=/logs\n"                                       \
    "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,"             \
    "SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL\n"
#define COMBINED                                                                                   \
    KRAFT "process.roles=broker,controller\nnode.id=1\ninter.broker.listener.name=PLAINTEXT\n"     \
          "listeners=PLAINTEXT://:9092,CONTROLLER://:9093\n"                                       \
          "advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093\n"
#define ONLY_BROKER                                                                                \
    KRAFT                                                                                          \
    "process.roles=broker\nnode.id=2\ninter.broker.listener.name=PLAINTEXT\n"                      \
    "listeners=PLAINTEXT://localhost:9092\nadvertised.listeners=PLAINTEXT://localhost:9092\n"
#define ONLY_CONTROLLER                                                                            \
    KRAFT "process.roles=controller\nnode.id=1\nlisteners=CONTROLLER://:9093\n"                    \
          "advertised.listeners=CONTROLLER://localhost:9093\n"
#define OF_3_9 "controller.quorum.voters=1@localhost:9093\n"
#define OF_4                                                                                       \
    "controller.quorum.bootstrap.servers=localhost:9093\n"                                         \
    "share.coordinator.state.topic.replication.factor=1\nshare.coordinator.state.topic.min.isr="   \
    "1\n"
#define WITH_ZOOKEEPER                                                                             \
    "broker.id=0\nlog.dirs=/logs\ngroup.initial.rebalance.delay.ms=0\n"                            \
    "zookeeper.connect=localhost:2181\nzookeeper.connection.timeout.ms=18000\n"

static const struct {
    const char *text;
    const char *folder;
    enum node_role role;
    int32_t voter_id;
} samples[] = {
    {COMBINED OF_3_9, "/logs", ROLE_BROKER, 1},
    {COMBINED OF_3_9, "/logs/__cluster_metadata", ROLE_CONTROLLER, 1},
    {COMBINED OF_4, "/logs", ROLE_BROKER, 1},
    {COMBINED OF_4, "/logs/__cluster_metadata", ROLE_CONTROLLER, 1},
    {COMBINED OF_4 "metadata.log.dir=/other", "/logs", ROLE_BROKER, 1},
    {COMBINED OF_4 "metadata.log.dir=/other", "/other", ROLE_CONTROLLER, 1},
    {ONLY_BROKER OF_3_9, "/logs", ROLE_BROKER, 1},
    {ONLY_BROKER OF_4, "/logs", ROLE_BROKER, UNKNOWN_VOTER_ID},
    {ONLY_CONTROLLER OF_3_9, "/logs", ROLE_CONTROLLER, 1},
    {ONLY_CONTROLLER OF_4, "/logs", ROLE_CONTROLLER, 1},
    {WITH_ZOOKEEPER OF_3_9, "/logs", ROLE_BROKER, 1},
};

START_TEST(a_sample_of_kafkas_gives_a_node_on_loopback)
{
    struct settings settings =
        parse_file(samples[_i].role, KAFKA_DIR "/common.properties", samples[_i].text);
    ck_assert_int_eq(settings.role, samples[_i].role);
    ck_assert_str_eq(settings.data_path.data, samples[_i].folder);
    ck_assert_int_eq(settings.voters.items[0].id, samples[_i].voter_id);
    ck_assert_str_eq(address_format(&settings.voters.items[0].address).text, "localhost:9093");
    ck_assert_uint_eq(settings.listeners.count, settings.role == ROLE_BROKER ? 1 : 0);
    EACH (listener, settings.listeners) {
        ck_assert(address_is_loopback(&listener->address) && listener->advertised.port == 9092);
    }
    struct string report = report_of(&settings);
    ck_assert_ptr_nonnull(strstr(report.data, "num.io.threads, "));
    string_deinit(&report);
    settings_deinit(&settings);
}
END_TEST

LOOP_SUITE(kafka_samples, (int)COUNT_OF(samples), a_sample_of_kafkas_gives_a_node_on_loopback)

START_TEST(a_production_file_is_taken_as_it_is)
{
    struct settings settings = parse_file(ROLE_BROKER, KAFKA_DIR "/production.properties", "");
    ck_assert_str_eq(settings.listeners.items[1].advertised.host, "kafka.example.com");
    ck_assert_int_eq(settings.replica_selector, SELECT_BY_RACK);
    ck_assert_int_eq(settings.topic_defaults.compression.type, COMPRESSION_LZ4);
    settings_deinit(&settings);
}
END_TEST

static struct properties load_defaults(const char *path)
{
    struct buffer text = {0};
    load(path, &text);
    struct properties defaults;
    struct error err;
    ck_assert(properties_parse(&defaults, path, buffer_bytes(&text), &err));
    buffer_deinit(&text);
    ck_assert_uint_gt(defaults.count, 30);
    return defaults;
}

START_TEST(every_broker_setting_is_known_and_takes_kafkas_default)
{
    struct properties defaults = load_defaults(KAFKA_DIR "/broker-defaults.properties");
    struct buffer text = {0};
    EACH (setting, defaults) {
        struct error err;
        ck_assert_msg(setting_find(setting->key, &err) != NULL, "%s", err.message);
        if (setting->value.size > 0) {
            buffer_format(&text, "%.*s=%.*s\n", BYTES_ARG(setting->key), BYTES_ARG(setting->value));
        }
    }
    const char *const roles[] = {BROKER, CONTROLLER};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        struct string file = string_format("%s%.*s", roles[i], BYTES_ARG(buffer_bytes(&text)));
        struct settings settings = parse(file.data);
        settings_deinit(&settings);
        string_deinit(&file);
    }
    buffer_deinit(&text);
    properties_deinit(&defaults);
}
END_TEST

START_TEST(so_does_every_topic_setting)
{
    struct properties defaults = load_defaults(KAFKA_DIR "/topic-defaults.properties");
    EACH (setting, defaults) {
        struct topic_settings topic = {0};
        struct error err;
        ck_assert_msg(setting->value.size > 0
                          ? topic_settings_set(&topic, setting->key, setting->value, &err)
                          : setting_find_for_topic(setting->key, &err) != NULL,
                      "%s", err.message);
    }
    properties_deinit(&defaults);
}
END_TEST

SUITE(kafka_files, a_production_file_is_taken_as_it_is,
      every_broker_setting_is_known_and_takes_kafkas_default, so_does_every_topic_setting)
