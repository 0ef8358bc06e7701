#include "broker/api/configs.h"

#include "metadata/group_settings.h"
#include "metadata/topic.h"

enum {
    CHECKS_MAX = 25000, /* More settings than fit in a forwarded request. */
    REFUSAL_COST = 25,  /* It may have searched for the name that was meant. */
};

static struct config_array from_file(struct setting_descriptions settings, struct arena *arena)
{
    struct config_array configs;
    config_array_alloc(&configs, arena, settings.count);
    for (size_t i = 0; i < settings.count; i++) {
        const struct setting_description *setting = &settings.items[i];
        configs.items[i] = (struct config){
            .setting = *setting,
            .value = setting->value,
            .source = setting->is_from_file ? CONFIG_FROM_FILE : CONFIG_FROM_DEFAULT,
        };
    }
    return configs;
}

struct config *configs_find(struct config_array configs, struct bytes name)
{
    EACH (config, configs) {
        if (bytes_equal(config->setting.name, name)) {
            return config;
        }
    }
    return NULL;
}

static void override(struct config *config, struct bytes value, enum config_source source)
{
    if (config != NULL && !bytes_is_null(value)) {
        config->value = value;
        config->source = source;
    }
}

static void apply_broker_overrides(struct config_array configs, const struct cluster_view *view)
{
    const struct setting_array of_all = image_broker_overrides(&view->image, ALL_BROKERS);
    const struct setting_array own = image_broker_overrides(&view->image, view->broker_id);
    EACH (config, configs) {
        config->all_brokers_value = overrides_find(of_all, config->setting.broker_name);
        config->broker_value = overrides_find(own, config->setting.broker_name);
        override(config, config->all_brokers_value, CONFIG_FROM_ALL_BROKERS);
        override(config, config->broker_value, CONFIG_FROM_BROKER);
    }
}

/* An inert setting is listed only once it has a value. */
static void add_unlisted(struct config_array *configs, struct setting_array overrides,
                         struct arena *arena)
{
    EACH (override, overrides) {
        if (configs_find(*configs, override->name) == NULL) {
            config_array_push(configs, arena)->setting =
                (struct setting_description){.name = override->name,
                                             .broker_name = override->name,
                                             .is_dynamic = true,
                                             .type = CONFIG_STRING};
        }
    }
}

struct config_array configs_of_broker(const struct cluster_parts *parts, struct arena *arena)
{
    const struct cluster_view *view = parts->view;
    struct config_array configs =
        from_file(settings_describe_broker(parts->settings, arena), arena);

    /* Tools copy this one into their own requests and checks, so they need a real number. */
    if (parts->settings->default_replication_factor == -1) {
        configs_find(configs, BYTES("default.replication.factor"))->value = arena_format(
            arena, "%d", topic_default_replication_factor(parts->identity->broker_count));
    }
    add_unlisted(&configs, image_broker_overrides(&view->image, ALL_BROKERS), arena);
    add_unlisted(&configs, image_broker_overrides(&view->image, view->broker_id), arena);
    apply_broker_overrides(configs, view);
    return configs;
}

struct config_array configs_of_all_brokers(const struct cluster_parts *parts, struct arena *arena)
{
    const struct config_array of_broker = configs_of_broker(parts, arena);
    struct config_array configs = {0};
    EACH (config, of_broker) {
        if (!bytes_is_null(config->all_brokers_value)) {
            /* What this broker has of its own says nothing of the others. */
            config->setting.is_from_file = false;
            config->setting.default_value = config->broker_value = BYTES_NULL;
            override(config, config->all_brokers_value, CONFIG_FROM_ALL_BROKERS);
            *config_array_push(&configs, arena) = *config;
        }
    }
    return configs;
}

struct config_array configs_for_topics(const struct cluster_parts *parts, struct arena *arena)
{
    const struct config_array configs =
        from_file(settings_describe_topic(parts->settings, arena), arena);
    apply_broker_overrides(configs, parts->view);
    return configs;
}

struct config_array configs_for_groups(const struct cluster_parts *parts, struct arena *arena)
{
    const struct bytes prefix = BYTES(GROUP_SETTING_PREFIX);
    const struct config_array of_broker = configs_of_broker(parts, arena);
    struct config_array configs = {0};
    EACH (config, of_broker) {
        struct bytes *name = &config->setting.name;
        if (bytes_start_with(*name, prefix)) {
            *name = bytes_range(*name, prefix.size, name->size);
            if (group_setting_exists(*name)) {
                *config_array_push(&configs, arena) = *config;
            }
        }
    }
    return configs;
}

