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
