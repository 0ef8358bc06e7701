#include "cli/command.h"
#include "common/settings/manual.h"

static enum exit_status run(struct invocation *invocation)
{
    settings_write_manual(&invocation->output);
    return EXIT_OK;
}

const struct command settings_command = {
    .name = "settings",
    .synopsis = "",
    .summary = "print the reference of all settings",
    .help = "Prints every setting of nodes and topics, with its default and its meaning, as\n"
            "Markdown. It asks no cluster.\n\n"
            "Example:\n"
            "  ballast settings | grep retention\n",
    .run = run,
};