static struct config_array with_own(struct config_array defaults, struct setting_array overrides,
                                    enum config_source source, struct arena *arena)
{
    struct config_array configs;
    config_array_alloc(&configs, arena, defaults.count);
    for (size_t i = 0; i < configs.count; i++) {
        struct config *config = &configs.items[i];
        *config = defaults.items[i];
        override(config, overrides_find(overrides, config->setting.name), source);
    }
    return configs;
}

struct config_array configs_of_topic(struct config_array defaults, const struct topic_record *topic,
                                     int32_t min_isr, struct arena *arena)
{
    const struct config_array configs =
        with_own(defaults, topic->settings, CONFIG_FROM_TOPIC, arena);

    /* The records have settled these, whatever this broker's defaults are now. */
    const struct setting settled[] = {
        {BYTES("min.insync.replicas"), arena_format(arena, "%d", min_isr)},
        {BYTES("durability"),
         topic->durability == DURABILITY_SYNC ? BYTES("sync") : BYTES("relaxed")},
        {BYTES("unclean.leader.election.enable"),
         topic->unclean_election ? BYTES("true") : BYTES("false")},
    };
    for (size_t i = 0; i < COUNT_OF(settled); i++) {
        struct config *config = configs_find(configs, settled[i].name);
        if (config->source != CONFIG_FROM_TOPIC) {
            config->value = settled[i].value;
        }
    }
    if (topic->is_internal) {
        override(configs_find(configs, BYTES("cleanup.policy")), BYTES("compact"),
                 CONFIG_FROM_TOPIC);
    }
    return configs;
}

struct config_array configs_of_group(struct config_array defaults, struct setting_array overrides,
                                     struct arena *arena)
{
    return with_own(defaults, overrides, CONFIG_FROM_GROUP, arena);
}

static enum kafka_error check_access(const struct request *request, enum acl_operation operation,
                                     int8_t type, struct bytes name, struct error *err)
{
    if (type != RESOURCE_TOPIC && type != RESOURCE_BROKER && type != RESOURCE_GROUP) {
        error_set(err, "only topics, brokers and groups have settings, not resources of type %d",
                  type);
        return KAFKA_INVALID_REQUEST;
    }
    const struct acl_resource resource = acl_of_settings(type, name);
    if (!request_may(request, operation, resource)) {
        error_set(err, "this client has no access to these settings");
        return acl_refusal(resource.type);
    }
    return KAFKA_NONE;
}

enum kafka_error configs_check_resource(const struct cluster_parts *parts,
                                        const struct request *request, enum acl_operation operation,
                                        int8_t type, struct bytes name, struct error *err)
{
    const enum kafka_error error = check_access(request, operation, type, name, err);
    if (error != KAFKA_NONE) {
        return error;
    }
    if (type == RESOURCE_TOPIC && !topic_name_check(name, err)) {
        const bool asks_for_default = name.size == 0 && operation == ACL_ALTER_CONFIGS;
        return asks_for_default ? KAFKA_INVALID_REQUEST : KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    if (type == RESOURCE_GROUP && name.size == 0) {
        error_set(err, "a group's id cannot be empty");
        return KAFKA_INVALID_REQUEST;
    }
    struct string own_id = string_format("%d", parts->view->broker_id);
    const bool is_other_broker =
        type == RESOURCE_BROKER && name.size > 0 && !bytes_equal(name, string_bytes(own_id));
    string_deinit(&own_id);
    if (is_other_broker) {
        error_set(err, "this is broker %d, which answers only for its own settings",
                  parts->view->broker_id);
        return KAFKA_INVALID_REQUEST;
    }
    return KAFKA_NONE;
}

void *named_resources_put(struct named_resources *named, int8_t type, struct bytes name,
                          void *mention)
{
    struct buffer key = {0};
    buffer_put_int8(&key, type);
    buffer_put(&key, name);
    void *earlier = map_put(&named->by_type_and_name, buffer_bytes(&key), mention);
    buffer_deinit(&key);
    return earlier;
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
