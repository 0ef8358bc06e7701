#include "cli/configs.h"
#include "cli/topics.h"
#include "metadata/topic.h"
#include "protocol/messages/create_partitions.h"

struct alteration {
    struct invocation *invocation;
    struct client *client;
    int64_t partition_count; /* 0 leaves it. */
    struct config_changes changes;
};

static enum exit_status add_partitions(const struct alteration *alteration, const char *name,
                                       bool validate_only)
{
    struct invocation *invocation = alteration->invocation;
    struct create_partitions_request_topic topic = {.name = bytes_of(name),
                                                    .count = (int32_t)alteration->partition_count,
                                                    .assignments.is_null = true};
    const struct create_partitions_request request = {
        .topics = {.items = &topic, .count = 1},
        .timeout_ms = topics_broker_timeout_ms(alteration->client),
        .validate_only = validate_only,
    };
    struct error err;
    const struct create_partitions_response *response = client_ask_one(
        alteration->client, &create_partitions_api, &request, &invocation->arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    EACH (result, response->results) {
        if (result->error_code != KAFKA_NONE) {
            return topics_refused(invocation, "add partitions to", topic.name, result->error_code,
                                  result->error_message);
        }
    }
    if (!validate_only) {
        command_say(invocation, "Topic %s now has %d partitions", name, topic.count);
    }
    return EXIT_OK;
}

/* The partitions are checked first and added last, so a refusal of either leaves all as it was. */
static enum exit_status alter_topic(const struct alteration *alteration, const char *name)
{
    struct invocation *invocation = alteration->invocation;
    const bool grows = alteration->partition_count > 0;
    enum exit_status status = grows ? add_partitions(alteration, name, true) : EXIT_OK;
    if (status == EXIT_OK && alteration->changes.all.count > 0) {
        status = configs_change(invocation, alteration->client,
                                resource_of(RESOURCE_TOPIC, name, &invocation->arena),
                                alteration->changes);
    }
    return status == EXIT_OK && grows ? add_partitions(alteration, name, false) : status;
}

static enum exit_status alter(struct invocation *invocation, struct client *client)
{
    const struct arguments *arguments = &invocation->arguments;
    struct alteration alteration = {.invocation = invocation, .client = client};
    struct error err;
    if (!arguments_count(arguments, OPTION_PARTITIONS, TOPIC_MAX_PARTITIONS,
                         &alteration.partition_count, &err) ||
        !configs_read_changes(&alteration.changes, arguments->values[OPTION_SET],
                              arguments->values[OPTION_UNSET], &invocation->arena, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    if (alteration.partition_count == 0 && alteration.changes.all.count == 0) {
        error_set(&err, "give --partitions, --set or --unset");
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    enum exit_status worst = EXIT_OK;
    for (size_t i = 0; i < arguments->operands.count && worst != EXIT_UNANSWERED; i++) {
        worst = exit_status_worse(worst, alter_topic(&alteration, arguments->operands.items[i]));
    }
    return worst;
}

static enum exit_status run(struct invocation *invocation)
{
    return topics_run(invocation, alter);
}

const struct command topic_alter_command = {
    .group = "topic",
    .name = "alter",
    .synopsis = " NAME... [OPTION]...",
    .summary = "add partitions to topics, or change their settings",
    .help = "Raises the number of partitions, which can never fall, and changes settings.\n"
            "With more partitions, producers send most keys to other ones than before.\n\n"
            "Examples:\n"
            "  ballast topic alter orders --partitions 12\n"
            "  ballast topic alter orders --set retention.bytes=1000000000 --unset retention.ms\n",
    .options = OPTION_BIT(PARTITIONS) | OPTION_BIT(SET) | OPTION_BIT(UNSET) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
