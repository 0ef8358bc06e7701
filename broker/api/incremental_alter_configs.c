/*
 * IncrementalAlterConfigs. Each change is checked here. The controller, which alone knows the
 * present values for sure, puts them together and checks the outcome.
 */
#include "broker/api/cluster_apis.h"
#include "broker/api/configs.h"
#include "broker/cluster/reconfiguration.h"
#include "metadata/overrides.h"
#include "metadata/topic.h"

/* The request has no timeout of its own, and clients give up after 30 s. */
enum {
    ALTER_TIMEOUT_MS = 15000
};

struct order {
    const struct cluster_parts *parts;
    struct request *request;
    struct setting_descriptions topic_defaults;
    struct config_checks checks;
    size_t taken_bytes;
    struct reconfiguration reconfiguration;

    /* Its results that have no error so far are those of the reconfiguration, in the same order. */
    struct incremental_alter_configs_response *out;
};

static bool edits_list(const struct setting_change *change)
{
    return change->operation == OPERATION_APPEND || change->operation == OPERATION_SUBTRACT;
}

static enum kafka_error refuse_as_no_list(const struct setting_change *change, struct error *err)
{
    error_set(err, "%.*s is no list, so nothing can be appended to it or subtracted from it",
              BYTES_ARG(change->name));
    return KAFKA_INVALID_CONFIG;
}

/* Fills in the change's fallback too. */
static enum kafka_error check_for_topic(struct order *order, struct setting_change *change,
                                        struct error *err)
{
    bool is_list = false;
    EACH (setting, order->topic_defaults) {
        if (bytes_equal(setting->name, change->name)) {
            change->fallback = setting->value;
            is_list = setting->type == CONFIG_LIST;
        }
    }
    if (edits_list(change)) {
        return is_list ? KAFKA_NONE : refuse_as_no_list(change, err);
    }
    struct topic_settings unused = {0};
    return change->operation == OPERATION_DELETE
               ? KAFKA_NONE
               : config_checks_set(&order->checks, &unused,
                                   (struct setting){change->name, change->value}, err);
}

/* Kafka says INVALID_REQUEST here for what is INVALID_CONFIG of a topic. */
static enum kafka_error check_for_broker(const struct setting_change *change, struct error *err)
{
    if (edits_list(change)) {
        return refuse_as_no_list(change, err);
    }
    struct dynamic_settings unused = {0};
    const bool is_good = change->operation == OPERATION_DELETE ||
                         dynamic_settings_set(&unused, change->name, change->value, err);
    return is_good ? KAFKA_NONE : KAFKA_INVALID_REQUEST;
}

static bool check_form(struct incremental_alter_configs_request_config_array configs,
                       struct error *err)
{
    struct map names = {0};
    bool is_good = true;
    for (size_t i = 0; i < configs.count && is_good; i++) {
        const struct incremental_alter_configs_request_config *config = &configs.items[i];
        const int8_t operation = config->config_operation;
        if (map_put(&names, config->name, &names) != NULL) {
            is_good = error_set(err, "%.*s is changed more than once", BYTES_ARG(config->name));
        } else if (operation < OPERATION_SET || operation > OPERATION_SUBTRACT) {
            is_good = error_set(err, "there is no operation %d", operation);
        } else if (operation != OPERATION_DELETE && bytes_is_null(config->value)) {
            is_good = error_set(err, "%.*s has no value", BYTES_ARG(config->name));
        }
    }
    map_deinit(&names);
    return is_good;
}

