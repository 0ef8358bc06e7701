/* `ballast`: finds the command, checks how it was called, and runs it. */
#include "cli/command.h"
#include "platform/process.h"

static const struct command *const commands[] = {
    &format_command,
    &status_command,
    &topic_create_command,
    &topic_list_command,
    &topic_describe_command,
    &topic_alter_command,
    &topic_delete_command,
    &config_get_command,
    &config_set_command,
    &config_delete_command,
    &produce_command,
    &consume_command,
    &group_list_command,
    &group_describe_command,
    &group_reset_command,
    &group_delete_command,
    &txn_list_command,
    &txn_describe_command,
    &txn_abort_command,
    &user_create_command,
    &user_password_command,
    &user_list_command,
    &user_delete_command,
    &acl_allow_command,
    &acl_deny_command,
    &acl_list_command,
    &acl_remove_command,
    &quota_set_command,
    &quota_list_command,
    &quota_delete_command,
    &reassign_start_command,
    &reassign_list_command,
    &reassign_cancel_command,
    &controller_add_command,
    &controller_remove_command,
    &secret_status_command,
    &secret_rotate_command,
    &secret_install_command,
    &metadata_dump_command,
    &partition_explain_command,
    &partition_recover_command,
    &log_salvage_command,
    &settings_command,
};

static void write_overview(struct invocation *invocation)
{
    struct buffer *out = &invocation->output;
    buffer_put(out, BYTES("Usage: ballast COMMAND [OPTION]...\n\n"
                          "Prepares, inspects and administers a Ballast cluster.\n\nCommands:\n"));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct bytes name = command_name(commands[i], &invocation->arena);
        buffer_format(out, "  %-20.*s%s\n", BYTES_ARG(name), commands[i]->summary);
    }
    buffer_put(out, BYTES("\nOptions:\n"));
    arguments_write_help(CONNECTION_OPTIONS | OPTION_BIT(HELP) | OPTION_BIT(VERSION), NULL, out);
    buffer_put(out, BYTES("\nExamples:\n"
                          "  ballast status --bootstrap-server 127.0.0.1:9092,127.0.0.1:9093\n"
                          "  ballast topic create orders --partitions 6\n"
                          "  ballast topic list --command-config client.properties\n"
                          "  ballast topic create --help\n\n"
                          "Exit status: 0 done; 1 failed or refused; 2 a wrong command line; "
                          "3 no answer;\n4 the cluster answers but does not serve.\n"));
}

static void write_help(struct invocation *invocation)
{
    const struct command *command = invocation->command;
    struct buffer *out = &invocation->output;
    const struct bytes name = command_name(command, &invocation->arena);
    buffer_format(out, "Usage: ballast %.*s%s\n\n%s", BYTES_ARG(name), command->synopsis,
                  command->help);
    if (command->options != 0) {
        buffer_put(out, BYTES("\nOptions:\n"));
        arguments_write_help(command->options, command->wording, out);
    }
}

static bool has_word(const struct words *words, size_t index, const char *word)
{
    return index < words->count && strcmp(words->items[index], word) == 0;
}

/* Takes the command's name off the operands. */
static const struct command *take_command(struct words *words, struct error *err)
{
    bool names_group = false;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct command *command = commands[i];
        const bool is_in_group = command->group != NULL && has_word(words, 0, command->group);
        if ((command->group == NULL || is_in_group) &&
            has_word(words, is_in_group, command->name)) {
            ARRAY_REMOVE(*words, 0, is_in_group ? 2 : 1);
            return command;
        }
        names_group |= is_in_group;
    }
    if (words->count == (names_group ? 1 : 0)) {
        error_set(err, "a command is missing");
    } else {
        error_set(err, "unknown command \"%s\"", words->items[names_group]);
    }
    return NULL;
}

static bool check_operands(const struct invocation *invocation, struct error *err)
{
    const struct words *operands = &invocation->arguments.operands;
    const enum operands rule = invocation->command->operands;
    const size_t least = rule == OPERANDS_ONE || rule == OPERANDS_ONE_OR_MORE;
    if ((rule == OPERANDS_NONE || rule == OPERANDS_ONE) && operands->count > least) {
        return error_set(err, "unexpected argument \"%s\"", operands->items[least]);
    }
    if (operands->count < least) {
        return error_set(err, "an argument is missing from%s", invocation->command->synopsis);
    }
    return true;
}

static enum exit_status run(struct invocation *invocation, int argc, char **argv)
{
    struct arguments *arguments = &invocation->arguments;
    struct error err;
    if (!arguments_parse(arguments, argc, argv, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    if (arguments_have(arguments, OPTION_VERSION)) {
        return console_print_version("ballast");
    }
    const struct command *command = take_command(&arguments->operands, &err);
    invocation->command = command;
    if (arguments_have(arguments, OPTION_HELP)) {
        (command != NULL ? write_help : write_overview)(invocation);
        return EXIT_OK;
    }
    /* Any command takes the connection's options, so that a shell alias can always give them. */
    if (command == NULL ||
        !arguments_check_options(arguments, command->options | CONNECTION_OPTIONS, &err) ||
        !check_operands(invocation, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    if ((command->options & OPTION_BIT(COMMAND_CONFIG)) != 0 &&
        !profile_load(&invocation->profile, invocation->loop, arguments, &err)) {
        return command_fail(invocation, EXIT_FAILED, &err);
    }
    return command->run(invocation);
}

int main(int argc, char **argv)
{
    struct invocation invocation = {.loop = loop_open()};
    const enum exit_status status = run(&invocation, argc, argv);
    const enum exit_status printed = console_print("ballast", buffer_bytes(&invocation.output));

    buffer_deinit(&invocation.output);
    profile_deinit(&invocation.profile);
    arena_deinit(&invocation.arena);
    arguments_deinit(&invocation.arguments);
    loop_close(&invocation.loop);
    return (int)(status != EXIT_OK ? status : printed);
}
