#include "metadata/topic.h"

#include "common/settings/replica_set.h"

static bool is_legal_in_name(uint8_t c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
}

bool topic_name_check(struct bytes name, struct error *err)
{
    if (name.size == 0) {
        return error_set(err, "a topic's name cannot be empty");
    }
    if (name.size > TOPIC_NAME_MAX) {
        return error_set(err, "a topic's name can have at most %d characters, not %zu",
                         TOPIC_NAME_MAX, name.size);
    }
    if (bytes_equal(name, BYTES(".")) || bytes_equal(name, BYTES(".."))) {
        return error_set(err, "a topic cannot be named '.' or '..'");
    }
    for (size_t i = 0; i < name.size; i++) {
        if (!is_legal_in_name(name.data[i])) {
            return error_set(err,
                             "a topic's name can have only ASCII letters, digits, '.', '_' and "
                             "'-', and character %zu is none of these",
                             i + 1);
        }
    }
    return true;
}

struct topic_settings topic_effective_settings(const struct topic_record *topic,
                                               const struct topic_settings *defaults)
{
    struct topic_settings settings = *defaults;
    EACH (setting, topic->settings) {
        /* These have no field, and are too long to check again for each partition. */
        if (bytes_equal(setting->name, BYTES(LEADER_THROTTLED_REPLICAS)) ||
            bytes_equal(setting->name, BYTES(FOLLOWER_THROTTLED_REPLICAS))) {
            continue;
        }
        /* An override that only a newer broker understands must not take the topic down here. */
        struct topic_settings changed = settings;
        struct error ignored;
        if (topic_settings_set(&changed, setting->name, setting->value, &ignored)) {
            settings = changed;
        }
    }
    if (topic->is_internal) {
        settings.cleanup_policy = CLEANUP_COMPACT;
        settings.timestamp_type = TIMESTAMP_CREATE_TIME;
    }
    if (settings.test_segment_bytes > 0) {
        settings.segment_bytes = settings.test_segment_bytes;
    }
    settings.unclean_election = topic->unclean_election;
    return settings;
}

int32_t topic_default_replication_factor(int32_t broker_count)
{
    return MIN(3, broker_count);
}

int32_t topic_min_isr(int32_t setting, int32_t replication_factor)
{
    return setting == -1 ? (replication_factor + 1) / 2 : MIN(setting, replication_factor);
}

bool brokers_contain(struct int32_array brokers, int32_t broker_id)
{
    for (size_t i = 0; i < brokers.count; i++) {
        if (brokers.items[i] == broker_id) {
            return true;
        }
    }
    return false;
}

bool partition_trusts(const struct partition_record *record, int32_t broker_id)
{
    return brokers_contain(record->witnesses, broker_id) &&
           !brokers_contain(record->suspects, broker_id);
}

struct bytes brokers_format(struct int32_array brokers, struct arena *arena)
{
    struct buffer list = {0};
    for (size_t i = 0; i < brokers.count; i++) {
        buffer_format(&list, "%s%d", i > 0 ? "," : "", brokers.items[i]);
    }
    const struct bytes inside = buffer_bytes(&list);
    const struct bytes text = arena_format(arena, "[%.*s]", BYTES_ARG(inside));
    buffer_deinit(&list);
    return text;
}
