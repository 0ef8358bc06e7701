#include "broker/api/config_changes.h"

#include "broker/api/configs.h"
#include "broker/cluster/reconfiguration.h"
#include "metadata/group_settings.h"

struct order {
    const struct cluster_parts *parts;
    struct request *request;
    struct config_array topic_defaults;
    struct config_checks checks;
    size_t taken_bytes;
    struct reconfiguration reconfiguration;

    /* Those that have no error so far are those of the reconfiguration, in the same order. */
    struct alteration_result_array *results;
};

static enum kafka_error check_list_edit(const struct order *order, int8_t type,
                                        const struct setting_change *change, struct error *err)
{
    EACH (config, order->topic_defaults) {
        const struct setting_description *setting = &config->setting;
        const struct bytes name = type == RESOURCE_TOPIC ? setting->name : setting->broker_name;
        if (setting->type == CONFIG_LIST && type != RESOURCE_GROUP && !bytes_is_null(name) &&
            bytes_equal(name, change->name)) {
            return KAFKA_NONE;
        }
    }
    error_set(err, "%.*s is no list, so nothing can be appended to it or subtracted from it",
              BYTES_ARG(change->name));
    return KAFKA_INVALID_CONFIG;
}

static enum kafka_error check_authority(const struct request *request, struct bytes name,
                                        struct error *err)
{
    const struct asker asker = request_asker(request);
    if (access_allows_setting(request_rules(request), &asker, name, err)) {
        return KAFKA_NONE;
    }
    request_audit(request, KAFKA_CLUSTER_AUTHORIZATION_FAILED, "change %.*s", BYTES_ARG(name));
    return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
}

static enum kafka_error check_change(struct order *order, int8_t type,
                                     const struct setting_change *change, struct error *err)
{
    if (change->operation == OPERATION_DELETE) {
        return KAFKA_NONE;
    }
    if (change->operation != OPERATION_SET) {
        return check_list_edit(order, type, change, err);
    }
    const struct setting given = {change->name, change->value};
    if (type == RESOURCE_TOPIC) {
        struct topic_settings unused = {0};
        return config_checks_set(&order->checks, &unused, given, err);
    }
    if (type == RESOURCE_GROUP) {
        return group_setting_check(order->parts->settings, given, err) ? KAFKA_NONE
                                                                       : KAFKA_INVALID_CONFIG;
    }
    /* Kafka says INVALID_REQUEST here for what is INVALID_CONFIG of a topic. */
    struct dynamic_settings unused = {0};
    return dynamic_settings_set(&unused, given.name, given.value, err) ? KAFKA_NONE
                                                                       : KAFKA_INVALID_REQUEST;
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
    const struct cluster_parts *parts = order->parts;
    struct forward_alter_configs_request_resource resource = {
        .type = in->resource_type,
        .name = in->resource_name,
        .broker_id = in->resource_name.size == 0 ? ALL_BROKERS : parts->view->broker_id,
    };
    if (resource.type == RESOURCE_GROUP) {
        resource.spare_id = loop_random_uuid(parts->loop);
    }
    enum kafka_error error = configs_check_resource(parts, order->request, ACL_ALTER_CONFIGS,
                                                    resource.type, resource.name, err);
    for (size_t i = 0; i < in->configs.count && error == KAFKA_NONE; i++) {
        const struct incremental_alter_configs_request_config *config = &in->configs.items[i];
        struct setting_change *change = setting_change_array_push(&resource.changes, arena);
        *change = (struct setting_change){
            .name = config->name, .operation = config->config_operation, .value = config->value};
        if (resource.type == RESOURCE_BROKER) {
            error = check_authority(order->request, change->name, err);
        }
        if (error == KAFKA_NONE) {
            error = check_change(order, resource.type, change, err);
        }
    }
    if (error == KAFKA_NONE) {
        *forward_alter_configs_request_resource_array_push(
            &order->reconfiguration.request.resources, arena) = resource;
    }
    return error;
}

/* Every mention of a resource that comes more than once is refused. */
static void refuse_repeats(struct alteration_result_array results)
{
    struct named_resources named = {0};
    EACH (result, results) {
        struct alteration_result *earlier =
            named_resources_put(&named, result->resource_type, result->resource_name, result);
        if (earlier != NULL) {
            earlier->error_code = result->error_code = KAFKA_INVALID_REQUEST;
            earlier->error_message = result->error_message =
                BYTES("the request names this resource more than once");
        }
    }
    map_deinit(&named.by_type_and_name);
}

static void take_resources(struct order *order,
                           struct incremental_alter_configs_request_resource_array resources)
{
    struct arena *arena = request_arena(order->request);
    struct alteration_result_array *results = order->results;
    EACH (resource, resources) {
        *alteration_result_array_push(results, arena) = (struct alteration_result){
            .resource_type = resource->resource_type, .resource_name = resource->resource_name};
    }
    refuse_repeats(*results);
    for (size_t i = 0; i < resources.count; i++) {
        struct alteration_result *result = &results->items[i];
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
    EACH (result, *order->results) {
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

static void add_defaults(struct forward_alter_configs_request *request,
                         struct config_array topic_defaults, struct arena *arena)
{
    EACH (config, topic_defaults) {
        if (!bytes_is_null(config->value) && !bytes_is_null(config->setting.value)) {
            /* The image may change while the request waits. */
            *setting_array_push(&request->topic_defaults, arena) =
                (struct setting){config->setting.name, arena_copy(arena, config->value)};
            if (!bytes_is_null(config->setting.broker_name)) {
                *setting_array_push(&request->file_defaults, arena) =
                    (struct setting){config->setting.broker_name, config->setting.value};
            }
        }
    }
}

enum api_outcome config_changes_submit(struct cluster *cluster, struct request *request,
                                       const struct incremental_alter_configs_request *in,
                                       bool is_replacement, struct alteration_result_array *results)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    struct arena *arena = request_arena(request);
    struct order *order = ARENA_NEW(arena, struct order);
    *order = (struct order){
        .parts = parts,
        .request = request,
        .topic_defaults = configs_for_topics(parts, arena),
        .reconfiguration = {.cluster = cluster,
                            .arena = arena,
                            .request = {.asker = request_asker(request),
                                        .validate_only = in->validate_only,
                                        .is_replacement = is_replacement}},
        .results = results,
    };
    take_resources(order, in->resources);
    if (order->reconfiguration.request.resources.count == 0) {
        return API_REPLY;
    }
    add_defaults(&order->reconfiguration.request, order->topic_defaults, arena);
    reconfiguration_start(&order->reconfiguration, request_wake_task(request));
    return request_park(request,
                        (struct parking){resume, release, order, FORWARD_ALTER_TIMEOUT_MS});
}
