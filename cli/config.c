/* `ballast config get`, `set` and `delete`. */
#include <stdlib.h>

#include "cli/configs.h"
#include "cli/table.h"
#include "protocol/messages/describe_cluster.h"

#define SUBJECTS                                                                                   \
    "The subject is `topic NAME`, `broker ID`, `brokers` for the default of all, or `group ID`.\n"

struct visit {
    struct invocation *invocation;
    struct client client;
    struct resource resource;
    struct words rest; /* The operands after the subject. */
    struct config_changes changes;
};

static bool read_subject(struct visit *visit, struct error *err)
{
    static const struct {
        const char *word;
        enum resource_type type;
        size_t word_count;
    } kinds[] = {
        {"topic", RESOURCE_TOPIC, 2},
        {"broker", RESOURCE_BROKER, 2},
        {"brokers", RESOURCE_BROKER, 1},
        {"group", RESOURCE_GROUP, 2},
    };
    const struct words words = visit->invocation->arguments.operands;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const size_t taken = kinds[i].word_count;
        if (strcmp(words.items[0], kinds[i].word) == 0 && words.count >= taken &&
            words.items[taken - 1][0] != '\0') {
            visit->resource = resource_of(kinds[i].type, taken == 2 ? words.items[1] : NULL,
                                          &visit->invocation->arena);
            visit->rest =
                (struct words){.items = words.items + taken, .count = words.count - taken};
            return true;
        }
    }
    return error_set(err, "the subject must be topic NAME, broker ID, brokers or group ID");
}

/* Only a broker itself answers for its own settings. */
static enum exit_status choose_broker(struct visit *visit)
{
    struct invocation *invocation = visit->invocation;
    struct client *client = &visit->client;
    const struct describe_cluster_request request = {.endpoint_type = 1,
                                                     .include_fenced_brokers = true};
    struct error err;
    const struct describe_cluster_response *cluster =
        client_ask_one(client, &describe_cluster_api, &request, &invocation->arena, &err);
    if (cluster == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    error_set(&err, "the cluster has no %.*s", BYTES_ARG(visit->resource.title));
    EACH (broker, cluster->brokers) {
        const struct bytes id = arena_format(&invocation->arena, "%d", broker->broker_id);
        struct address address;
        if (bytes_equal(id, visit->resource.name) &&
            address_make(&address, broker->host, broker->port, &err)) {
            client_add_peer(client, &address);
            client->chosen = &ARRAY_LAST(*client);
            return EXIT_OK;
        }
    }
    return command_fail(invocation, EXIT_FAILED, &err);
}

static const char *source_name(int8_t source)
{
    static const char *const names[] = {
        [CONFIG_FROM_TOPIC] = "topic",         [CONFIG_FROM_BROKER] = "broker",
        [CONFIG_FROM_ALL_BROKERS] = "brokers", [CONFIG_FROM_FILE] = "file",
        [CONFIG_FROM_DEFAULT] = "default",     [CONFIG_FROM_GROUP] = "group",
    };
    return source > 0 && (size_t)source < COUNT_OF(names) ? names[source] : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(((const struct describe_configs_response_config *)a)->name,
                         ((const struct describe_configs_response_config *)b)->name);
}

static enum exit_status show(struct visit *visit)
{
    struct describe_configs_response_config_array configs = {0};
    const enum exit_status status =
        configs_fetch(visit->invocation, &visit->client, visit->resource, visit->rest, &configs);
    if (status != EXIT_OK || configs.count == 0) {
        return status;
    }
    qsort(configs.items, configs.count, sizeof *configs.items, compare_names);
    struct table table = {.columns = 3};
    table_add_words(&table, "NAME SOURCE VALUE");
    EACH (config, configs) {
        table_add(&table, config->name);
        table_add(&table, bytes_of(source_name(config->config_source)));
        table_add(&table, config->value);
    }
    table_finish(&table, &visit->invocation->output);
    return EXIT_OK;
}

static bool read_changes(struct visit *visit, struct error *err)
{
    const struct command *command = visit->invocation->command;
    if (command == &config_get_command) {
        return true;
    }
    if (visit->rest.count == 0) {
        return error_set(err, "no setting is named");
    }
    const struct words none = {0};
    const bool sets = command == &config_set_command;
    return configs_read_changes(&visit->changes, sets ? visit->rest : none,
                                sets ? none : visit->rest, &visit->invocation->arena, err);
}

static enum exit_status run(struct invocation *invocation)
{
    struct visit visit = {.invocation = invocation};
    struct error err;
    enum exit_status status = EXIT_OK;
    if (!client_init(&visit.client, invocation, &err) || !read_subject(&visit, &err) ||
        !read_changes(&visit, &err)) {
        status = command_fail(invocation, EXIT_MISUSED, &err);
    } else if (visit.resource.type == RESOURCE_BROKER && visit.resource.name.size > 0) {
        status = choose_broker(&visit);
    }
    if (status == EXIT_OK) {
        status = visit.changes.all.count > 0
                     ? configs_change(invocation, &visit.client, visit.resource, visit.changes)
                     : show(&visit);
    }
    client_deinit(&visit.client);
    return status;
}

const struct command config_get_command = {
    .group = "config",
    .name = "get",
    .synopsis = " SUBJECT [NAME]... [OPTION]...",
    .summary = "show the settings of a topic, a broker or a group",
    .help = "Shows the settings that are named, or else all, and where each value comes "
            "from.\n" SUBJECTS "\n"
            "Examples:\n"
            "  ballast config get topic orders retention.ms\n"
            "  ballast config get broker 2\n",
    .options = BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};

const struct command config_set_command = {
    .group = "config",
    .name = "set",
    .synopsis = " SUBJECT NAME=VALUE... [OPTION]...",
    .summary = "change settings in the running cluster",
    .help =
        "Sets all of these values, or none. `ballast settings` says which can change.\n" SUBJECTS
        "\n"
        "Examples:\n"
        "  ballast config set topic orders retention.ms=86400000\n"
        "  ballast config set brokers min.insync.replicas=2\n",
    .options = BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};

const struct command config_delete_command = {
    .group = "config",
    .name = "delete",
    .synopsis = " SUBJECT NAME... [OPTION]...",
    .summary = "return settings to their defaults",
    .help = "Deletes the values that the subject has of its own for these settings.\n" SUBJECTS "\n"
            "Example:\n"
            "  ballast config delete group billing consumer.session.timeout.ms\n",
    .options = BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
