/* `ballast quota set`, `list` and `delete`. */
#include <stdlib.h>

#include "cli/client.h"
#include "cli/report.h"
#include "metadata/quotas.h"
#include "protocol/messages/client_quotas.h"

#define DEFAULT_NAME "*"

static const enum option part_options[QUOTA_PART_COUNT] = {
    [QUOTA_USER] = OPTION_USER, [QUOTA_CLIENT_ID] = OPTION_CLIENT_ID, [QUOTA_IP] = OPTION_IP};

/* `parts` is the same entity, as Kafka's messages have it. With no option, there are none. */
static bool read_entity(struct invocation *invocation, struct quota_record *entity,
                        struct quota_entity_part_array *parts, struct error *err)
{
    for (enum quota_part part = 0; part < QUOTA_PART_COUNT; part++) {
        const struct words *given = &invocation->arguments.values[part_options[part]];
        if (given->count == 0) {
            continue;
        }
        if (given->count > 1 || given->items[0][0] == '\0') {
            return error_set(err, "--%.*s takes one name", BYTES_ARG(quota_part_name(part)));
        }
        const bool is_default = strcmp(given->items[0], DEFAULT_NAME) == 0;
        const struct bytes name = is_default ? BYTES_NULL : bytes_of(given->items[0]);
        quota_set_part(entity, part, is_default ? BYTES("") : name);
        *quota_entity_part_array_push(parts, &invocation->arena) =
            (struct quota_entity_part){quota_part_name(part), name};
    }
    return parts->count == 0 || quota_check(entity, err);
}

/* NAME=VALUE to set, or NAME to delete. */
static bool read_limit(const char *word, bool sets, struct quota_record *change,
                       struct arena *arena, struct error *err)
{
    struct bytes value = bytes_of(word);
    const struct bytes name = sets ? bytes_split(&value, '=') : value;
    enum quota_key key;
    if (!quota_key_parse(name, &key)) {
        return error_set(err, "there is no quota \"%.*s\"", BYTES_ARG(name));
    }
    struct quota_limit *limit = quota_limit_array_push(&change->limits, arena);
    limit->key = (int8_t)key;
    if (!sets) {
        return true;
    }
    char *end = NULL;
    limit->value = value.size > 0 ? strtod((const char *)value.data, &end) : 0;
    if (end == NULL || *end != '\0') {
        return error_set(err, "\"%s\" is not of the form NAME=NUMBER", word);
    }
    return quota_check_limit(change, *limit, err);
}

static bool read_change(struct invocation *invocation, struct quota_record *change,
                        struct alter_client_quotas_request_entry *entry, struct error *err)
{
    struct arena *arena = &invocation->arena;
    const bool sets = invocation->command == &quota_set_command;
    if (!read_entity(invocation, change, &entry->entity, err)) {
        return false;
    }
    if (entry->entity.count == 0) {
        return error_set(err, "give --user, --client-id, both of them, or --ip");
    }
    const struct words words = invocation->arguments.operands;
    EACH (word, words) {
        if (!read_limit(*word, sets, change, arena, err)) {
            return false;
        }
    }
    for (int8_t key = 0; key < QUOTA_KEY_COUNT && words.count == 0; key++) {
        quota_limit_array_push(&change->limits, arena)->key = key;
    }
    EACH (limit, change->limits) {
        *alter_client_quotas_request_op_array_push(&entry->ops, arena) =
            (struct alter_client_quotas_request_op){quota_key_name((enum quota_key)limit->key),
                                                    limit->value, !sets};
    }
    return true;
}

