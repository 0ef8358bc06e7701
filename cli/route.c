#include "cli/route.h"

#include "metadata/topic.h"

static bool take_topic(struct route *route, const struct metadata_response_topic *topic,
                       struct arena *arena)
{
    struct router *router = route->router;
    if (topic->error_code != KAFKA_NONE) {
        const struct bytes subject = arena_format(arena, "topic %.*s", BYTES_ARG(route->name));
        return router_refused(router, topic->error_code, subject, BYTES_NULL);
    }
    if (route->count > 0 && !uuid_equal(route->id, topic->topic_id)) {
        error_set(&router->failure, "topic %.*s has been deleted and made again",
                  BYTES_ARG(route->name));
        return router_fail(router, EXIT_FAILED);
    }
    if (topic->partitions.count < route->least_count) {
        router->client.chosen = NULL;
        return router_refused(router, KAFKA_LEADER_NOT_AVAILABLE, route->name, BYTES_NULL);
    }
    struct arena *lasting = &router->invocation->arena;
    if (route->count == 0) {
        route->name = arena_copy(lasting, topic->name);
        route->id = topic->topic_id;
        route->may_create = false;
    }
    if (topic->partitions.count > route->count) {
        struct route_partition *items =
            arena_alloc(lasting, topic->partitions.count, sizeof *items);
        for (size_t i = 0; i < route->count; i++) {
            items[i] = route->items[i];
        }
        route->items = items;
        route->count = topic->partitions.count;
    }
    EACH (partition, topic->partitions) {
        if ((size_t)partition->partition_index < route->count) {
            route->items[partition->partition_index].leader = partition->leader_id;
        }
    }
    route->is_stale = false;
    return true;
}

static bool refresh(void *context)
{
    struct route *route = context;
    struct arena arena = {0};
    struct metadata_request request = {.allow_auto_topic_creation = route->may_create};
    struct metadata_request_topic *topic =
        metadata_request_topic_array_push(&request.topics, &arena);
    topic->name = route->name;
    if (bytes_is_null(route->name)) {
        topic->topic_id = route->id;
    }
    const struct metadata_response *response = router_ask_metadata(route->router, &request, &arena);
    const bool ok = response != NULL && response->topics.count == 1 &&
                    take_topic(route, response->topics.items, &arena);
    arena_deinit(&arena);
    return ok;
}

bool route_load(struct route *route)
{
    struct router *router = route->router;
    if (!bytes_is_null(route->name) && !topic_name_check(route->name, &router->failure)) {
        error_wrap(&router->failure, "\"%.*s\"", BYTES_ARG(route->name));
        return router_fail(router, EXIT_MISUSED);
    }
    return router_persist(router, refresh, route);
}

struct int32_array route_all(const struct route *route)
{
    struct int32_array indexes;
    int32_array_alloc(&indexes, &route->router->invocation->arena, route->count);
    for (size_t i = 0; i < route->count; i++) {
        indexes.items[i] = (int32_t)i;
    }
    return indexes;
}

bool route_parse_index(const struct route *route, struct bytes text, int32_t *index)
{
    int64_t number = 0;
    if (!bytes_to_int64(text, &number) || number < 0 || number >= (int64_t)route->count) {
        error_set(&route->router->failure, "topic %.*s has partitions 0 to %zu, and no \"%.*s\"",
                  BYTES_ARG(route->name), route->count - 1, BYTES_ARG(text));
        return router_fail(route->router, EXIT_FAILED);
    }
    *index = (int32_t)number;
    return true;
}

bool route_choose(struct route *route, struct int32_array *indexes)
{
    const char *only = arguments_text(&route->router->invocation->arguments, OPTION_PARTITION);
    *indexes = route_all(route);
    if (only == NULL) {
        return true;
    }
    indexes->count = 1;
    return route_parse_index(route, bytes_of(only), indexes->items);
}

bool route_settle(struct route *route, int32_t index, enum kafka_error code, struct bytes message)
{
    if ((size_t)index >= route->count || !route->items[index].is_due) {
        return false;
    }
    if (code == KAFKA_NONE) {
        route->items[index].is_due = false;
        return true;
    }
    if (route->is_refused) {
        return false;
    }
    struct string subject = string_format("%.*s-%d", BYTES_ARG(route->name), index);
    router_refused(route->router, code, string_bytes(subject), message);
    string_deinit(&subject);

    /* That broker may not have heard of the topic yet. If it is gone, Metadata will say so. */
    if (code == KAFKA_UNKNOWN_TOPIC_ID || code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION) {
        route->router->status = EXIT_UNANSWERED;
    }
    route->is_refused = route->router->status != EXIT_UNANSWERED;
    return false;
}

struct tour {
    struct route *route;
    struct int32_array indexes;
    const struct visit *visit;
};

static void address_leaders(const struct tour *tour, struct arena *arena)
{
    struct route *route = tour->route;
    struct client *client = &route->router->client;
    struct int32_array *shares = arena_alloc(arena, client->count, sizeof *shares);
    EACH (index, tour->indexes) {
        const struct peer *leader = router_peer(route->router, route->items[*index].leader);
        if (leader == NULL) {
            route_settle(route, *index, KAFKA_LEADER_NOT_AVAILABLE, BYTES_NULL);
        } else if (route->items[*index].is_due) {
            *int32_array_push(&shares[leader - client->items], arena) = *index;
        }
    }
    for (size_t i = 0; i < client->count; i++) {
        if (shares[i].count > 0) {
            client->items[i].request = tour->visit->ask(tour->visit->context, shares[i], arena);
        }
    }
}

static bool hear_leaders(const struct tour *tour)
{
    struct route *route = tour->route;
    EACH (peer, route->router->client) {
        if (peer->response != NULL && !tour->visit->hear(tour->visit->context, peer->response)) {
            return false;
        }
    }
    if (route->is_refused) {
        return false;
    }
    EACH (index, tour->indexes) {
        if (route->items[*index].is_due) {
            const struct peer *leader = router_peer(route->router, route->items[*index].leader);
            route->is_stale = true;
            return leader != NULL && leader->response == NULL
                       ? router_unanswered(route->router, leader)
                       : router_fail(route->router, EXIT_UNANSWERED);
        }
    }
    return true;
}

static bool go_round(void *context)
{
    const struct tour *tour = context;
    if (tour->route->is_stale && !refresh(tour->route)) {
        return false;
    }
    struct arena arena = {0};
    address_leaders(tour, &arena);
    client_ask_each(&tour->route->router->client, tour->visit->api, &arena);
    const bool ok = hear_leaders(tour);
    arena_deinit(&arena);
    return ok;
}

bool route_visit(struct route *route, struct int32_array indexes, const struct visit *visit)
{
    EACH (index, indexes) {
        route->items[*index].is_due = true;
    }
    return router_persist(route->router, go_round, &(struct tour){route, indexes, visit});
}
