#include "cli/topics.h"

#include <stdlib.h>

#include "common/map.h"
#include "metadata/topic.h"

static bool check_names(const struct words *names, struct error *err)
{
    struct map seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        const char *name = names->items[i];
        if (!topic_name_check(bytes_of(name), err)) {
            ok = error_wrap(err, "\"%.*s\"", TOPIC_NAME_MAX, name);
        } else if (map_put(&seen, bytes_of(name), &seen) != NULL) {
            ok = error_set(err, "topic %s is named twice", name);
        }
    }
    map_deinit(&seen);
    return ok;
}

enum exit_status topics_run(struct invocation *invocation, client_action *action)
{
    struct error err;
    return check_names(&invocation->arguments.operands, &err)
               ? client_run(invocation, action)
               : command_fail(invocation, EXIT_MISUSED, &err);
}

int32_t topics_broker_timeout_ms(const struct client *client)
{
    return (int32_t)(client->timeout_ms - client->timeout_ms / 10);
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(((const struct metadata_response_topic *)a)->name,
                         ((const struct metadata_response_topic *)b)->name);
}

bool topics_check_joined(const struct client *client, const struct metadata_response *response,
                         struct error *err)
{
    return response->brokers.count > 0 ||
           error_set(err, "the broker at %s has not joined its cluster; try `ballast status`",
                     address_format(&client->chosen->address).text);
}

bool topics_fetch(struct invocation *invocation, struct client *client,
                  struct metadata_response_topic_array *topics, struct error *err)
{
    const struct arguments *arguments = &invocation->arguments;
    struct arena *arena = &invocation->arena;
    struct metadata_request request = {.topics.is_null = true, .allow_auto_topic_creation = false};
    EACH (name, arguments->operands) {
        metadata_request_topic_array_push(&request.topics, arena)->name = bytes_of(*name);
    }
    const struct metadata_response *response =
        client_ask_one(client, &metadata_api, &request, arena, err);
    if (response == NULL || !topics_check_joined(client, response, err)) {
        return false;
    }

    const bool wants_internal = request.topics.count > 0 || arguments_have(arguments, OPTION_ALL);
    *topics = (struct metadata_response_topic_array){0};
    EACH (topic, response->topics) {
        if (wants_internal || !topic->is_internal) {
            *metadata_response_topic_array_push(topics, arena) = *topic;
        }
    }
    if (topics->count > 0) {
        qsort(topics->items, topics->count, sizeof *topics->items, compare_names);
    }
    return true;
}

enum exit_status topics_refused(struct invocation *invocation, const char *verb, struct bytes name,
                                enum kafka_error code, struct bytes message)
{
    const struct bytes act =
        arena_format(&invocation->arena, "%s topic %.*s", verb, BYTES_ARG(name));
    return command_refused(invocation, act, code, message);
}
