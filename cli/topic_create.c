#include <inttypes.h>

#include "cli/configs.h"
#include "cli/topics.h"
#include "metadata/topic.h"
#include "protocol/messages/create_topics.h"

/* All but the name. */
static bool read_options(struct invocation *invocation, struct create_topics_request_topic *topic,
                         struct error *err)
{
    const struct arguments *arguments = &invocation->arguments;
    int64_t partitions = -1;
    int64_t replicas = -1;
    struct config_changes changes;
    if (!arguments_count(arguments, OPTION_PARTITIONS, TOPIC_MAX_PARTITIONS, &partitions, err) ||
        !arguments_count(arguments, OPTION_REPLICATION_FACTOR, INT16_MAX, &replicas, err) ||
        !configs_read_changes(&changes, arguments->values[OPTION_SET], (struct words){0},
                              &invocation->arena, err)) {
        return false;
    }
    *topic = (struct create_topics_request_topic){.num_partitions = (int32_t)partitions,
                                                  .replication_factor = (int16_t)replicas};
    EACH (change, changes.all) {
        *create_topics_request_config_array_push(&topic->configs, &invocation->arena) =
            (struct create_topics_request_config){.name = change->name, .value = change->value};
    }
    return true;
}

static enum exit_status report(struct invocation *invocation,
                               const struct create_topics_response_topic *topic)
{
    if (topic->error_code == KAFKA_NONE) {
        command_say(invocation,
                    "Created topic %.*s: %" PRId32 " partition%s, replication factor %d",
                    BYTES_ARG(topic->name), topic->num_partitions,
                    topic->num_partitions == 1 ? "" : "s", topic->replication_factor);
    } else if (topic->error_code == KAFKA_TOPIC_ALREADY_EXISTS &&
               arguments_have(&invocation->arguments, OPTION_IF_NOT_EXISTS)) {
        command_say(invocation, "Topic %.*s exists already", BYTES_ARG(topic->name));
    } else {
        return topics_refused(invocation, "create", topic->name, topic->error_code,
                              topic->error_message);
    }
    return EXIT_OK;
}

static enum exit_status create(struct invocation *invocation, struct client *client)
{
    struct create_topics_request request = {.timeout_ms = topics_broker_timeout_ms(client)};
    struct create_topics_request_topic wanted;
    struct error err;
    if (!read_options(invocation, &wanted, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    EACH (name, invocation->arguments.operands) {
        wanted.name = bytes_of(*name);
        *create_topics_request_topic_array_push(&request.topics, &invocation->arena) = wanted;
    }
    const struct create_topics_response *response =
        client_ask_one(client, &create_topics_api, &request, &invocation->arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    enum exit_status worst = EXIT_OK;
    EACH (topic, response->topics) {
        worst = exit_status_worse(worst, report(invocation, topic));
    }
    return worst;
}

static enum exit_status run(struct invocation *invocation)
{
    return topics_run(invocation, create);
}

const struct command topic_create_command = {
    .group = "topic",
    .name = "create",
    .synopsis = " NAME... [OPTION]...",
    .summary = "create topics",
    .help = "Creates topics, and spreads their replicas over the brokers and racks.\n"
            "`ballast settings` lists what --set takes.\n\n"
            "Examples:\n"
            "  ballast topic create orders --partitions 6\n"
            "  ballast topic create metrics --set durability=relaxed --set retention.ms=86400000\n",
    .options = OPTION_BIT(PARTITIONS) | OPTION_BIT(REPLICATION_FACTOR) | OPTION_BIT(SET) |
               OPTION_BIT(IF_NOT_EXISTS) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
