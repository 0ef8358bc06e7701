#include "cli/membership.h"

#include "protocol/messages/consumer_group_heartbeat.h"

enum {
    REBALANCE_TIMEOUT_MS = 300000,
    EPOCH_LEAVING = -1,
};

void membership_init(struct membership *membership, const struct route *route, struct bytes group)
{
    struct loop *loop = route->router->client.loop;
    *membership =
        (struct membership){.coordinator = {route->router, COORDINATOR_OF_GROUP, group, -1},
                            .route = route,
                            .id = uuid_format(loop_random_uuid(loop)),
                            .due = loop_now(loop)};
}

bool membership_is_due(const struct membership *membership)
{
    return !instant_before(loop_now(membership->route->router->client.loop), membership->due);
}

static bool is_fencing(enum kafka_error code)
{
    return code == KAFKA_UNKNOWN_MEMBER_ID || code == KAFKA_FENCED_MEMBER_EPOCH ||
           code == KAFKA_STALE_MEMBER_EPOCH;
}

static bool commit(struct membership *membership, const int64_t *offsets, enum kafka_error *error)
{
    const struct commit commit = {bytes_of(membership->id.text), membership->epoch,
                                  membership->route, membership->owned, offsets};
    *error = KAFKA_NONE;
    return membership->owned.count == 0 ||
           coordinator_commit(&membership->coordinator, &commit, error);
}

static enum kafka_error heartbeat_error(const void *response)
{
    return ((const struct consumer_group_heartbeat_response *)response)->error_code;
}

/* It says everything each time, so that an answer which is lost does no harm. */
static bool send_heartbeat(struct membership *membership, int32_t epoch, struct errand *errand)
{
    struct consumer_group_heartbeat_request *request =
        message_new(consumer_group_heartbeat_api.request, errand->arena);
    request->group_id = membership->coordinator.key;
    request->member_id = bytes_of(membership->id.text);
    request->member_epoch = epoch;
    request->rebalance_timeout_ms = REBALANCE_TIMEOUT_MS;
    *string_array_push(&request->subscribed_topic_names, errand->arena) = membership->route->name;
    request->topic_partitions.is_null = false;
    if (membership->owned.count > 0) {
        *topic_partitions_array_push(&request->topic_partitions, errand->arena) =
            (struct topic_partitions){membership->route->id, membership->owned};
    }
    errand->api = &consumer_group_heartbeat_api;
    errand->request = request;
    errand->error_of = heartbeat_error;
    return coordinator_ask(&membership->coordinator, errand);
}

/* Returns whether that changes what it owns. */
static bool take_assignment(struct membership *membership, struct topic_partitions_array topics)
{
    struct int32_array assigned = {0};
    EACH (topic, topics) {
        if (uuid_equal(topic->topic_id, membership->route->id)) {
            assigned = topic->partitions;
        }
    }
    if (int32_arrays_equal(assigned, membership->owned)) {
        return false;
    }
    membership->owned.count = 0;
    EACH (index, assigned) {
        *int32_array_push(&membership->owned, &membership->route->router->invocation->arena) =
            *index;
    }
    return true;
}

static bool hear_heartbeat(struct membership *membership, const struct errand *errand,
                           bool *has_changed)
{
    const struct consumer_group_heartbeat_response *response = errand->response;
    const struct instant now = loop_now(membership->route->router->client.loop);
    if (is_fencing(errand->error)) {
        membership->epoch = 0;
        *has_changed = take_assignment(membership, (struct topic_partitions_array){0});
        return true;
    }
    if (!coordinator_accepts(&membership->coordinator, errand->error)) {
        return false;
    }
    membership->epoch = response->member_epoch;
    *has_changed = response->has_assignment &&
                   take_assignment(membership, response->assignment.topic_partitions);

    /* Others wait for what this member gives up until it has said so. */
    membership->due = instant_after(now, *has_changed ? 0 : response->heartbeat_interval_ms);
    return true;
}

bool membership_beat(struct membership *membership, const int64_t *offsets, bool *has_changed)
{
    struct arena arena = {0};
    struct errand errand = {.arena = &arena};
    enum kafka_error error = KAFKA_NONE;
    const bool ok = commit(membership, offsets, &error) &&
                    (is_fencing(error) || coordinator_accepts(&membership->coordinator, error)) &&
                    send_heartbeat(membership, membership->epoch, &errand) &&
                    hear_heartbeat(membership, &errand, has_changed);
    arena_deinit(&arena);
    return ok;
}

bool membership_leave(struct membership *membership, const int64_t *offsets)
{
    struct arena arena = {0};
    enum kafka_error error = KAFKA_NONE;
    const bool ok = (offsets == NULL || commit(membership, offsets, &error)) &&
                    send_heartbeat(membership, EPOCH_LEAVING, &(struct errand){.arena = &arena}) &&
                    coordinator_accepts(&membership->coordinator, error);
    arena_deinit(&arena);
    return ok;
}
