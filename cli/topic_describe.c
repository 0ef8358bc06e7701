#include "cli/table.h"
#include "cli/topics.h"
#include "metadata/overrides.h"
#include "metadata/topic.h"
#include "protocol/messages/describe_configs.h"

static void write_settings(struct invocation *invocation,
                           const struct describe_configs_response_result *settings)
{
    EACH (setting, settings->configs) {
        /* These two say what an acknowledgement is worth, so they are shown in any case. */
        if (setting->config_source == CONFIG_FROM_TOPIC ||
            bytes_equal(setting->name, BYTES("durability")) ||
            bytes_equal(setting->name, BYTES("min.insync.replicas"))) {
            command_say(invocation, "%.*s=%.*s", BYTES_ARG(setting->name),
                        BYTES_ARG(setting->value));
        }
    }
}

static const char *state_of(const struct metadata_response_partition *partition)
{
    if (partition->leader_id < 0) {
        return "no leader";
    }
    return partition->isr_nodes.count < partition->replica_nodes.count ? "under-replicated" : "ok";
}

static void write_partitions(struct invocation *invocation,
                             const struct metadata_response_topic *topic)
{
    struct table table = {.columns = 6};
    table_add_words(&table, "PARTITION LEADER EPOCH REPLICAS IN-SYNC STATE");
    EACH (partition, topic->partitions) {
        table_add_number(&table, partition->partition_index);
        if (partition->leader_id >= 0) {
            table_add_number(&table, partition->leader_id);
        } else {
            table_add(&table, BYTES_NULL);
        }
        table_add_number(&table, partition->leader_epoch);
        table_add(&table, brokers_format(partition->replica_nodes, &invocation->arena));
        table_add(&table, brokers_format(partition->isr_nodes, &invocation->arena));
        table_add(&table, bytes_of(state_of(partition)));
    }
    table_finish(&table, &invocation->output);
}

static enum exit_status report(struct invocation *invocation,
                               const struct metadata_response_topic *topic,
                               const struct describe_configs_response_result *settings)
{
    if (topic->error_code != KAFKA_NONE) {
        return topics_refused(invocation, "describe", topic->name, topic->error_code, BYTES_NULL);
    }
    if (settings->error_code != KAFKA_NONE) {
        return topics_refused(invocation, "describe", topic->name, settings->error_code,
                              settings->error_message);
    }
    buffer_put(&invocation->output, invocation->output.size > 0 ? BYTES("\n") : BYTES(""));
    command_say(invocation, "Topic %.*s, id %s%s", BYTES_ARG(topic->name),
                uuid_format(topic->topic_id).text, topic->is_internal ? ", internal" : "");
    write_settings(invocation, settings);
    write_partitions(invocation, topic);
    return EXIT_OK;
}

/* The results are in the order of `topics`. */
static const struct describe_configs_response *
fetch_settings(struct client *client, struct metadata_response_topic_array topics,
               struct arena *arena, struct error *err)
{
    struct describe_configs_request request = {0};
    EACH (topic, topics) {
        struct describe_configs_request_resource *resource =
            describe_configs_request_resource_array_push(&request.resources, arena);
        resource->resource_type = RESOURCE_TOPIC;
        resource->resource_name = topic->name;
    }
    const struct describe_configs_response *response =
        client_ask_one(client, &describe_configs_api, &request, arena, err);
    if (response != NULL && response->results.count != topics.count) {
        error_set(err, "the broker did not describe the topics that it was asked about");
        return NULL;
    }
    return response;
}

static enum exit_status describe(struct invocation *invocation, struct client *client)
{
    struct metadata_response_topic_array topics = {0};
    struct error err;
    const struct describe_configs_response *settings =
        topics_fetch(invocation, client, &topics, &err)
            ? fetch_settings(client, topics, &invocation->arena, &err)
            : NULL;
    if (settings == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    enum exit_status worst = EXIT_OK;
    for (size_t i = 0; i < topics.count; i++) {
        worst = exit_status_worse(
            worst, report(invocation, &topics.items[i], &settings->results.items[i]));
    }
    return worst;
}

static enum exit_status run(struct invocation *invocation)
{
    return topics_run(invocation, describe);
}

const struct command topic_describe_command = {
    .group = "topic",
    .name = "describe",
    .synopsis = " [NAME]... [OPTION]...",
    .summary = "show topics' settings, leaders and replicas",
    .help = "Shows the topics that are named, or else all: their durability, min.insync.replicas\n"
            "and own settings, and each partition's leader, leader epoch and replicas.\n\n"
            "Example:\n"
            "  ballast topic describe orders\n",
    .options = OPTION_BIT(ALL) | BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};
