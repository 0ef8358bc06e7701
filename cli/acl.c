/* `ballast acl allow`, `deny`, `list` and `remove`. */
#include "cli/acl_words.h"
#include "cli/client.h"
#include "cli/report.h"
#include "common/address.h"
#include "metadata/acl_fields.h"
#include "protocol/messages/acls.h"

static enum exit_status report(struct invocation *invocation, const struct acl_binding *acl,
                               bool is_added, enum kafka_error code, struct bytes message)
{
    const struct bytes text = acl_describe(acl, &invocation->arena);
    if (code == KAFKA_NONE) {
        command_say(invocation, "%s: %.*s", is_added ? "Added" : "Removed", BYTES_ARG(text));
        return EXIT_OK;
    }
    const struct bytes act = arena_format(&invocation->arena, "%s the ACL %.*s",
                                          is_added ? "add" : "remove", BYTES_ARG(text));
    return command_refused(invocation, act, code, message);
}

static bool complete(struct invocation *invocation, struct acl_binding *acl, struct error *err)
{
    if (acl->operation == ACL_ANY) {
        return error_set(err, "no right is named, such as produce or consume");
    }
    if (acl->resource_type == ACL_ANY) {
        return error_set(err, "give --topic, --group, --transactional-id or --cluster");
    }
    acl->permission_type = invocation->command == &acl_allow_command ? ACL_ALLOW : ACL_DENY;
    if (bytes_is_null(acl->host)) {
        acl->host = ACL_WILDCARD;
    }
    /* A broker would keep a name or a range, as Kafka does, and it would never match. */
    char room[ADDRESS_NUMERIC_SIZE];
    if (!bytes_equal(acl->host, ACL_WILDCARD) &&
        bytes_is_null(address_spell_numeric(acl->host, room))) {
        return error_set(err, "--host must be one numeric address, or *");
    }
    return acl_check(acl, err);
}

static void hint_at_group(struct invocation *invocation, struct acl_binding_array acls)
{
    EACH (acl, acls) {
        if (acl->permission_type == ACL_ALLOW && acl->operation == ACL_READ &&
            !arguments_have(&invocation->arguments, OPTION_GROUP)) {
            command_say(invocation, "A consumer in a group needs the same right on its --group");
            return;
        }
    }
}

