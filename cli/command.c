#include "cli/command.h"

struct bytes command_name(const struct command *command, struct arena *arena)
{
    return command->group != NULL ? arena_format(arena, "%s %s", command->group, command->name)
                                  : bytes_of(command->name);
}

void command_say(struct invocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct string line = string_format_list(format, arguments);
    va_end(arguments);
    buffer_put_escaped(&invocation->output, string_bytes(line));
    buffer_put(&invocation->output, BYTES("\n"));
    string_deinit(&line);
}

bool command_flush(struct invocation *invocation)
{
    const enum exit_status status = console_print("ballast", buffer_bytes(&invocation->output));
    invocation->output.size = 0;
    return status == EXIT_OK;
}

bool command_confirm(struct invocation *invocation, struct error *err)
{
    if (arguments_have(&invocation->arguments, OPTION_YES)) {
        return true;
    }
    buffer_put(&invocation->output, BYTES("Type yes to go ahead: "));
    if (command_flush(invocation) && console_hears("yes")) {
        return true;
    }
    command_say(invocation, "%s", "");
    (void)command_flush(invocation);
    return error_set(err, "not confirmed, so nothing more was done; --yes skips the question");
}

enum exit_status command_fail(struct invocation *invocation, enum exit_status status,
                              const struct error *err)
{
    struct error shown = *err;
    if (status == EXIT_MISUSED && invocation->command == NULL) {
        error_set(&shown, "%s; see `ballast --help`", err->message);
    } else if (status == EXIT_MISUSED) {
        const struct bytes name = command_name(invocation->command, &invocation->arena);
        error_set(&shown, "%s; see `ballast %.*s --help`", err->message, BYTES_ARG(name));
    }
    console_complain("ballast", shown.message);
    return err->code == ERROR_DENIED ? EXIT_FAILED : status;
}

static bool is_for_want_of_rights(enum kafka_error code)
{
    return code == KAFKA_TOPIC_AUTHORIZATION_FAILED || code == KAFKA_GROUP_AUTHORIZATION_FAILED ||
           code == KAFKA_CLUSTER_AUTHORIZATION_FAILED ||
           code == KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
}

void command_word_refusal(struct error *err, enum kafka_error code, struct bytes message)
{
    const struct bytes reason = message.size > 0 ? message : bytes_of(kafka_error_text(code));
    error_set(err, "%.*s (%s)", BYTES_ARG(reason), kafka_error_name(code));
    if (is_for_want_of_rights(code)) {
        error_set(err, "%s; the broker's log names the right, and `ballast acl allow` grants it",
                  err->message);
        err->code = ERROR_DENIED;
    }
}

enum exit_status command_refused(struct invocation *invocation, struct bytes act,
                                 enum kafka_error code, struct bytes message)
{
    struct error err;
    command_word_refusal(&err, code, message);
    error_wrap(&err, "cannot %.*s", BYTES_ARG(act));
    return command_fail(invocation, code == KAFKA_REQUEST_TIMED_OUT ? EXIT_UNANSWERED : EXIT_FAILED,
                        &err);
}
