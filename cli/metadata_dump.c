/* `ballast metadata dump`. The controller decodes the values, so this knows none of their types. */
#include <inttypes.h>

#include "cli/controllers.h"

static void print_page(struct invocation *invocation, const struct dump_metadata_response *page)
{
    EACH (entry, page->entries) {
        /* The controller has escaped the text. */
        buffer_put_escaped(&invocation->output, entry->key);
        buffer_format(&invocation->output, " version=%" PRId64 " %.*s\n", entry->version,
                      BYTES_ARG(entry->text));
    }
}

static enum exit_status dump(struct invocation *invocation, struct controllers *controllers,
                             struct bytes prefix, struct error *err)
{
    struct dump_metadata_request request = {.prefix = prefix, .first_key = BYTES("")};
    int64_t first_revision = -1;
    int64_t last_revision = -1;
    while (!bytes_is_null(request.first_key)) {
        controllers_start_clock(controllers);
        const struct dump_metadata_response *page =
            controllers_ask_active(controllers, &dump_metadata_api, &request, err);
        if (page == NULL) {
            return EXIT_UNANSWERED;
        }
        if (first_revision < 0) {
            first_revision = page->revision;
            command_say(invocation, "Active controller: %" PRId32, page->controller_id);
            command_say(invocation, "Controller epoch: %" PRId32, page->controller_epoch);
            command_say(invocation, "Revision: %" PRId64, page->revision);
            command_say(invocation, "%s", "");
        }
        last_revision = page->revision;
        print_page(invocation, page);
        request.first_key = arena_copy(&invocation->arena, page->next_key);
    }
    if (last_revision != first_revision) {
        command_say(invocation, "%s", "");
        command_say(invocation,
                    "The store changed meanwhile: the last keys are of revision %" PRId64,
                    last_revision);
    }
    return EXIT_OK;
}

static enum exit_status run(struct invocation *invocation)
{
    const struct words *operands = &invocation->arguments.operands;
    struct error err;
    if (operands->count > 1) {
        error_set(&err, "unexpected argument \"%s\"", operands->items[1]);
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    struct controllers controllers;
    enum exit_status status = controllers_init(&controllers, invocation, &err);
    if (status == EXIT_OK) {
        const char *prefix = operands->count > 0 ? operands->items[0] : "";
        status = dump(invocation, &controllers, bytes_of(prefix), &err);
    }
    controllers_deinit(&controllers);
    return status == EXIT_OK ? EXIT_OK : command_fail(invocation, status, &err);
}

const struct command metadata_dump_command = {
    .group = "metadata",
    .name = "dump",
    .synopsis = " [PREFIX] --controller-settings FILE [OPTION]...",
    .summary = "show the controllers' keys, their versions and the epoch",
    .help = "Shows the controller epoch, and each key of the active controller's store with its\n"
            "version and its decoded value. With PREFIX, only the keys that begin with it.\n\n"
            "Examples:\n"
            "  ballast metadata dump --controller-settings controller.properties\n"
            "  ballast metadata dump broker/ --controller-settings controller.properties\n",
    .options = OPTION_BIT(CONTROLLER_SETTINGS) | OPTION_BIT(TIMEOUT),
    .operands = OPERANDS_ANY,
    .run = run,
};
