/* `ballast user create`, `password`, `list` and `delete`. */
#include <openssl/crypto.h>

#include "cli/client.h"
#include "cli/password.h"
#include "cli/report.h"
#include "common/map.h"
#include "common/scram.h"
#include "protocol/messages/user_scram_credentials.h"

/* Those that the operands name, some of which may not exist, or else all. */
static enum exit_status fetch(struct invocation *invocation, struct client *client,
                              struct describe_user_scram_credentials_response_result_array *users)
{
    struct arena *arena = &invocation->arena;
    struct describe_user_scram_credentials_request request = {0};
    struct map named = {0};
    EACH (name, invocation->arguments.operands) {
        if (map_put(&named, bytes_of(*name), &request) == NULL) {
            describe_user_scram_credentials_request_user_array_push(&request.users, arena)->name =
                bytes_of(*name);
        }
    }
    map_deinit(&named);
    struct error err;
    const struct describe_user_scram_credentials_response *response =
        client_ask_one(client, &describe_user_scram_credentials_api, &request, arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    *users = response->results;
    return response->error_code == KAFKA_NONE
               ? EXIT_OK
               : command_refused(invocation, BYTES("describe users"), response->error_code,
                                 response->error_message);
}

static enum exit_status refused(struct invocation *invocation, const char *verb, struct bytes name,
                                enum kafka_error code, struct bytes message)
{
    const struct bytes act =
        arena_format(&invocation->arena, "%s user %.*s", verb, BYTES_ARG(name));
    return command_refused(invocation, act, code, message);
}

/* `done` is `verb` in the past. */
static enum exit_status alter(struct invocation *invocation, struct client *client,
                              const struct alter_user_scram_credentials_request *request,
                              const char *verb, const char *done)
{
    struct error err;
    const struct alter_user_scram_credentials_response *response = client_ask_one(
        client, &alter_user_scram_credentials_api, request, &invocation->arena, &err);
    if (response == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    enum exit_status worst = EXIT_OK;
    EACH (result, response->results) {
        if (result->error_code == KAFKA_NONE) {
            command_say(invocation, "%s user %.*s", done, BYTES_ARG(result->user));
        } else {
            worst = exit_status_worse(worst, refused(invocation, verb, result->user,
                                                     result->error_code, result->error_message));
        }
    }
    return worst;
}

/* For both mechanisms, so that no earlier password lives on in one of them. */
static enum exit_status set_password(struct invocation *invocation, struct client *client,
                                     int32_t iterations, const char *verb, const char *done)
{
    const struct bytes name = bytes_of(invocation->arguments.operands.items[0]);
    struct buffer password = {0};
    struct error err;
    if (!password_read(invocation, name, &password, &err)) {
        password_forget(&password);
        return command_fail(invocation, EXIT_FAILED, &err);
    }
    struct alter_user_scram_credentials_request request = {0};
    struct scram_digest salted[SCRAM_SHA_512 + 1];
    for (enum scram_mechanism each = SCRAM_SHA_256; each <= SCRAM_SHA_512; each++) {
        const struct bytes salt = password_new_salt(invocation);
        salted[each] = scram_salt_password(each, buffer_bytes(&password), salt, iterations);
        *alter_user_scram_credentials_request_upsertion_array_push(&request.upsertions,
                                                                   &invocation->arena) =
            (struct alter_user_scram_credentials_request_upsertion){
                name, (int8_t)each, iterations, salt, scram_digest_bytes(&salted[each])};
    }
    password_forget(&password);
    const enum exit_status status = alter(invocation, client, &request, verb, done);
    OPENSSL_cleanse(salted, sizeof salted);
    return status;
}

static enum exit_status create_or_change(struct invocation *invocation, struct client *client)
{
    const struct arguments *arguments = &invocation->arguments;
    int64_t iterations = SCRAM_ITERATIONS_MIN;
    struct error err;
    if (!arguments_count(arguments, OPTION_ITERATIONS, SCRAM_ITERATIONS_MAX, &iterations, &err) ||
        iterations < SCRAM_ITERATIONS_MIN) {
        error_set(&err, "--iterations must be a whole number from %d to %d", SCRAM_ITERATIONS_MIN,
                  SCRAM_ITERATIONS_MAX);
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    struct describe_user_scram_credentials_response_result_array users = {0};
    const enum exit_status status = fetch(invocation, client, &users);
    if (status != EXIT_OK) {
        return status;
    }
    const struct bytes name = bytes_of(arguments->operands.items[0]);
    const bool exists = users.count > 0 && users.items[0].error_code == KAFKA_NONE;
    if (invocation->command == &user_password_command) {
        const char *verb = "change the password of";
        return exists ? set_password(invocation, client, (int32_t)iterations, verb,
                                     "Changed the password of")
                      : refused(invocation, verb, name, KAFKA_RESOURCE_NOT_FOUND,
                                BYTES("there is no such user"));
    }
    if (!exists) {
        return set_password(invocation, client, (int32_t)iterations, "create", "Created");
    }
    if (arguments_have(arguments, OPTION_IF_NOT_EXISTS)) {
        command_say(invocation, "User %.*s exists already", BYTES_ARG(name));
        return EXIT_OK;
    }
    error_set(&err, "user %.*s exists already; `ballast user password` changes its password",
              BYTES_ARG(name));
    return command_fail(invocation, EXIT_FAILED, &err);
}

static enum exit_status list(struct invocation *invocation, struct client *client)
{
    struct describe_user_scram_credentials_response_result_array users = {0};
    enum exit_status worst = fetch(invocation, client, &users);
    if (worst != EXIT_OK) {
        return worst;
    }
    struct section section = {"users", {.columns = 3}};
    table_add_words(&section.table, "USER MECHANISM ITERATIONS");
    EACH (user, users) {
        if (user->error_code != KAFKA_NONE) {
            worst =
                refused(invocation, "describe", user->user, user->error_code, user->error_message);
        }
        EACH (info, user->credential_infos) {
            table_add(&section.table, user->user);
            table_add(&section.table,
                      scram_mechanism_is_known(info->mechanism)
                          ? bytes_of(scram_mechanism_name((enum scram_mechanism)info->mechanism))
                          : BYTES_NULL);
            table_add_number(&section.table, info->iterations);
        }
    }
    report_finish(invocation, &section, 1);
    return worst;
}

static enum exit_status
report_absent(struct invocation *invocation,
              const struct describe_user_scram_credentials_response_result *user)
{
    if (user->error_code == KAFKA_RESOURCE_NOT_FOUND &&
        arguments_have(&invocation->arguments, OPTION_IF_EXISTS)) {
        command_say(invocation, "User %.*s does not exist", BYTES_ARG(user->user));
        return EXIT_OK;
    }
    return refused(invocation, "delete", user->user, user->error_code, user->error_message);
}

static enum exit_status delete_users(struct invocation *invocation, struct client *client)
{
    struct describe_user_scram_credentials_response_result_array users = {0};
    enum exit_status worst = fetch(invocation, client, &users);
    if (worst != EXIT_OK) {
        return worst;
    }
    struct alter_user_scram_credentials_request request = {0};
    EACH (user, users) {
        if (user->error_code != KAFKA_NONE) {
            worst = exit_status_worse(worst, report_absent(invocation, user));
        }
        EACH (info, user->credential_infos) {
            *alter_user_scram_credentials_request_deletion_array_push(&request.deletions,
                                                                      &invocation->arena) =
                (struct alter_user_scram_credentials_request_deletion){user->user, info->mechanism};
        }
    }
    return exit_status_worse(worst, alter(invocation, client, &request, "delete", "Deleted"));
}

static enum exit_status run(struct invocation *invocation)
{
    const struct command *command = invocation->command;
    if (command == &user_list_command) {
        return client_run(invocation, list);
    }
    return client_run(invocation,
                      command == &user_delete_command ? delete_users : create_or_change);
}

#define PASSWORD_OPTIONS (OPTION_BIT(PASSWORD_FILE) | OPTION_BIT(ITERATIONS) | BROKER_OPTIONS)

const struct command user_create_command = {
    .group = "user",
    .name = "create",
    .synopsis = " NAME [OPTION]...",
    .summary = "create a user that logs in with a password",
    .help = "Creates a user for PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. The password is salted\n"
            "before it is sent. While ACLs are on, the user can do nothing until\n"
            "`ballast acl allow` gives it rights.\n" PASSWORD_HELP "\n"
            "Examples:\n"
            "  ballast user create ann\n"
            "  ballast user create billing --password-file billing.password\n",
    .options = PASSWORD_OPTIONS | OPTION_BIT(IF_NOT_EXISTS),
    .wording = {[OPTION_IF_NOT_EXISTS] = "succeed if the user exists, and leave it as it is"},
    .operands = OPERANDS_ONE,
    .run = run,
};

const struct command user_password_command = {
    .group = "user",
    .name = "password",
    .synopsis = " NAME [OPTION]...",
    .summary = "change a user's password",
    .help = "Replaces the user's password, for every mechanism.\n" PASSWORD_HELP "\n"
            "Example:\n"
            "  ballast user password ann\n",
    .options = PASSWORD_OPTIONS,
    .operands = OPERANDS_ONE,
    .run = run,
};

const struct command user_list_command = {
    .group = "user",
    .name = "list",
    .synopsis = " [NAME]... [OPTION]...",
    .summary = "show the users that have a password",
    .help = "Shows the users that are named, or else all, with a row for each mechanism.\n\n"
            "Example:\n"
            "  ballast user list\n",
    .options = OPTION_BIT(JSON) | BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};

const struct command user_delete_command = {
    .group = "user",
    .name = "delete",
    .synopsis = " NAME... [OPTION]...",
    .summary = "delete users",
    .help = "Deletes users' passwords, so that they cannot log in again. Their ACLs and quotas\n"
            "stay: `ballast acl remove NAME` takes their rights away, on open connections too.\n\n"
            "Example:\n"
            "  ballast user delete ann --if-exists\n",
    .options = OPTION_BIT(IF_EXISTS) | BROKER_OPTIONS,
    .wording = {[OPTION_IF_EXISTS] = "succeed if a user does not exist"},
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
