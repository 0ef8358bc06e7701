#include "cli/topics.h"

static enum exit_status list(struct invocation *invocation, struct client *client)
{
    struct metadata_response_topic_array topics = {0};
    struct error err;
    if (!topics_fetch(invocation, client, &topics, &err)) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    EACH (topic, topics) {
        command_say(invocation, "%.*s", BYTES_ARG(topic->name));
    }
    return EXIT_OK;
}

static enum exit_status run(struct invocation *invocation)
{
    return topics_run(invocation, list);
}

const struct command topic_list_command = {
    .group = "topic",
    .name = "list",
    .synopsis = " [OPTION]...",
    .summary = "print the topics' names",
    .help = "Prints the topics' names in order, one to a line, and nothing else.\n\n"
            "Example:\n"
            "  ballast topic list --bootstrap-server 127.0.0.1:9092\n",
    .options = OPTION_BIT(ALL) | BROKER_OPTIONS,
    .run = run,
};
