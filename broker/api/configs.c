#include "broker/api/configs.h"

#include "metadata/topic.h"

static struct configs configs_of_node(struct setting_descriptions settings, struct arena *arena)
{
    struct configs configs = {arena_alloc(arena, settings.count, sizeof(struct config)), 0};
    EACH (setting, settings) {
        configs.items[configs.count++] = (struct config){
            .setting = setting,
            .value = setting->value,
            .source = setting->is_from_file ? CONFIG_FROM_FILE : CONFIG_FROM_DEFAULT,
        };
    }
    return configs;
}

/* NULL if there is none of that name. */
static struct config *find(struct configs configs, struct bytes name)
{
    EACH (config, configs) {
        if (bytes_equal(config->setting->name, name)) {
            return config;
        }
    }
    return NULL;
}

struct configs configs_of_broker(const struct cluster_parts *parts, struct arena *arena)
{
    const struct configs configs =
        configs_of_node(settings_describe_broker(parts->settings, arena), arena);

    /* Tools copy this one into their own requests and checks, so they need a real number. */
    if (parts->settings->default_replication_factor == -1) {
        find(configs, BYTES("default.replication.factor"))->value = arena_format(
            arena, "%d", topic_default_replication_factor(parts->identity->broker_count));
    }
    return configs;
}

static void override(struct configs configs, struct bytes name, struct bytes value)
{
    struct config *config = find(configs, name);
    if (config != NULL) {
        config->value = value;
        config->source = CONFIG_FROM_TOPIC;
    }
}

struct configs configs_of_topic(struct setting_descriptions defaults, struct topic_choices topic,
                                struct arena *arena)
{
    const struct configs configs = configs_of_node(defaults, arena);

    /* These were settled when the topic was made, whatever this broker's defaults are now. */
    find(configs, BYTES("min.insync.replicas"))->value = arena_format(arena, "%d", topic.min_isr);
    find(configs, BYTES("durability"))->value =
        topic.durability == DURABILITY_SYNC ? BYTES("sync") : BYTES("relaxed");
    find(configs, BYTES("unclean.leader.election.enable"))->value =
        topic.record->unclean_election ? BYTES("true") : BYTES("false");

    EACH (setting, topic.record->settings) {
        override(configs, setting->name, setting->value);
    }
    if (topic.record->is_internal) {
        override(configs, BYTES("cleanup.policy"), BYTES("compact"));
    }
    return configs;
}
