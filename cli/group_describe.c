#include <inttypes.h>

#include "cli/lag.h"
#include "cli/portrait.h"
#include "cli/table.h"

/* A partition that the group has committed in, or assigned. */
struct row {
    const struct topic_ends *topic;
    int32_t index;
    int64_t committed;
    const struct portrait_member *owner;
};

struct description {
    struct gauge gauge;
    struct coordinator coordinator;
    struct portrait portrait;
    struct map rows; /* By topic's name and index. */
};

static struct row *row_of(struct description *description, const struct topic_ends *topic,
                          int32_t index)
{
    struct arena *arena = &description->gauge.router->invocation->arena;
    const struct bytes key = arena_format(arena, "%.*s %010d", BYTES_ARG(topic->route.name), index);
    struct row *row = map_get(&description->rows, key);
    if (row == NULL) {
        row = ARENA_NEW(arena, struct row);
        *row = (struct row){.topic = topic, .index = index, .committed = NO_OFFSET};
        map_put(&description->rows, key, row);
    }
    return row;
}

static bool gather_offsets(struct description *description)
{
    struct offset_fetch_response_topic_array topics;
    if (!coordinator_fetch_offsets(&description->coordinator,
                                   &description->gauge.router->invocation->arena, &topics)) {
        return false;
    }
    EACH (topic, topics) {
        const struct topic_ends *ends =
            gauge_topic(&description->gauge, topic->topic_id, BYTES_NULL);
        if (ends == NULL) {
            return false;
        }
        EACH (partition, topic->partitions) {
            row_of(description, ends, partition->partition_index)->committed =
                partition->committed_offset;
        }
    }
    return true;
}

static bool gather_owners(struct description *description)
{
    EACH (member, description->portrait) {
        EACH (topic, member->assignment) {
            const struct topic_ends *ends =
                gauge_topic(&description->gauge, (struct uuid){0}, topic->topic);

            /* A classic group's leader can assign what does not exist. */
            if (ends == NULL && description->gauge.router->status == EXIT_UNANSWERED) {
                return false;
            }
            for (size_t i = 0; ends != NULL && i < topic->partitions.count; i++) {
                row_of(description, ends, topic->partitions.items[i])->owner = member;
            }
        }
    }
    return true;
}

static void write_members(const struct portrait *portrait, struct buffer *out)
{
    struct table table = {.columns = 5};
    table_add_words(&table, "MEMBER INSTANCE CLIENT HOST PARTITIONS");
    EACH (member, *portrait) {
        size_t count = 0;
        EACH (topic, member->assignment) {
            count += topic->partitions.count;
        }
        table_add(&table, member->id);
        table_add(&table, member->instance_id);
        table_add(&table, member->client_id);
        table_add(&table, member->host);
        table_add_number(&table, (int64_t)count);
    }
    buffer_put(out, BYTES("\n"));
    table_finish(&table, out);
}

static void write_description(const struct description *description, struct invocation *invocation)
{
    struct table table = {.columns = 6};
    int64_t total = 0;
    table_add_words(&table, "TOPIC PARTITION COMMITTED END LAG MEMBER");
    MAP_EACH (entry, &description->rows) {
        const struct row *row = entry->value;
        const int64_t end = topic_end(row->topic, row->index);
        total = lag_add(total, lag_between(row->committed, end));
        table_add(&table, row->topic->route.name);
        table_add_number(&table, row->index);
        table_add_known(&table, row->committed);
        table_add_known(&table, end);
        table_add_known(&table, lag_between(row->committed, end));
        table_add(&table, row->owner != NULL ? row->owner->id : BYTES_NULL);
    }

    const struct portrait *portrait = &description->portrait;
    command_say(invocation, "Group %.*s: %.*s, lag %" PRId64,
                BYTES_ARG(description->coordinator.key), BYTES_ARG(portrait->state), total);
    command_say(invocation, "Coordinator %d, %s protocol%s%.*s", description->coordinator.node_id,
                portrait->protocol, portrait->assignor.size > 0 ? ", assignor " : "",
                BYTES_ARG(portrait->assignor));
    command_say(invocation, "%s", "");
    table_finish(&table, &invocation->output);
    if (portrait->count > 0) {
        write_members(portrait, &invocation->output);
    }
}

static bool describe(struct router *router)
{
    struct description description = {
        .gauge = {.router = router},
        .coordinator = {router, COORDINATOR_OF_GROUP,
                        bytes_of(router->invocation->arguments.operands.items[0]), -1},
    };
    const bool ok = portrait_fetch(&description.portrait, &description.coordinator) &&
                    gather_offsets(&description) && gather_owners(&description);
    if (ok) {
        write_description(&description, router->invocation);
    }
    gauge_deinit(&description.gauge);
    map_deinit(&description.rows);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    return router_run(invocation, describe);
}

const struct command group_describe_command = {
    .group = "group",
    .name = "describe",
    .synopsis = " GROUP [OPTION]...",
    .summary = "show a group's members, offsets and lag",
    .help = "Shows each partition that the group has committed in or assigned, and its members.\n\n"
            "Example:\n"
            "  ballast group describe billing\n",
    .options = BROKER_OPTIONS,
    .operands = OPERANDS_ONE,
    .run = run,
};
