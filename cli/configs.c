#include "cli/configs.h"

struct resource resource_of(enum resource_type type, const char *name, struct arena *arena)
{
    if (type == RESOURCE_BROKER && name == NULL) {
        return (struct resource){type, BYTES(""), BYTES("all brokers")};
    }
    const char *kind = type == RESOURCE_TOPIC ? "topic" : "group";
    return (struct resource){
        type, bytes_of(name),
        arena_format(arena, "%s %s", type == RESOURCE_BROKER ? "broker" : kind, name)};
}

bool configs_read_changes(struct config_changes *changes, struct words assignments,
                          struct words deleted, struct arena *arena, struct error *err)
{
    *changes = (struct config_changes){.deleted = deleted};
    EACH (assignment, assignments) {
        struct bytes value = bytes_of(*assignment);
        const struct bytes name = bytes_trim(bytes_split(&value, '='));
        if (bytes_is_null(value)) {
            return error_set(err, "a setting is given as NAME=VALUE, not \"%s\"", *assignment);
        }
        *incremental_alter_configs_request_config_array_push(&changes->all, arena) =
            (struct incremental_alter_configs_request_config){name, OPERATION_SET, value};
    }
    EACH (name, deleted) {
        *incremental_alter_configs_request_config_array_push(&changes->all, arena) =
            (struct incremental_alter_configs_request_config){bytes_of(*name), OPERATION_DELETE,
                                                              BYTES_NULL};
    }
    return true;
}

static enum exit_status refused(struct invocation *invocation, const char *verb,
                                struct resource resource, enum kafka_error code,
                                struct bytes message)
{
    const struct bytes act = arena_format(&invocation->arena, "%s the settings of %.*s", verb,
                                          BYTES_ARG(resource.title));
    return command_refused(invocation, act, code, message);
}

static bool includes(struct describe_configs_response_config_array configs, const char *name)
{
    EACH (config, configs) {
        if (bytes_equal(config->name, bytes_of(name))) {
            return true;
        }
    }
    return false;
}

static enum exit_status fail_to_answer(struct invocation *invocation, const void *response,
                                       struct error *err)
{
    if (response != NULL) {
        error_set(err, "the broker did not answer what it was asked");
    }
    return command_fail(invocation, EXIT_UNANSWERED, err);
}

enum exit_status configs_fetch(struct invocation *invocation, struct client *client,
                               struct resource resource, struct words names,
                               struct describe_configs_response_config_array *configs)
{
    struct arena *arena = &invocation->arena;
    struct describe_configs_request_resource asked = {
        .resource_type = (int8_t)resource.type,
        .resource_name = resource.name,
        .configuration_keys.is_null = true,
    };
    EACH (name, names) {
        *string_array_push(&asked.configuration_keys, arena) = bytes_of(*name);
    }
    const struct describe_configs_request request = {.resources = {.items = &asked, .count = 1}};
    struct error err;
    const struct describe_configs_response *response =
        client_ask_one(client, &describe_configs_api, &request, arena, &err);
    if (response == NULL || response->results.count != 1) {
        return fail_to_answer(invocation, response, &err);
    }
    const struct describe_configs_response_result *result = response->results.items;
    if (result->error_code != KAFKA_NONE) {
        return refused(invocation, "read", resource, result->error_code, result->error_message);
    }
    *configs = result->configs;
    EACH (name, names) {
        if (!includes(*configs, *name)) {
            error_set(&err, "there is no setting \"%s\" for %.*s", *name,
                      BYTES_ARG(resource.title));
            return command_fail(invocation, EXIT_FAILED, &err);
        }
    }
    return EXIT_OK;
}

static void report(struct invocation *invocation, struct resource resource,
                   const struct incremental_alter_configs_request_config *change)
{
    if (change->config_operation == OPERATION_SET) {
        command_say(invocation, "Set %.*s=%.*s for %.*s", BYTES_ARG(change->name),
                    BYTES_ARG(change->value), BYTES_ARG(resource.title));
    } else {
        command_say(invocation, "Deleted %.*s of %.*s", BYTES_ARG(change->name),
                    BYTES_ARG(resource.title));
    }
}

enum exit_status configs_change(struct invocation *invocation, struct client *client,
                                struct resource resource, struct config_changes changes)
{
    /* As in Kafka, the API deletes a misspelt name without complaint. */
    struct describe_configs_response_config_array unused;
    const enum exit_status status =
        changes.deleted.count > 0
            ? configs_fetch(invocation, client, resource, changes.deleted, &unused)
            : EXIT_OK;
    if (status != EXIT_OK) {
        return status;
    }
    struct incremental_alter_configs_request_resource altered = {(int8_t)resource.type,
                                                                 resource.name, changes.all};
    const struct incremental_alter_configs_request request = {
        .resources = {.items = &altered, .count = 1}};
    struct error err;
    const struct incremental_alter_configs_response *response =
        client_ask_one(client, &incremental_alter_configs_api, &request, &invocation->arena, &err);
    if (response == NULL || response->responses.count != 1) {
        return fail_to_answer(invocation, response, &err);
    }
    const struct alteration_result *result = response->responses.items;
    if (result->error_code != KAFKA_NONE) {
        return refused(invocation, "change", resource, result->error_code, result->error_message);
    }
    EACH (change, changes.all) {
        report(invocation, resource, change);
    }
    return EXIT_OK;
}