static enum exit_status add(struct invocation *invocation, struct client *client)
{
    struct arena *arena = &invocation->arena;
    struct acl_binding_array acls = {0};
    struct create_acls_request request = {0};
    struct error err;
    bool ok = acl_words_read(invocation, &acls, &err);
    EACH (acl, acls) {
        ok = ok && complete(invocation, acl, &err);
        *create_acls_request_creation_array_push(&request.creations, arena) =
            ACL_FIELDS(create_acls_request_creation, acl);
    }
    if (!ok) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    const struct create_acls_response *response =
        client_ask_one(client, &create_acls_api, &request, arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    enum exit_status worst = EXIT_OK;
    for (size_t i = 0; i < MIN(acls.count, response->results.count); i++) {
        const struct create_acls_response_result *result = &response->results.items[i];
        worst = exit_status_worse(worst, report(invocation, &acls.items[i], true,
                                                result->error_code, result->error_message));
    }
    if (worst == EXIT_OK) {
        hint_at_group(invocation, acls);
    }
    return worst;
}

static bool matches_any(struct acl_binding_array filters, const struct acl_binding *acl)
{
    EACH (filter, filters) {
        if (acl_filter_matches(filter, acl)) {
            return true;
        }
    }
    return false;
}

/* The filters are all of one principal and host. */
static enum exit_status find(struct invocation *invocation, struct client *client,
                             struct acl_binding_array filters, struct acl_binding_array *found)
{
    const struct describe_acls_request request =
        filters.count == 1 ? ACL_FIELDS(describe_acls_request, filters.items)
                           : (struct describe_acls_request){.resource_type = ACL_ANY,
                                                            .pattern_type = ACL_ANY,
                                                            .principal = filters.items->principal,
                                                            .operation = ACL_ANY,
                                                            .permission_type = ACL_ANY};
    struct error err;
    const struct describe_acls_response *response =
        client_ask_one(client, &describe_acls_api, &request, &invocation->arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    if (response->error_code != KAFKA_NONE) {
        return command_refused(invocation, BYTES("list ACLs"), response->error_code,
                               response->error_message);
    }
    EACH (resource, response->resources) {
        EACH (entry, resource->acls) {
            const struct acl_binding acl = {resource->resource_type,
                                            resource->resource_name,
                                            resource->pattern_type,
                                            entry->principal,
                                            entry->host,
                                            entry->operation,
                                            entry->permission_type};
            if (matches_any(filters, &acl)) {
                *acl_binding_array_push(found, &invocation->arena) = acl;
            }
        }
    }
    return EXIT_OK;
}

static void show(struct invocation *invocation, struct acl_binding_array acls)
{
    struct section section = {"acls", {.columns = 7}};
    struct table *table = &section.table;
    table_add_words(table, "PRINCIPAL PERMISSION OPERATION RESOURCE NAME PATTERN HOST");
    EACH (acl, acls) {
        table_add(table, acl->principal);
        table_add(table, bytes_of(acl_permission_name(acl->permission_type)));
        table_add(table, bytes_of(acl_operation_name(acl->operation)));
        table_add(table, bytes_of(acl_resource_type_name(acl->resource_type)));
        table_add(table, acl->resource_name);
        table_add(table, bytes_of(acl_pattern_type_name(acl->pattern_type)));
        table_add(table, acl->host);
    }
    report_finish(invocation, &section, 1);
}

static enum exit_status list(struct invocation *invocation, struct client *client)
{
    struct acl_binding_array filters = {0};
    struct error err;
    if (!acl_words_read(invocation, &filters, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    EACH (filter, filters) {
        if (filter->pattern_type == ACL_LITERAL) {
            filter->pattern_type = ACL_MATCH;
        }
    }
    struct acl_binding_array found = {0};
    const enum exit_status status = find(invocation, client, filters, &found);
    if (status == EXIT_OK) {
        show(invocation, found);
    }
    return status;
}

/* Few enough for one request, however long their names. */
#define REMOVED_AT_ONCE ((size_t)200)

static enum exit_status remove_some(struct invocation *invocation, struct client *client,
                                    const struct acl_binding *acls, size_t count)
{
    struct delete_acls_request request = {0};
    for (size_t i = 0; i < count; i++) {
        *acl_filter_array_push(&request.filters, &invocation->arena) =
            ACL_FIELDS(acl_filter, &acls[i]);
    }
    struct error err;
    const struct delete_acls_response *response =
        client_ask_one(client, &delete_acls_api, &request, &invocation->arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    enum exit_status worst = EXIT_OK;
    for (size_t i = 0; i < MIN(count, response->filter_results.count); i++) {
        const struct delete_acls_response_result *result = &response->filter_results.items[i];
        worst = exit_status_worse(
            worst, report(invocation, &acls[i], false, result->error_code, result->error_message));
    }
    return worst;
}

static enum exit_status remove_found(struct invocation *invocation, struct client *client,
                                     struct acl_binding_array found, bool is_broad)
{
    struct error err;
    if (is_broad && !arguments_have(&invocation->arguments, OPTION_YES)) {
        show(invocation, found);
        if (!command_confirm(invocation, &err)) {
            return command_fail(invocation, EXIT_FAILED, &err);
        }
    }
    /* Denials go last, so that nothing is allowed for a moment that was not before or after. */
    struct acl_binding_array ordered = {0};
    for (int8_t permission = ACL_ALLOW; permission >= ACL_DENY; permission--) {
        EACH (acl, found) {
            if (acl->permission_type == permission) {
                *acl_binding_array_push(&ordered, &invocation->arena) = *acl;
            }
        }
    }
    enum exit_status status = EXIT_OK;
    for (size_t done = 0; done < ordered.count && status == EXIT_OK; done += REMOVED_AT_ONCE) {
        status = remove_some(invocation, client, &ordered.items[done],
                             MIN(ordered.count - done, REMOVED_AT_ONCE));
    }
    return status;
}

static enum exit_status remove_acls(struct invocation *invocation, struct client *client)
{
    struct acl_binding_array filters = {0};
    struct error err;
    if (!acl_words_read(invocation, &filters, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    struct acl_binding_array found = {0};
    const enum exit_status status = find(invocation, client, filters, &found);
    if (status != EXIT_OK) {
        return status;
    }
    if (found.count > 0) {
        const struct acl_binding *filter = filters.items;
        return remove_found(invocation, client, found,
                            filter->operation == ACL_ANY || filter->resource_type == ACL_ANY);
    }
    if (arguments_have(&invocation->arguments, OPTION_IF_EXISTS)) {
        command_say(invocation, "No ACL matches");
        return EXIT_OK;
    }
    error_set(&err, "no ACL matches; `ballast acl list` shows those that there are");
    return command_fail(invocation, EXIT_FAILED, &err);
}

static enum exit_status run(struct invocation *invocation)
{
    if (invocation->command == &acl_list_command) {
        return client_run(invocation, list);
    }
    return client_run(invocation, invocation->command == &acl_remove_command ? remove_acls : add);
}

#define ACL_OPTIONS                                                                                \
    (OPTION_BIT(TOPIC) | OPTION_BIT(GROUP) | OPTION_BIT(TRANSACTIONAL_ID) | OPTION_BIT(CLUSTER) |  \
     OPTION_BIT(HOST) | BROKER_OPTIONS)

#define RESOURCE_WORDING                                                                           \
    [OPTION_TOPIC] = "a topic; may be repeated", [OPTION_GROUP] = "a group; may be repeated"

#define WORDS_HELP                                                                                 \
    "USER is a name, a principal such as User:CN=ann, or '*' for all. A resource's name that\n"    \
    "ends in * is a prefix, and '*' alone is every name. A RIGHT is produce (Kafka's Write),\n"    \
    "consume (Read), create, delete, alter, describe, describe-configs, alter-configs,\n"          \
    "cluster-action, idempotent-write or all.\n"

const struct command acl_allow_command = {
    .group = "acl",
    .name = "allow",
    .synopsis = " USER RIGHT... [OPTION]...",
    .summary = "let a user produce, consume or administer",
    .help = "Gives the user each right on each resource that it applies to.\n" WORDS_HELP "\n"
            "Examples:\n"
            "  ballast acl allow ann produce --topic orders\n"
            "  ballast acl allow bob consume --topic 'logs-*' --group billing\n"
            "  ballast acl allow app produce consume --topic orders --group app "
            "--transactional-id 'app-*'\n",
    .options = ACL_OPTIONS,
    .wording = {RESOURCE_WORDING},
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};

const struct command acl_deny_command = {
    .group = "acl",
    .name = "deny",
    .synopsis = " USER RIGHT... [OPTION]...",
    .summary = "forbid what another ACL allows",
    .help = "A denial overrides whatever is allowed, except to a super user.\n" WORDS_HELP "\n"
            "Example:\n"
            "  ballast acl deny bob all --topic logs-audit\n",
    .options = ACL_OPTIONS,
    .wording = {RESOURCE_WORDING},
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};

const struct command acl_list_command = {
    .group = "acl",
    .name = "list",
    .synopsis = " [USER [RIGHT]...] [OPTION]...",
    .summary = "show the ACLs",
    .help =
        "Shows all ACLs, or those that name the user. For a resource it shows each that covers\n"
        "it, by a prefix or by * too.\n" WORDS_HELP "\n"
        "Examples:\n"
        "  ballast acl list ann\n"
        "  ballast acl list --topic orders\n",
    .options = ACL_OPTIONS | OPTION_BIT(JSON),
    .wording = {RESOURCE_WORDING},
    .operands = OPERANDS_ANY,
    .run = run,
};

const struct command acl_remove_command = {
    .group = "acl",
    .name = "remove",
    .synopsis = " USER [RIGHT]... [OPTION]...",
    .summary = "undo `acl allow` or `acl deny`",
    .help = "Removes the ACLs that the same words would have added. With no right or no resource,\n"
            "it shows all that match, and asks first.\n" WORDS_HELP "\n"
            "Examples:\n"
            "  ballast acl remove ann produce --topic orders\n"
            "  ballast acl remove bob --yes\n",
    .options = ACL_OPTIONS | OPTION_BIT(IF_EXISTS) | OPTION_BIT(YES),
    .wording = {RESOURCE_WORDING, [OPTION_IF_EXISTS] = "succeed if no ACL matches"},
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
