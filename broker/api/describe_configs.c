#include "broker/api/config_apis.h"
#include "broker/api/configs.h"
#include "broker/cluster/services.h"
#include "metadata/group_settings.h"

struct description {
    const struct cluster_parts *parts;
    struct request *request;
    struct arena *arena;
    const struct describe_configs_request *in;
    struct config_array topic_defaults; /* This and the next are empty until they are needed. */
    struct config_array group_defaults;

    /* Those described so far. Repeats would let a small request ask for a huge answer. */
    struct named_resources seen;
    size_t group_count; /* So would groups, which need not exist. */
};

static struct config_array describe_topic(struct description *description,
                                          const struct image_topic *topic)
{
    if (description->topic_defaults.count == 0) {
        description->topic_defaults = configs_for_topics(description->parts, description->arena);
    }
    return configs_of_topic(description->topic_defaults, &topic->record,
                            topic->partitions[0].min_isr, description->arena);
}

static struct config_array describe_group(struct description *description, struct bytes group_id)
{
    if (description->group_defaults.count == 0) {
        description->group_defaults = configs_for_groups(description->parts, description->arena);
    }
    return configs_of_group(description->group_defaults,
                            image_group_settings(&description->parts->view->image, group_id),
                            description->arena);
}

static enum kafka_error describe(struct description *description, int8_t type, struct bytes name,
                                 struct config_array *configs, struct error *err)
{
    const struct cluster_parts *parts = description->parts;
    const enum kafka_error error =
        configs_check_resource(parts, description->request, ACL_DESCRIBE_CONFIGS, type, name, err);
    if (error != KAFKA_NONE) {
        return error;
    }
    const struct image_topic *topic = image_topic_by_name(&parts->view->image, name);
    if (type == RESOURCE_TOPIC && topic == NULL) {
        error_set(err, "topic %.*s does not exist", BYTES_ARG(name));
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (named_resources_put(&description->seen, type, name, description) != NULL) {
        error_set(err, "the request names this resource more than once");
        return KAFKA_INVALID_REQUEST;
    }
    if (type == RESOURCE_GROUP && ++description->group_count > CLUSTER_MAX_GROUPS_WITH_SETTINGS) {
        error_set(err, "the request names too many groups");
        return KAFKA_POLICY_VIOLATION;
    }
    if (type == RESOURCE_BROKER) {
        *configs = name.size == 0 ? configs_of_all_brokers(parts, description->arena)
                                  : configs_of_broker(parts, description->arena);
    } else {
        *configs = type == RESOURCE_TOPIC ? describe_topic(description, topic)
                                          : describe_group(description, name);
    }
    return KAFKA_NONE;
}

static bool is_asked_for(struct string_array keys, struct bytes name)
{
    EACH (key, keys) {
        if (bytes_equal(*key, name)) {
            return true;
        }
    }
    return keys.count == 0;
}

/* Each place that gives the setting a value, the one that wins first. */
static struct describe_configs_response_synonym_array list_synonyms(const struct config *config,
                                                                    struct arena *arena)
{
    const struct setting_description *setting = &config->setting;
    const struct bytes node_name = setting->broker_name;
    const struct {
        bool has_value;
        struct describe_configs_response_synonym synonym;
    } places[] = {
        {config->source == CONFIG_FROM_TOPIC || config->source == CONFIG_FROM_GROUP,
         {setting->name, config->value, (int8_t)config->source}},
        {!bytes_is_null(config->broker_value),
         {node_name, config->broker_value, CONFIG_FROM_BROKER}},
        {!bytes_is_null(config->all_brokers_value),
         {node_name, config->all_brokers_value, CONFIG_FROM_ALL_BROKERS}},
        {setting->is_from_file, {node_name, setting->value, CONFIG_FROM_FILE}},
        {!bytes_is_null(node_name) && !bytes_is_null(setting->default_value),
         {node_name, setting->default_value, CONFIG_FROM_DEFAULT}},
    };
    struct describe_configs_response_synonym_array synonyms = {0};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i].has_value) {
            *describe_configs_response_synonym_array_push(&synonyms, arena) = places[i].synonym;
        }
    }
    return synonyms;
}

static void add_config(const struct description *description, const struct config *config,
                       struct describe_configs_response_result *result)
{
    struct describe_configs_response_config *entry =
        describe_configs_response_config_array_push(&result->configs, description->arena);
    entry->name = config->setting.name;
    entry->value = config->value;
    entry->read_only = result->resource_type == RESOURCE_BROKER && !config->setting.is_dynamic;
    entry->is_default = config->source == CONFIG_FROM_DEFAULT;
    entry->config_source = (int8_t)config->source;
    entry->is_sensitive = config->setting.type == CONFIG_PASSWORD;
    entry->config_type = (int8_t)config->setting.type;
    if (description->in->include_synonyms) {
        entry->synonyms = list_synonyms(config, description->arena);
    }
    if (description->in->include_documentation) {
        entry->documentation = config->setting.doc;
    }
}

static void answer(struct description *description,
                   const struct describe_configs_request_resource *resource,
                   struct describe_configs_response_result *result)
{
    struct config_array configs = {0};
    struct error err;
    result->resource_type = resource->resource_type;
    result->resource_name = resource->resource_name;
    result->error_code =
        describe(description, resource->resource_type, resource->resource_name, &configs, &err);
    if (result->error_code != KAFKA_NONE) {
        result->error_message = arena_copy(description->arena, bytes_of(err.message));
    }
    EACH (config, configs) {
        if (is_asked_for(resource->configuration_keys, config->setting.name)) {
            add_config(description, config, result);
        }
    }
}

enum api_outcome api_describe_configs(struct cluster *cluster, struct request *request,
                                      const struct describe_configs_request *in,
                                      struct describe_configs_response *out)
{
    struct arena *arena = request_arena(request);
    struct description description = {
        .parts = cluster_parts(cluster), .request = request, .arena = arena, .in = in};
    describe_configs_response_result_array_alloc(&out->results, arena, in->resources.count);
    for (size_t i = 0; i < in->resources.count; i++) {
        answer(&description, &in->resources.items[i], &out->results.items[i]);
    }
    map_deinit(&description.seen.by_type_and_name);
    return API_REPLY;
}
