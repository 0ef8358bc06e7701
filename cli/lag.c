#include "cli/lag.h"

#include "cli/position.h"

static bool measure(struct topic_ends *topic)
{
    struct route *route = &topic->route;
    struct arena *arena = &route->router->invocation->arena;
    if (!route_load(route)) {
        return false;
    }
    topic->ends = arena_alloc(arena, route->count, sizeof *topic->ends);
    struct int32_array led = {0};
    for (size_t i = 0; i < route->count; i++) {
        topic->ends[i] = NO_OFFSET;
        if (route->items[i].leader >= 0) {
            *int32_array_push(&led, arena) = (int32_t)i;
        }
    }
    topic->count = route->count;
    return position_resolve((struct position){.kind = POSITION_END}, route, led, topic->ends);
}

const struct topic_ends *gauge_topic(struct gauge *gauge, struct uuid id, struct bytes name)
{
    /* No topic's name has a slash. */
    struct arena *arena = &gauge->router->invocation->arena;
    const struct bytes key =
        uuid_is_none(id) ? name : arena_format(arena, "/%s", uuid_format(id).text);
    struct topic_ends *topic = map_get(&gauge->topics, key);
    if (topic != NULL) {
        return topic;
    }
    topic = ARENA_NEW(arena, struct topic_ends);
    topic->route = (struct route){
        .router = gauge->router, .id = id, .name = uuid_is_none(id) ? name : BYTES_NULL};
    if (!measure(topic)) {
        return NULL;
    }
    map_put(&gauge->topics, key, topic);
    return topic;
}

void gauge_deinit(struct gauge *gauge)
{
    map_deinit(&gauge->topics);
}

int64_t topic_end(const struct topic_ends *topic, int32_t index)
{
    return (size_t)index < topic->count ? topic->ends[index] : NO_OFFSET;
}

int64_t lag_between(int64_t committed, int64_t end)
{
    return committed < 0 || end < 0 ? NO_OFFSET : MAX(end - committed, 0);
}

int64_t lag_add(int64_t total, int64_t lag)
{
    return lag < 0 ? total : MAX(total, 0) + lag;
}
