#include "cli/blockers.h"

#include <inttypes.h>

struct survey {
    struct route *route;
    struct map *found;
};

static const void *ask(void *context, struct int32_array indexes, struct arena *arena)
{
    const struct survey *survey = context;
    struct describe_producers_request *request = message_new(describe_producers_api.request, arena);
    *describe_producers_request_topic_array_push(&request->topics, arena) =
        (struct describe_producers_request_topic){survey->route->name, indexes};
    return request;
}

static void take_partition(const struct survey *survey,
                           const struct describe_producers_response_partition *partition)
{
    struct arena *arena = &survey->route->router->invocation->arena;
    EACH (producer, partition->active_producers) {
        if (producer->current_txn_start_offset >= 0) {
            struct blocker *blocker = ARENA_NEW(arena, struct blocker);
            *blocker = (struct blocker){.index = partition->partition_index, .producer = *producer};
            map_put(survey->found,
                    arena_format(arena, "%010d %019" PRId64, blocker->index,
                                 producer->current_txn_start_offset),
                    blocker);
        }
    }
}

static bool hear(void *context, const void *answer)
{
    const struct survey *survey = context;
    const struct describe_producers_response *response = answer;
    EACH (topic, response->topics) {
        EACH (partition, topic->partitions) {
            if (route_settle(survey->route, partition->partition_index, partition->error_code,
                             partition->error_message)) {
                take_partition(survey, partition);
            }
        }
    }
    return true;
}

static bool ask_leaders(struct route *route, struct int32_array indexes, struct map *found)
{
    struct survey survey = {route, found};
    return route_visit(route, indexes,
                       &(struct visit){&describe_producers_api, &survey, ask, hear});
}

static struct bytes key_of(const int64_t *producer_id)
{
    return bytes_at(producer_id, sizeof *producer_id);
}

static bool ask_coordinators(const struct route *route, const struct map *blockers)
{
    struct int64_array producer_ids = {0};
    MAP_EACH (entry, blockers) {
        *int64_array_push(&producer_ids, &route->router->invocation->arena) =
            ((const struct blocker *)entry->value)->producer.producer_id;
    }
    struct map by_id = {0};
    struct map by_producer = {0};
    const bool ok = transactions_gather(route->router, producer_ids, &by_id);
    MAP_EACH (entry, &by_id) {
        struct transaction *transaction = entry->value;
        map_put(&by_producer, key_of(&transaction->facts->producer_id), transaction);
    }
    MAP_EACH (entry, blockers) {
        struct blocker *blocker = entry->value;
        blocker->owner = map_get(&by_producer, key_of(&blocker->producer.producer_id));
        blocker->is_hanging = blocker->owner == NULL ||
                              !transaction_covers(blocker->owner, route->name, blocker->index);
    }
    map_deinit(&by_producer);
    map_deinit(&by_id);
    return ok;
}

/*
 * One that ended before its coordinator was asked would seem to hang, so the leaders answer twice.
 */
bool blockers_gather(struct route *route, struct int32_array indexes, struct map *found)
{
    struct map later = {0};
    const bool ok = ask_leaders(route, indexes, found) &&
                    (found->count == 0 ||
                     (ask_coordinators(route, found) && ask_leaders(route, indexes, &later)));
    MAP_EACH (entry, found) {
        if (map_get(&later, entry->key) == NULL) {
            map_remove(found, entry->key);
        }
    }
    map_deinit(&later);
    return ok;
}

struct section blockers_begin_section(void)
{
    struct section section = {"transactions", {.columns = 6}};
    table_add_words(&section.table, "PARTITION FIRST-OFFSET PRODUCER EPOCH STATE ID");
    return section;
}

void blocker_add_row(const struct blocker *blocker, struct section *section)
{
    struct table *table = &section->table;
    table_add_number(table, blocker->index);
    table_add_number(table, blocker->producer.current_txn_start_offset);
    table_add_number(table, blocker->producer.producer_id);
    table_add_number(table, blocker->producer.producer_epoch);
    table_add(table,
              blocker->is_hanging ? BYTES("Hanging") : blocker->owner->facts->transaction_state);
    table_add(table, blocker->owner != NULL ? blocker->owner->facts->transactional_id : BYTES_NULL);
}
