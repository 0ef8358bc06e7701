#include "cli/coordinator.h"
#include "cli/position.h"
#include "cli/table.h"

/* One topic's part in a reset. */
struct shift {
    struct route route;
    struct int32_array indexes;
    int64_t *offsets; /* By partition. */
};

struct reset {
    struct coordinator coordinator;
    struct position to;
    ARRAY_OF(struct shift);
};

/* TOPIC, or TOPIC:N,N... */
static bool add_operand(struct reset *reset, struct bytes operand)
{
    struct router *router = reset->coordinator.router;
    struct shift shift = {.route = {.router = router, .name = bytes_split(&operand, ':')}};
    if (!route_load(&shift.route)) {
        return false;
    }
    if (bytes_is_null(operand)) {
        shift.indexes = route_all(&shift.route);
    }
    bool *is_named = arena_alloc(&router->invocation->arena, shift.route.count, sizeof *is_named);
    while (!bytes_is_null(operand)) {
        int32_t index = 0;
        if (!route_parse_index(&shift.route, bytes_split(&operand, ','), &index)) {
            return false;
        }
        if (!is_named[index]) {
            *int32_array_push(&shift.indexes, &router->invocation->arena) = index;
        }
        is_named[index] = true;
    }
    ARRAY_PUSH(*reset, shift);
    return true;
}

static bool add_all_committed(struct reset *reset)
{
    struct router *router = reset->coordinator.router;
    struct arena *arena = &router->invocation->arena;
    struct offset_fetch_response_topic_array topics;
    if (!coordinator_fetch_offsets(&reset->coordinator, arena, &topics)) {
        return false;
    }
    EACH (topic, topics) {
        struct shift shift = {.route = {.router = router, .id = topic->topic_id}};
        if (!route_load(&shift.route)) {
            return false;
        }
        EACH (partition, topic->partitions) {
            if ((size_t)partition->partition_index < shift.route.count) {
                *int32_array_push(&shift.indexes, arena) = partition->partition_index;
            }
        }
        ARRAY_PUSH(*reset, shift);
    }
    if (reset->count == 0) {
        error_set(&router->failure, "group %.*s has committed nothing, so name a topic",
                  BYTES_ARG(reset->coordinator.key));
        return router_fail(router, EXIT_FAILED);
    }
    return true;
}

static bool plan_shift(struct reset *reset, struct shift *shift, struct table *table)
{
    struct arena *arena = &reset->coordinator.router->invocation->arena;
    const size_t count = shift->route.count;
    int64_t *old = arena_alloc(arena, count, sizeof *old);
    if (!coordinator_fetch_topic(&reset->coordinator, &shift->route, old)) {
        return false;
    }
    shift->offsets = memcpy(arena_alloc(arena, count, sizeof *old), old, count * sizeof *old);
    if (!position_resolve(reset->to, &shift->route, shift->indexes, shift->offsets)) {
        return false;
    }
    EACH (index, shift->indexes) {
        table_add(table, shift->route.name);
        table_add_number(table, *index);
        table_add_known(table, old[*index]);
        table_add_known(table, shift->offsets[*index]);
    }
    return true;
}

static bool preview(struct reset *reset)
{
    struct router *router = reset->coordinator.router;
    struct table table = {.columns = 4};
    bool ok = true;
    table_add_words(&table, "TOPIC PARTITION COMMITTED NEW");
    EACH (shift, *reset) {
        ok = ok && plan_shift(reset, shift, &table);
    }
    table_finish(&table, &router->invocation->output);
    return ok && (command_confirm(router->invocation, &router->failure) ||
                  router_fail(router, EXIT_FAILED));
}

static bool commit_shift(struct reset *reset, const struct shift *shift)
{
    struct coordinator *coordinator = &reset->coordinator;
    const struct commit commit = {BYTES(""), -1, &shift->route, shift->indexes, shift->offsets};
    enum kafka_error error = KAFKA_NONE;
    if (!coordinator_commit(coordinator, &commit, &error)) {
        return false;
    }
    /* That is how a group with members answers an outsider. */
    if (!coordinator_accepts(coordinator,
                             error == KAFKA_UNKNOWN_MEMBER_ID ? KAFKA_NON_EMPTY_GROUP : error)) {
        return false;
    }
    command_say(coordinator->router->invocation, "Reset group %.*s in %.*s",
                BYTES_ARG(coordinator->key), BYTES_ARG(shift->route.name));
    return true;
}

static bool reset_group(struct router *router)
{
    const struct arguments *arguments = &router->invocation->arguments;
    struct reset reset = {
        .coordinator = {router, COORDINATOR_OF_GROUP, bytes_of(arguments->operands.items[0]), -1}};
    const char *to = arguments_text(arguments, OPTION_TO);
    if (to == NULL) {
        error_set(&router->failure, "--to is missing");
        return router_fail(router, EXIT_MISUSED);
    }
    if (!position_parse(&reset.to, to, &router->failure)) {
        return router_fail(router, EXIT_MISUSED);
    }
    bool ok = arguments->operands.count > 1 || add_all_committed(&reset);
    for (size_t i = 1; i < arguments->operands.count; i++) {
        ok = ok && add_operand(&reset, bytes_of(arguments->operands.items[i]));
    }
    ok = ok && preview(&reset);
    EACH (shift, reset) {
        ok = ok && commit_shift(&reset, shift);
    }
    memory_free(reset.items);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, reset_group);
}

const struct command group_reset_command = {
    .group = "group",
    .name = "reset",
    .synopsis = " GROUP [TOPIC[:N,...]]... --to POSITION [OPTION]...",
    .summary = "move a group's committed offsets",
    .help =
        "Shows the new offsets, asks, and commits them. With no topic, it takes each partition\n"
        "in which the group has committed. The group's members must have stopped.\n\n" POSITION_HELP
        "the committed offset.\n\n"
        "Examples:\n"
        "  ballast group reset billing --to 2027-01-31T08:00:00Z\n"
        "  ballast group reset billing orders:0,3 --to +1 --yes\n",
    .options = OPTION_BIT(TO) | OPTION_BIT(YES) | BROKER_OPTIONS,
    .operands = OPERANDS_ONE_OR_MORE,
    .run = run,
};