static enum kafka_error take_name(const struct order *order,
                                  const struct incremental_alter_configs_request_resource *in,
                                  struct forward_alter_configs_request_resource *resource,
                                  struct error *err)
{
    const struct bytes name = in->resource_name;
    if (in->resource_type != RESOURCE_TOPIC && in->resource_type != RESOURCE_BROKER) {
        error_set(err, "only topics and brokers have settings, not resources of type %d",
                  in->resource_type);
        return KAFKA_INVALID_REQUEST;
    }
    const bool is_topic = in->resource_type == RESOURCE_TOPIC;
    if (!request_may(order->request, ACL_ALTER_CONFIGS,
                     is_topic ? acl_topic(name) : acl_cluster())) {
        error_set(err, "this client may not change these settings");
        return is_topic ? KAFKA_TOPIC_AUTHORIZATION_FAILED : KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    if (!is_topic) {
        return configs_read_broker_name(order->parts, name, &resource->broker_id, err)
                   ? KAFKA_NONE
                   : KAFKA_INVALID_REQUEST;
    }
    if (!topic_name_check(name, err)) {
        return name.size == 0 ? KAFKA_INVALID_REQUEST : KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    resource->topic_name = name;
    return KAFKA_NONE;
}

/* What is refused later counts too, so that this also bounds the work of checking. */
static bool make_room(struct order *order,
                      const struct incremental_alter_configs_request_resource *in)
{
    size_t size = sizeof(struct forward_alter_configs_request_resource) + in->resource_name.size;
    EACH (config, in->configs) {
        size += sizeof(struct setting_change) + config->name.size + config->value.size;
    }
    if (size > FORWARD_MAX_BYTES - order->taken_bytes) {
        return false;
    }
    order->taken_bytes += size;
    return true;
}

static enum kafka_error take_resource(struct order *order,
                                      const struct incremental_alter_configs_request_resource *in,
                                      struct error *err)
{
    if (!make_room(order, in)) {
        error_set(err, "the request's changes take more than %zu bytes; make fewer at a time",
                  FORWARD_MAX_BYTES);
        return KAFKA_POLICY_VIOLATION;
    }
    if (!check_form(in->configs, err)) {
        return KAFKA_INVALID_REQUEST;
    }
    struct arena *arena = request_arena(order->request);
    struct forward_alter_configs_request_resource resource = {0};
    enum kafka_error error = take_name(order, in, &resource, err);
    for (size_t i = 0; i < in->configs.count && error == KAFKA_NONE; i++) {
        const struct incremental_alter_configs_request_config *config = &in->configs.items[i];
        struct setting_change *change = setting_change_array_push(&resource.changes, arena);
        *change = (struct setting_change){
            .name = config->name, .operation = config->config_operation, .value = config->value};
        error = in->resource_type == RESOURCE_TOPIC ? check_for_topic(order, change, err)
                                                    : check_for_broker(change, err);
    }
    if (error == KAFKA_NONE) {
        *forward_alter_configs_request_resource_array_push(
            &order->reconfiguration.request.resources, arena) = resource;
    }
    return error;
}

/* Every mention of a resource that comes more than once is refused. */
static void refuse_repeats(struct incremental_alter_configs_response_result_array results)
{
    struct map topics = {0};
    struct map brokers = {0};
    EACH (result, results) {
        struct incremental_alter_configs_response_result *earlier = NULL;
        if (result->resource_type == RESOURCE_TOPIC || result->resource_type == RESOURCE_BROKER) {
            earlier = map_put(result->resource_type == RESOURCE_TOPIC ? &topics : &brokers,
                              result->resource_name, result);
        }
        if (earlier != NULL) {
            earlier->error_code = result->error_code = KAFKA_INVALID_REQUEST;
            earlier->error_message = result->error_message =
                BYTES("the request names this resource more than once");
        }
    }
    map_deinit(&topics);
    map_deinit(&brokers);
}

static void take_resources(struct order *order,
                           struct incremental_alter_configs_request_resource_array resources)
{
    struct arena *arena = request_arena(order->request);
    struct incremental_alter_configs_response_result_array *results = &order->out->responses;
    EACH (resource, resources) {
        *incremental_alter_configs_response_result_array_push(results, arena) =
            (struct incremental_alter_configs_response_result){
                .resource_type = resource->resource_type, .resource_name = resource->resource_name};
    }
    refuse_repeats(*results);
    for (size_t i = 0; i < resources.count; i++) {
        struct incremental_alter_configs_response_result *result = &results->items[i];
        if (result->error_code != KAFKA_NONE) {
            continue;
        }
        struct error err;
        result->error_code = take_resource(order, &resources.items[i], &err);
        if (result->error_code != KAFKA_NONE) {
            result->error_message = arena_copy(arena, bytes_of(err.message));
        }
    }
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct order *order = state;
    if (!reconfiguration_settle(&order->reconfiguration) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    size_t next = 0;
    EACH (result, order->out->responses) {
        if (result->error_code == KAFKA_NONE) {
            const struct forward_alter_configs_response_result outcome =
                reconfiguration_outcome(&order->reconfiguration, next++);
            result->error_code = outcome.error_code;
            result->error_message = outcome.error_message;
        }
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct order *order = state;
    forward_cancel(&order->reconfiguration.forward);
}

enum api_outcome api_incremental_alter_configs(struct cluster *cluster, struct request *request,
                                               const struct incremental_alter_configs_request *in,
                                               struct incremental_alter_configs_response *out)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    struct arena *arena = request_arena(request);
    struct order *order = ARENA_NEW(arena, struct order);
    *order = (struct order){
        .parts = parts,
        .request = request,
        .topic_defaults = settings_describe_topic(parts->settings, arena),
        .reconfiguration = {.cluster = cluster,
                            .arena = arena,
                            .request.validate_only = in->validate_only},
        .out = out,
    };
    take_resources(order, in->resources);
    if (order->reconfiguration.request.resources.count == 0) {
        return API_REPLY;
    }
    reconfiguration_start(&order->reconfiguration, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, order, ALTER_TIMEOUT_MS});
}