static enum exit_status alter(struct invocation *invocation, struct client *client)
{
    struct arena *arena = &invocation->arena;
    struct quota_record change = {0};
    struct alter_client_quotas_request_entry entry = {0};
    struct error err;
    if (!read_change(invocation, &change, &entry, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    const struct alter_client_quotas_request request = {.entries = {.items = &entry, .count = 1}};
    const struct alter_client_quotas_response *response =
        client_ask_one(client, &alter_client_quotas_api, &request, arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    const struct bytes entity = quota_describe_entity(&change, arena);
    EACH (result, response->entries) {
        if (result->error_code != KAFKA_NONE) {
            return command_refused(
                invocation, arena_format(arena, "change the quotas of %.*s", BYTES_ARG(entity)),
                result->error_code, result->error_message);
        }
    }
    const struct bytes limits = invocation->arguments.operands.count > 0
                                    ? quota_describe_limits(change.limits, arena)
                                    : BYTES("none");
    command_say(invocation, "Set the quotas of %.*s: %.*s", BYTES_ARG(entity), BYTES_ARG(limits));
    return EXIT_OK;
}

static void add_rows(struct table *table, const struct describe_client_quotas_response_entry *entry)
{
    struct bytes names[QUOTA_PART_COUNT] = {0};
    EACH (given, entry->entity) {
        enum quota_part part;
        if (quota_part_parse(given->entity_type, &part)) {
            names[part] =
                bytes_is_null(given->entity_name) ? BYTES(DEFAULT_NAME) : given->entity_name;
        }
    }
    EACH (value, entry->values) {
        for (size_t part = 0; part < COUNT_OF(names); part++) {
            table_add(table, names[part]);
        }
        table_add(table, value->key);
        table_add_real(table, value->value);
    }
}

static enum exit_status list(struct invocation *invocation, struct client *client)
{
    struct arena *arena = &invocation->arena;
    struct quota_entity_part_array parts = {0};
    struct error err;
    if (!read_entity(invocation, &(struct quota_record){0}, &parts, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    struct describe_client_quotas_request request = {0};
    EACH (part, parts) {
        const bool is_default = bytes_is_null(part->entity_name);
        *describe_client_quotas_request_component_array_push(&request.components, arena) =
            (struct describe_client_quotas_request_component){
                part->entity_type, is_default ? QUOTA_MATCH_DEFAULT : QUOTA_MATCH_EXACT,
                part->entity_name};
    }
    const struct describe_client_quotas_response *response =
        client_ask_one(client, &describe_client_quotas_api, &request, arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    if (response->error_code != KAFKA_NONE) {
        return command_refused(invocation, BYTES("list quotas"), response->error_code,
                               response->error_message);
    }
    struct section section = {"quotas", {.columns = QUOTA_PART_COUNT + 2}};
    table_add_words(&section.table, "USER CLIENT-ID IP QUOTA VALUE");
    EACH (entry, response->entries) {
        add_rows(&section.table, entry);
    }
    report_finish(invocation, &section, 1);
    return EXIT_OK;
}

static enum exit_status run(struct invocation *invocation)
{
    return client_run(invocation, invocation->command == &quota_list_command ? list : alter);
}

#define ENTITY_OPTIONS (OPTION_BIT(USER) | OPTION_BIT(CLIENT_ID) | OPTION_BIT(IP) | BROKER_OPTIONS)

const struct command quota_set_command = {
    .group = "quota",
    .name = "set",
    .synopsis = " NAME=VALUE... [OPTION]...",
    .summary = "limit a user, a client id or an address",
    .help =
        "Sets quotas, each of which holds for every broker by itself. Give --user, --client-id\n"
        "or both for the first four, and --ip for the last.\n\n"
        "  producer_byte_rate        bytes a second\n"
        "  consumer_byte_rate        bytes a second\n"
        "  request_percentage        of one thread's time\n"
        "  controller_mutation_rate  partitions created or deleted a second\n"
        "  connection_creation_rate  connections a second\n\n"
        "Examples:\n"
        "  ballast quota set --user ann producer_byte_rate=10e6\n"
        "  ballast quota set --user '*' consumer_byte_rate=50e6 request_percentage=200\n",
    .options = ENTITY_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};

const struct command quota_list_command = {
    .group = "quota",
    .name = "list",
    .synopsis = " [OPTION]...",
    .summary = "show the quotas",
    .help = "Shows all quotas, or those that were set with these options.\n\n"
            "Example:\n"
            "  ballast quota list --user ann\n",
    .options = ENTITY_OPTIONS | OPTION_BIT(JSON),
    .run = run,
};

const struct command quota_delete_command = {
    .group = "quota",
    .name = "delete",
    .synopsis = " [NAME]... [OPTION]...",
    .summary = "lift quotas",
    .help = "Deletes the quotas that are named, or else all, that were set with just these\n"
            "options. A default then applies, if there is one.\n\n"
            "Example:\n"
            "  ballast quota delete --user ann producer_byte_rate\n",
    .options = ENTITY_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};
