#include "cli/blockers.h"
#include "cli/position.h"

static bool describe_id(struct router *router, struct bytes id)
{
    struct coordinator coordinator = {router, COORDINATOR_OF_TRANSACTION, id, -1};
    struct transaction transaction;
    if (!transaction_fetch(&transaction, &coordinator)) {
        return false;
    }
    transaction_report(&transaction, router->invocation);
    return true;
}

static bool tabulate_ends(struct route *route, struct int32_array indexes, struct table *table)
{
    struct arena *arena = &route->router->invocation->arena;
    int64_t *stable_ends = arena_alloc(arena, route->count, sizeof *stable_ends);
    int64_t *ends = arena_alloc(arena, route->count, sizeof *ends);
    if (!position_resolve((struct position){POSITION_END, .is_stable = true}, route, indexes,
                          stable_ends) ||
        !position_resolve((struct position){.kind = POSITION_END}, route, indexes, ends)) {
        return false;
    }
    table_add_words(table, "PARTITION LAST-STABLE END");
    EACH (index, indexes) {
        table_add_number(table, *index);
        table_add_number(table, stable_ends[*index]);
        table_add_number(table, ends[*index]);
    }
    return true;
}

static bool describe_topic(struct router *router, struct bytes topic)
{
    struct route route = {.router = router, .name = topic};
    struct int32_array indexes;
    struct map blockers = {0};
    struct section ends = {"partitions", {.columns = 3}};
    const bool ok = route_load(&route) && route_choose(&route, &indexes) &&
                    blockers_gather(&route, indexes, &blockers) &&
                    tabulate_ends(&route, indexes, &ends.table);
    if (ok) {
        struct section sections[] = {ends, blockers_begin_section()};
        MAP_EACH (entry, &blockers) {
            blocker_add_row(entry->value, &sections[1]);
        }
        report_finish(router->invocation, sections, COUNT_OF(sections));
    }
    map_deinit(&blockers);
    return ok;
}

static bool describe(struct router *router)
{
    const struct arguments *arguments = &router->invocation->arguments;
    const char *topic = arguments_text(arguments, OPTION_TOPIC);
    return transactions_check_subject(router) &&
           (topic != NULL ? describe_topic(router, bytes_of(topic))
                          : describe_id(router, bytes_of(arguments->operands.items[0])));
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, describe);
}

const struct command txn_describe_command = {
    .group = "txn",
    .name = "describe",
    .synopsis = " ID | --topic TOPIC [OPTION]...",
    .summary = "show a transaction, or those that hold up a topic's readers",
    .help = "Shows what the coordinator knows of a transactional id. With --topic, it shows each\n"
            "partition's last stable offset, and the open transactions that hold it back. One\n"
            "that no coordinator will end is Hanging.\n\n"
            "Examples:\n"
            "  ballast txn describe payments-1\n"
            "  ballast txn describe --topic orders --partition 0\n",
    .options = OPTION_BIT(TOPIC) | OPTION_BIT(PARTITION) | OPTION_BIT(JSON) | BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};
