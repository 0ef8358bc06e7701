#include "cli/position.h"

#include <time.h>

#include "protocol/messages/list_offsets.h"

/* Kafka's stand-ins for a timestamp. */
enum {
    LATEST = -1,
    EARLIEST = -2,
};

static bool parse_time(const char *text, int64_t *time_ms)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S%z", &fields);
    const int64_t zone_seconds = fields.tm_gmtoff;
    *time_ms = ((int64_t)timegm(&fields) - zone_seconds) * 1000;
    return rest != NULL && *rest == '\0' && *time_ms >= 0;
}

static bool parse_count(const char *text, int64_t *count)
{
    return *text >= '0' && *text <= '9' && bytes_to_int64(bytes_of(text), count);
}

bool position_parse(struct position *position, const char *text, struct error *err)
{
    int64_t value = 0;
    if (strcmp(text, "start") == 0 || strcmp(text, "end") == 0) {
        *position = (struct position){.kind = *text == 's' ? POSITION_START : POSITION_END};
    } else if (parse_count(text, &value)) {
        *position = (struct position){POSITION_OFFSET, .value = value};
    } else if ((*text == '+' || *text == '-') && parse_count(text + 1, &value) && value > 0) {
        *position = (struct position){POSITION_SHIFT, .value = *text == '-' ? -value : value};
    } else if (*text == '@' ? parse_count(text + 1, &value) : parse_time(text, &value)) {
        *position = (struct position){POSITION_TIME, .value = value};
    } else {
        return error_set(err,
                         "\"%s\" is not start, end, an offset, +N, -N, @MILLISECONDS, or a time "
                         "with its zone such as 2027-01-31T08:00:00Z",
                         text);
    }
    return true;
}

struct search {
    struct route *route;
    int64_t timestamp;
    bool is_stable;
    int64_t *offsets;
};

static const void *ask(void *context, struct int32_array indexes, struct arena *arena)
{
    const struct search *search = context;
    struct list_offsets_request *request = message_new(list_offsets_api.request, arena);
    request->replica_id = -1;
    request->isolation_level = search->is_stable ? 1 : 0;
    struct list_offsets_request_topic *topic =
        list_offsets_request_topic_array_push(&request->topics, arena);
    topic->name = search->route->name;
    EACH (index, indexes) {
        struct list_offsets_request_partition *partition =
            list_offsets_request_partition_array_push(&topic->partitions, arena);
        partition->partition_index = *index;
        partition->timestamp = search->timestamp;
    }
    return request;
}

static bool hear(void *context, const void *answer)
{
    const struct search *search = context;
    const struct list_offsets_response *response = answer;
    EACH (topic, response->topics) {
        EACH (partition, topic->partitions) {
            const int32_t index = partition->partition_index;
            /* If no record is as late as that time, what the caller has put there stays. */
            if (route_settle(search->route, index, partition->error_code, BYTES_NULL) &&
                partition->offset >= 0) {
                search->offsets[index] = partition->offset;
            }
        }
    }
    return true;
}

static bool look_up(struct route *route, struct int32_array indexes, int64_t timestamp,
                    bool is_stable, int64_t *offsets)
{
    struct search search = {.route = route, .timestamp = timestamp, .is_stable = is_stable};
    search.offsets = offsets;
    return route_visit(route, indexes, &(struct visit){&list_offsets_api, &search, ask, hear});
}

static int64_t place_within(struct position position, int64_t from, int64_t start, int64_t end)
{
    if (position.kind == POSITION_OFFSET) {
        return MIN(MAX(position.value, start), end);
    }
    if (from < 0) {
        from = position.value < 0 ? end : start;
    }
    return from + MIN(MAX(position.value, start - from), end - from);
}

bool position_resolve(struct position position, struct route *route, struct int32_array indexes,
                      int64_t *offsets)
{
    if (position.kind == POSITION_START || position.kind == POSITION_END) {
        return look_up(route, indexes, position.kind == POSITION_END ? LATEST : EARLIEST,
                       position.is_stable, offsets);
    }
    if (position.kind == POSITION_TIME) {
        return look_up(route, indexes, LATEST, false, offsets) &&
               look_up(route, indexes, position.value, false, offsets);
    }
    int64_t *starts = memory_zeroed(route->count, sizeof *starts);
    int64_t *ends = memory_zeroed(route->count, sizeof *ends);
    const bool is_stable = position.is_stable && position.kind == POSITION_SHIFT;
    const bool ok = look_up(route, indexes, EARLIEST, false, starts) &&
                    look_up(route, indexes, LATEST, is_stable, ends);
    EACH (index, indexes) {
        offsets[*index] = place_within(position, offsets[*index], starts[*index], ends[*index]);
    }
    memory_free(starts);
    memory_free(ends);
    return ok;
}
