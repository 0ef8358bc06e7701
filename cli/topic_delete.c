#include "cli/topics.h"
#include "protocol/messages/delete_topics.h"

static enum exit_status report(struct invocation *invocation,
                               const struct delete_topics_response_topic *topic)
{
    if (topic->error_code == KAFKA_NONE) {
        command_say(invocation, "Deleted topic %.*s", BYTES_ARG(topic->name));
    } else if (topic->error_code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION &&
               arguments_have(&invocation->arguments, OPTION_IF_EXISTS)) {
        command_say(invocation, "Topic %.*s does not exist", BYTES_ARG(topic->name));
    } else {
        return topics_refused(invocation, "delete", topic->name, topic->error_code,
                              topic->error_message);
    }
    return EXIT_OK;
}

static enum exit_status delete_topics(struct invocation *invocation, struct client *client)
{
    struct arena *arena = &invocation->arena;
    struct delete_topics_request request = {.timeout_ms = topics_broker_timeout_ms(client)};
    EACH (name, invocation->arguments.operands) {
        delete_topics_request_topic_array_push(&request.topics, arena)->name = bytes_of(*name);
    }
    struct error err;
    const struct delete_topics_response *response =
        client_ask_one(client, &delete_topics_api, &request, arena, &err);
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
    return topics_run(invocation, delete_topics);
}

const struct command topic_delete_command = {
    .group = "topic",
    .name = "delete",
    .synopsis = " NAME... [OPTION]...",
    .summary = "delete topics and their records",
    .help = "Deletes topics and all their records, for good. A name is never a pattern.\n\n"
            "Example:\n"
            "  ballast topic delete orders metrics --if-exists\n",
    .options = OPTION_BIT(IF_EXISTS) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
