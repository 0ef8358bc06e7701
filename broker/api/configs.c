#include "broker/api/configs.h"

#include "metadata/overrides.h"
#include "metadata/topic.h"

enum {
    CHECKS_MAX = 25000, /* More settings than fit in a forwarded request. */
    REFUSAL_COST = 25,  /* It may have searched for the name that was meant. */
};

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

static void override(struct configs configs, struct setting setting, enum config_source source)
{
    struct config *config = find(configs, setting.name);
    if (config == NULL) {
        return;
    }
    config->value = setting.value;
    config->source = source;
    if (source == CONFIG_FROM_ALL_BROKERS) {
        config->all_brokers_value = setting.value;
    }
}

static void override_all(struct configs configs, struct setting_array overrides,
                         enum config_source source)
{
    EACH (setting, overrides) {
        override(configs, *setting, source);
    }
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
    const struct image *image = &parts->view->image;
    override_all(configs, image_broker_overrides(image, ALL_BROKERS), CONFIG_FROM_ALL_BROKERS);
    override_all(configs, image_broker_overrides(image, parts->view->broker_id),
                 CONFIG_FROM_BROKER);
    return configs;
}

struct configs configs_of_all_brokers(const struct cluster_parts *parts, struct arena *arena)
{
    const struct setting_array overrides = image_broker_overrides(&parts->view->image, ALL_BROKERS);
    struct setting_descriptions settings = settings_describe_broker(parts->settings, arena);
    size_t kept = 0;
    EACH (setting, settings) {
        if (!bytes_is_null(overrides_find(overrides, setting->name))) {
            setting->is_from_file = false; /* This broker's file says nothing of the others. */
            settings.items[kept++] = *setting;
        }
    }
    settings.count = kept;
    const struct configs configs = configs_of_node(settings, arena);
    override_all(configs, overrides, CONFIG_FROM_ALL_BROKERS);
    return configs;
}

struct configs configs_of_topic(struct setting_descriptions defaults,
                                const struct topic_record *topic, int32_t min_isr,
                                struct arena *arena)
{
    const struct configs configs = configs_of_node(defaults, arena);

    /* The records have settled these, whatever this broker's defaults are now. */
    find(configs, BYTES("min.insync.replicas"))->value = arena_format(arena, "%d", min_isr);
    find(configs, BYTES("durability"))->value =
        topic->durability == DURABILITY_SYNC ? BYTES("sync") : BYTES("relaxed");
    find(configs, BYTES("unclean.leader.election.enable"))->value =
        topic->unclean_election ? BYTES("true") : BYTES("false");

    override_all(configs, topic->settings, CONFIG_FROM_TOPIC);
    if (topic->is_internal) {
        override(configs, (struct setting){BYTES("cleanup.policy"), BYTES("compact")},
                 CONFIG_FROM_TOPIC);
    }
    return configs;
}

bool configs_read_broker_name(const struct cluster_parts *parts, struct bytes name,
                              int32_t *broker_id, struct error *err)
{
    *broker_id = name.size == 0 ? ALL_BROKERS : parts->view->broker_id;
    int64_t id = -1;
    return name.size == 0 || (bytes_to_int64(name, &id) && id == *broker_id) ||
           error_set(err, "this is broker %d, which answers only for its own settings", *broker_id);
}

enum kafka_error config_checks_set(struct config_checks *checks, struct topic_settings *settings,
                                   struct setting override, struct error *err)
{
    if (checks->spent >= CHECKS_MAX) {
        error_set(err, "the request has too many settings, or too many bad ones");
        return KAFKA_POLICY_VIOLATION;
    }
    const bool is_good = topic_settings_set(settings, override.name, override.value, err);
    checks->spent += is_good ? 1 : REFUSAL_COST;
    return is_good ? KAFKA_NONE : KAFKA_INVALID_CONFIG;
}
