/* The table, and all that is derived from it. */
#include "common/settings/describe.h"
#include "common/settings/manual.h"
#include "common/settings/table.h"
#include "tests/unit/common/settings/parsing.h"

#define BROKER_SAMPLE SOURCE_DIR "/etc/broker.properties"

START_TEST(every_name_leads_to_its_own_row)
{
    const struct setting_table table = setting_table();
    struct error err;
    EACH (setting, table) {
        const char *const names[] = {setting->name, setting->aliases[0].name,
                                     setting->aliases[1].name};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            ck_assert_msg(names[i] == NULL || setting_find(bytes_of(names[i]), &err) == setting,
                          "%s", names[i]);
        }
        ck_assert(setting->topic_name == NULL ||
                  setting_find_for_topic(bytes_of(setting->topic_name), &err) == setting);
    }
}
END_TEST

START_TEST(the_manual_is_up_to_date)
{
    struct buffer written = {0};
    struct buffer current = {0};
    load(SOURCE_DIR "/docs/settings.md", &written);
    settings_write_manual(&current);
    ck_assert_msg(bytes_equal(buffer_bytes(&written), buffer_bytes(&current)),
                  "run `ballast settings > docs/settings.md`");
    buffer_deinit(&current);
    buffer_deinit(&written);
}
END_TEST

START_TEST(the_samples_make_one_cluster)
{
    struct settings broker = parse_file(ROLE_BROKER, BROKER_SAMPLE, "");
    struct settings controller =
        parse_file(ROLE_CONTROLLER, SOURCE_DIR "/etc/controller.properties", "");
    ck_assert(broker.role == ROLE_BROKER && controller.role == ROLE_CONTROLLER);
    ck_assert(address_equal(&broker.voters.items[0].address, &controller.voters.items[0].address));
    ck_assert_str_ne(broker.data_path.data, controller.data_path.data);
    settings_deinit(&controller);
    settings_deinit(&broker);
}
END_TEST

START_TEST(a_described_broker_reads_back_the_same)
{
    struct arena arena = {0};
    struct settings first =
        parse_file(ROLE_BROKER, BROKER_SAMPLE, "log.roll.hours=3\nbroker.rack=r\n");
    const struct setting_descriptions before = settings_describe_broker(&first, &arena);
    struct buffer text = {0};
    EACH (setting, before) {
        buffer_format(&text, "%.*s=%.*s\n", BYTES_ARG(setting->name), BYTES_ARG(setting->value));
    }

    struct settings second;
    struct error err;
    ck_assert_msg(settings_parse(&second, "text", buffer_bytes(&text), &err), "%s", err.message);
    ck_assert_int_eq(second.topic_defaults.segment_ms, 3 * 3600000);
    const struct setting_descriptions after = settings_describe_broker(&second, &arena);
    for (size_t i = 0; i < before.count; i++) {
        ck_assert_bytes_eq(after.items[i].value, before.items[i].value);
    }
    settings_deinit(&second);
    settings_deinit(&first);
    buffer_deinit(&text);
    arena_deinit(&arena);
}
END_TEST

/* Tools that copy a topic hand its whole description to CreateTopics. */
START_TEST(a_topic_takes_every_value_that_is_described)
{
    struct arena arena = {0};
    struct settings broker = parse_file(ROLE_BROKER, BROKER_SAMPLE, "log.retention.minutes=2\n");
    const struct setting_descriptions all = settings_describe_topic(&broker, &arena);
    struct topic_settings topic = {0};
    EACH (setting, all) {
        struct error err;
        ck_assert_msg(topic_settings_set(&topic, setting->name, setting->value, &err), "%s",
                      err.message);
        ck_assert(setting->is_from_file == bytes_equal(setting->name, BYTES("retention.ms")));
    }
    ck_assert_int_eq(topic.retention_ms, 120000);
    settings_deinit(&broker);
    arena_deinit(&arena);
}
END_TEST

START_TEST(a_refused_override_changes_nothing)
{
    const char *const cases[][3] = {
        {"retention.sm", "1", "the nearest known name is retention.ms"},
        {"log.roll.ms", "1", "the nearest known name is segment.ms"},
        {"retention.ms", "-2", "retention.ms must be a whole number, -1, or 0 or more"},
        {"retention.ms", NULL, "retention.ms has no value"},
        {"cleanup.policy", "compact,shred", "cleanup.policy must be a list of compact or delete"},
        {"min.cleanable.dirty.ratio", "nan", "a number from 0 to 1"},
    };
    struct topic_settings topic = {.retention_ms = 7};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        ck_assert(!topic_settings_set(&topic, bytes_of(cases[i][0]), bytes_of(cases[i][1]), &err));
        ck_assert_msg(strstr(err.message, cases[i][2]) != NULL, "%s", err.message);
        ck_assert(topic.retention_ms == 7 && topic.cleanup_policy == 0);
    }
}
END_TEST

SUITE(table, every_name_leads_to_its_own_row, the_manual_is_up_to_date,
      the_samples_make_one_cluster, a_described_broker_reads_back_the_same,
      a_topic_takes_every_value_that_is_described, a_refused_override_changes_nothing)
