#include "cli/coordinator.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/offset_delete.h"

static enum kafka_error group_error(const void *answer)
{
    const struct delete_groups_response *response = answer;
    return response->results.count == 1 ? response->results.items->error_code
                                        : KAFKA_UNKNOWN_SERVER_ERROR;
}

static enum kafka_error offsets_error(const void *answer)
{
    const struct offset_delete_response *response = answer;
    EACH (topic, response->topics) {
        EACH (partition, topic->partitions) {
            if (partition->error_code != KAFKA_NONE) {
                return partition->error_code;
            }
        }
    }
    return response->error_code;
}

static bool delete_group(struct coordinator *coordinator)
{
    struct invocation *invocation = coordinator->router->invocation;
    const struct delete_groups_request request = {
        .groups_names = {.items = &coordinator->key, .count = 1}};
    struct errand errand = {.api = &delete_groups_api,
                            .request = &request,
                            .arena = &invocation->arena,
                            .error_of = group_error};
    if (!coordinator_ask(coordinator, &errand) || !coordinator_accepts(coordinator, errand.error)) {
        return false;
    }
    command_say(invocation, "Deleted group %.*s", BYTES_ARG(coordinator->key));
    return true;
}

static bool delete_offsets(struct coordinator *coordinator, const struct route *route)
{
    struct invocation *invocation = coordinator->router->invocation;
    struct offset_delete_request_topic topic = {route->name, route_all(route)};
    const struct offset_delete_request request = {coordinator->key, {.items = &topic, .count = 1}};
    struct errand errand = {.api = &offset_delete_api,
                            .request = &request,
                            .arena = &invocation->arena,
                            .error_of = offsets_error};
    if (!coordinator_ask(coordinator, &errand) || !coordinator_accepts(coordinator, errand.error)) {
        return false;
    }
    command_say(invocation, "Deleted the offsets of group %.*s in %.*s",
                BYTES_ARG(coordinator->key), BYTES_ARG(route->name));
    return true;
}

static bool delete_each(struct router *router)
{
    struct invocation *invocation = router->invocation;
    struct route route = {.router = router,
                          .name =
                              bytes_of(arguments_text(&invocation->arguments, OPTION_OFFSETS_OF))};
    const bool is_whole = bytes_is_null(route.name);
    if (!is_whole && !route_load(&route)) {
        return false;
    }
    enum exit_status worst = EXIT_OK;
    EACH (name, invocation->arguments.operands) {
        struct coordinator coordinator = {router, COORDINATOR_OF_GROUP, bytes_of(*name), -1};
        if (!(is_whole ? delete_group(&coordinator) : delete_offsets(&coordinator, &route))) {
            worst = exit_status_worse(worst,
                                      command_fail(invocation, router->status, &router->failure));
        }
    }
    return worst == EXIT_OK || router_fail_explained(router, worst);
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, delete_each);
}

const struct command group_delete_command = {
    .group = "group",
    .name = "delete",
    .synopsis = " GROUP... [OPTION]...",
    .summary = "delete groups, or some of their offsets",
    .help = "Deletes groups that have no members, with their offsets. With --offsets-of, a group\n"
            "may have members, as long as none subscribes to that topic.\n\n"
            "Examples:\n"
            "  ballast group delete billing\n"
            "  ballast group delete billing --offsets-of orders\n",
    .options = OPTION_BIT(OFFSETS_OF) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
