#include "broker/api/cluster_apis.h"
#include "broker/api/configs.h"
#include "broker/cluster/services.h"
#include "metadata/overrides.h"
#include "metadata/topic.h"

struct description {
    const struct cluster_parts *parts;
    struct request *request;
    struct arena *arena;
    const struct describe_configs_request *in;
    struct setting_descriptions topic_defaults;

    /* The names described so far. Repeats would let a small request ask for a huge answer. */
    struct map topics_seen;
    bool has_seen_broker;
    bool has_seen_all;
};

static enum kafka_error refuse_repeat(struct error *err)
{
    error_set(err, "the request names this resource more than once");
    return KAFKA_INVALID_REQUEST;
}

static enum kafka_error describe_topic(struct description *description, struct bytes name,
                                       struct configs *configs, struct error *err)
{
    if (!request_may(description->request, ACL_DESCRIBE_CONFIGS, acl_topic(name))) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (!topic_name_check(name, err)) {
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    const struct image_topic *topic = image_topic_by_name(&description->parts->view->image, name);
    if (topic == NULL) {
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (map_put(&description->topics_seen, name, description) != NULL) {
        return refuse_repeat(err);
    }
    *configs = configs_of_topic(description->topic_defaults, &topic->record,
                                topic->partitions[0].min_isr, description->arena);
    return KAFKA_NONE;
}

static enum kafka_error describe_broker(struct description *description, struct bytes name,
                                        struct configs *configs, struct error *err)
{
    if (!request_may(description->request, ACL_DESCRIBE_CONFIGS, acl_cluster())) {
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    int32_t id = 0;
    if (!configs_read_broker_name(description->parts, name, &id, err)) {
        return KAFKA_INVALID_REQUEST;
    }
    bool *is_seen = id == ALL_BROKERS ? &description->has_seen_all : &description->has_seen_broker;
    if (*is_seen) {
        return refuse_repeat(err);
    }
    *is_seen = true;
    *configs = id == ALL_BROKERS ? configs_of_all_brokers(description->parts, description->arena)
                                 : configs_of_broker(description->parts, description->arena);
    return KAFKA_NONE;
}

static enum kafka_error describe(struct description *description,
                                 const struct describe_configs_request_resource *resource,
                                 struct configs *configs, struct error *err)
{
    switch (resource->resource_type) {
    case RESOURCE_TOPIC:
        return describe_topic(description, resource->resource_name, configs, err);
    case RESOURCE_BROKER:
        return describe_broker(description, resource->resource_name, configs, err);
    default:
        error_set(err, "only topics and brokers have settings, not resources of type %d",
                  resource->resource_type);
        return KAFKA_INVALID_REQUEST;
    }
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
    const struct setting_description *setting = config->setting;
    const struct bytes node_name =
        bytes_is_null(setting->broker_name) ? setting->name : setting->broker_name;
    const struct {
        bool has_value;
        struct describe_configs_response_synonym synonym;
    } places[] = {
        {config->source == CONFIG_FROM_TOPIC, {setting->name, config->value, CONFIG_FROM_TOPIC}},
        {config->source == CONFIG_FROM_BROKER, {node_name, config->value, CONFIG_FROM_BROKER}},
        {!bytes_is_null(config->all_brokers_value),
         {node_name, config->all_brokers_value, CONFIG_FROM_ALL_BROKERS}},
        {setting->is_from_file, {node_name, setting->value, CONFIG_FROM_FILE}},
        {!bytes_is_null(setting->default_value),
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
    entry->name = config->setting->name;
    entry->value = config->value;
    entry->read_only = result->resource_type == RESOURCE_BROKER && !config->setting->is_dynamic;
    entry->is_default = config->source == CONFIG_FROM_DEFAULT;
    entry->config_source = (int8_t)config->source;
    entry->config_type = (int8_t)config->setting->type;
    if (description->in->include_synonyms) {
        entry->synonyms = list_synonyms(config, description->arena);
    }
    if (description->in->include_documentation) {
        entry->documentation = config->setting->doc;
    }
}

static void answer(struct description *description,
                   const struct describe_configs_request_resource *resource,
                   struct describe_configs_response_result *result)
{
    struct configs configs = {0};
    struct error err = {0};
    result->resource_type = resource->resource_type;
    result->resource_name = resource->resource_name;
    result->error_code = describe(description, resource, &configs, &err);
    if (err.message[0] != '\0') {
        result->error_message = arena_copy(description->arena, bytes_of(err.message));
    }
    EACH (config, configs) {
        if (is_asked_for(resource->configuration_keys, config->setting->name)) {
            add_config(description, config, result);
        }
    }
}

enum api_outcome api_describe_configs(struct cluster *cluster, struct request *request,
                                      const struct describe_configs_request *in,
                                      struct describe_configs_response *out)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    struct arena *arena = request_arena(request);
    struct description description = {
        .parts = parts,
        .request = request,
        .arena = arena,
        .in = in,
        .topic_defaults = settings_describe_topic(parts->settings, arena),
    };
    describe_configs_response_result_array_alloc(&out->results, arena, in->resources.count);
    for (size_t i = 0; i < in->resources.count; i++) {
        answer(&description, &in->resources.items[i], &out->results.items[i]);
    }
    map_deinit(&description.topics_seen);
    return API_REPLY;
}
