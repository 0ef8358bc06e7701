#include <inttypes.h>

#include "cli/advice.h"

static struct bytes format_age(int64_t age_ms, struct arena *arena)
{
    const int64_t seconds = age_ms / 1000;
    if (seconds < 100) {
        return arena_format(arena, "%.1f s", (double)age_ms / 1000);
    }
    return seconds < 6000 ? arena_format(arena, "%" PRId64 " min", seconds / 60)
                          : arena_format(arena, "%" PRId64 " h", seconds / 3600);
}

static void report_changes(const struct dossier *dossier, struct invocation *invocation)
{
    command_say(invocation, "Recent changes%s",
                dossier->view->changes.count > 0 ? ":" : ": none that the controller remembers");
    EACH (change, dossier->view->changes) {
        const struct bytes age = format_age(change->age_ms, &invocation->arena);
        struct bytes text = change->text;
        bytes_split(&text, ':'); /* The partition's name. */
        command_say(invocation, "- %.*s ago:%.*s", BYTES_ARG(age), BYTES_ARG(text));
    }
}

static enum exit_status explain(struct invocation *invocation, struct client *client,
                                struct error *err)
{
    int32_t index = 0;
    if (!client_init(client, invocation, err) ||
        !dossier_parse_operands(invocation, true, &index, err)) {
        return EXIT_MISUSED;
    }
    struct dossier dossier;
    const enum exit_status status = dossier_gather(&dossier, invocation, client, index, err);
    if (status != EXIT_OK) {
        return status;
    }
    dossier_report(&dossier, invocation);
    command_say(invocation, "%s", "");
    if (dossier.has_controller) {
        report_changes(&dossier, invocation);
        command_say(invocation, "%s", "");
    }
    command_say(invocation, "What would unblock it:");
    advice_report(&dossier, invocation);
    return EXIT_OK;
}

static enum exit_status run(struct invocation *invocation)
{
    struct client client;
    struct error err;
    const enum exit_status status = explain(invocation, &client, &err);
    client_deinit(&client);
    return status == EXIT_OK ? EXIT_OK : command_fail(invocation, status, &err);
}

const struct command partition_explain_command = {
    .group = "partition",
    .name = "explain",
    .synopsis = " TOPIC N [OPTION]...",
    .summary = "show who leads a partition and why, and what would unblock it",
    .help = "Shows who leads a partition and why, where each replica stands, what has changed\n"
            "lately, and what would unblock it. It changes nothing.\n\n"
            "Example:\n"
            "  ballast partition explain orders 0\n",
    .options = BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
