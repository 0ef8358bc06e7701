/* `ballast controller add` and `ballast controller remove`. */
#include <inttypes.h>

#include "cli/controllers.h"

static bool read_id(const struct words *operands, int32_t *id, struct error *err)
{
    int64_t number = 0;
    if (operands->count > 1) {
        return error_set(err, "voters change one at a time, so give one id");
    }
    if (!bytes_to_int64(bytes_of(operands->items[0]), &number) || number < 0 ||
        number > INT32_MAX) {
        return error_set(err, "\"%s\" is not a controller's node.id", operands->items[0]);
    }
    *id = (int32_t)number;
    return true;
}

static void report(struct invocation *invocation, const struct alter_quorum_request *request,
                   const struct quorum_view *quorum, bool was_needed)
{
    if (was_needed) {
        command_say(invocation, "%s controller %" PRId32, request->is_removal ? "Removed" : "Added",
                    request->node_id);
    } else {
        command_say(invocation, "Controller %" PRId32 " is %s, so nothing changed",
                    request->node_id, request->is_removal ? "not a voter" : "a voter already");
    }
    struct buffer ids = {0};
    EACH (voter, quorum->voters) {
        buffer_format(&ids, "%s%" PRId32, ids.size > 0 ? "," : "", voter->id);
    }
    command_say(invocation, "Voters: %.*s (a majority is %zu)", BYTES_ARG(buffer_bytes(&ids)),
                quorum->voters.count / 2 + 1);
    buffer_deinit(&ids);
}

static enum exit_status pursue(struct invocation *invocation, struct controllers *controllers,
                               struct alter_quorum_request *request, struct error *err)
{
    int64_t first_version = 0;
    controllers_start_clock(controllers);
    do {
        const struct alter_quorum_response *response =
            controllers_ask_active(controllers, &alter_quorum_api, request, err);
        if (response == NULL) {
            break;
        }
        if (response->error_code == KAFKA_NONE) {
            report(invocation, request, &response->quorum, request->version != first_version);
            return EXIT_OK;
        }
        error_set(err, "%.*s", BYTES_ARG(response->error_message));
        if (response->error_code != KAFKA_REQUEST_TIMED_OUT) {
            return EXIT_FAILED;
        }
        request->version = response->quorum.version;
        first_version = first_version != 0 ? first_version : request->version;
    } while (controllers_pause(controllers));
    return EXIT_UNANSWERED;
}

static enum exit_status run(struct invocation *invocation)
{
    const struct command *command = invocation->command;
    struct alter_quorum_request request = {.is_removal = command == &controller_remove_command};
    struct error err;
    if (!read_id(&invocation->arguments.operands, &request.node_id, &err)) {
        return command_fail(invocation, EXIT_MISUSED, &err);
    }
    struct controllers controllers;
    enum exit_status status = controllers_init(&controllers, invocation, &err);
    if (status == EXIT_OK &&
        (status = pursue(invocation, &controllers, &request, &err)) != EXIT_OK) {
        error_wrap(&err, "%s %s controller %" PRId32,
                   status == EXIT_FAILED ? "cannot" : "timed out waiting to", command->name,
                   request.node_id);
    }
    controllers_deinit(&controllers);
    return status == EXIT_OK ? EXIT_OK : command_fail(invocation, status, &err);
}

#define REPLACEMENT_EXAMPLE                                                                        \
    "Example, for a controller 2 that has lost its disk:\n"                                        \
    "  ballast format --cluster-file my.cluster controller-2.properties\n"                         \
    "  controllerd controller-2.properties &\n"                                                    \
    "  ballast controller remove 2 --controller-settings controller-2.properties\n"                \
    "  ballast controller add 2 --controller-settings controller-2.properties\n"

const struct command controller_add_command = {
    .group = "controller",
    .name = "add",
    .synopsis = " ID --controller-settings FILE [OPTION]...",
    .summary = "make a running controller a voter",
    .help =
        "Makes a controller a voter, once it has copied the metadata. It must be formatted for\n"
        "this cluster and running, with itself and the present voters in its\n"
        "controller.quorum.voters. It is safe to repeat.\n\n" REPLACEMENT_EXAMPLE,
    .options = OPTION_BIT(CONTROLLER_SETTINGS) | OPTION_BIT(TIMEOUT),
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};

const struct command controller_remove_command = {
    .group = "controller",
    .name = "remove",
    .synopsis = " ID --controller-settings FILE [OPTION]...",
    .summary = "take a controller out of the quorum",
    .help = "Takes a voter out of the quorum, whether it is lost, running or active. It refuses\n"
            "unless a majority of the rest can be reached. It is safe to "
            "repeat.\n\n" REPLACEMENT_EXAMPLE,
    .options = OPTION_BIT(CONTROLLER_SETTINGS) | OPTION_BIT(TIMEOUT),
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
