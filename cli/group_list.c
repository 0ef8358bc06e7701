#include "cli/lag.h"
#include "cli/table.h"
#include "protocol/messages/list_groups.h"

struct listed {
    const struct list_groups_response_group *group;
    int32_t coordinator_id;
};

struct census {
    struct router *router;
    struct map groups; /* struct listed, by name. */
};

static bool take_census(void *context)
{
    struct census *census = context;
    struct router *router = census->router;
    struct arena *arena = &router->invocation->arena;
    struct broker_answers answers;
    if (!router_ask_every_broker(router, &list_groups_api, &(struct list_groups_request){0},
                                 &answers)) {
        return false;
    }
    map_deinit(&census->groups);
    EACH (answer, answers) {
        const struct list_groups_response *response = answer->response;
        if (!router_accepts(router, answer->node_id, response->error_code)) {
            return false;
        }
        EACH (group, response->groups) {
            struct listed *listed = ARENA_NEW(arena, struct listed);
            *listed = (struct listed){group, answer->node_id};
            map_put(&census->groups, group->group_id, listed);
        }
    }
    return true;
}

static bool add_row(struct table *table, struct gauge *gauge, const struct listed *listed)
{
    const struct list_groups_response_group *group = listed->group;
    struct coordinator coordinator = {gauge->router, COORDINATOR_OF_GROUP, group->group_id,
                                      listed->coordinator_id};
    struct offset_fetch_response_topic_array topics;
    if (!coordinator_fetch_offsets(&coordinator, &gauge->router->invocation->arena, &topics)) {
        return false;
    }
    int64_t total = NO_OFFSET;
    EACH (topic, topics) {
        const struct topic_ends *ends = gauge_topic(gauge, topic->topic_id, BYTES_NULL);
        if (ends == NULL) {
            return false;
        }
        EACH (partition, topic->partitions) {
            total = lag_add(total, lag_between(partition->committed_offset,
                                               topic_end(ends, partition->partition_index)));
        }
    }
    table_add(table, group->group_id);
    table_add(table, group->group_state);
    table_add(table, group->group_type);
    table_add_number(table, listed->coordinator_id);
    table_add_known(table, total);
    return true;
}

static bool list(struct router *router)
{
    struct census census = {.router = router};
    struct gauge gauge = {.router = router};
    struct table table = {.columns = 5};
    bool ok = router_persist(router, take_census, &census);
    if (ok) {
        table_add_words(&table, "GROUP STATE PROTOCOL COORDINATOR LAG");
    }
    MAP_EACH (entry, &census.groups) {
        ok = ok && add_row(&table, &gauge, entry->value);
    }
    table_finish(&table, &router->invocation->output);
    gauge_deinit(&gauge);
    map_deinit(&census.groups);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, list);
}

const struct command group_list_command = {
    .group = "group",
    .name = "list",
    .synopsis = " [OPTION]...",
    .summary = "show the consumer groups and their lag",
    .help = "Shows each group's state, and how far its committed offsets are from the ends of\n"
            "their partitions, in all.\n\n"
            "Example:\n"
            "  ballast group list\n",
    .options = BROKER_OPTIONS,
    .run = run,
};
