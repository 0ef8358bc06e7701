#include "cli/transactions.h"

static bool list(struct router *router)
{
    struct map found = {0};
    const bool ok = transactions_gather(router, (struct int64_array){0}, &found);
    if (ok) {
        struct section section = transactions_begin_section();
        MAP_EACH (entry, &found) {
            transaction_add_row(entry->value, &section, router->invocation);
        }
        report_finish(router->invocation, &section, 1);
    }
    map_deinit(&found);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, list);
}

const struct command txn_list_command = {
    .group = "txn",
    .name = "list",
    .synopsis = " [OPTION]...",
    .summary = "show the transactional ids and their states",
    .help = "Shows each transactional id's state and producer, and the age of its transaction if\n"
            "one is open.\n\n"
            "Example:\n"
            "  ballast txn list\n",
    .options = OPTION_BIT(JSON) | BROKER_OPTIONS,
    .run = run,
};
