#include "cli/command.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/assert.h"

struct bytes command_name(const struct command *command, struct arena *arena)
{
    return command->group != NULL ? arena_format(arena, "%s %s", command->group, command->name)
                                  : bytes_of(command->name);
}

void command_say(struct invocation *invocation, const char *format, ...)
{
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&line, format, arguments);
    va_end(arguments);
    ASSERT(size >= 0);
    buffer_put_escaped(&invocation->output, bytes_at(line, (size_t)size));
    buffer_put(&invocation->output, BYTES("\n"));
    memory_free(line);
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
    return status;
}
