#include "broker/api/authorized_operations.h"
#include "broker/api/distinct.h"
#include "broker/api/group_apis.h"

/* Longer than a write takes to fail, and shorter than a client waits. */
#define STORE_WAIT_MS 20000

enum {
    MEMBER_TYPE_CLASSIC = 0,
    MEMBER_TYPE_CONSUMER = 1
};

/* False if it has a topic that the client may not see. */
static bool describe_holdings(struct request *request, const struct image *image,
                              const struct holdings *holdings,
                              struct consumer_group_describe_response_assignment *out)
{
    struct arena *arena = request_arena(request);
    const struct topic_partitions_array topics = holdings_to_ids(holdings, arena);
    EACH (held, topics) {
        const struct image_topic *topic = image_topic_by_id(image, held->topic_id);
        if (topic == NULL) {
            continue;
        }
        if (!request_may(request, ACL_DESCRIBE, acl_topic(topic->record.name))) {
            return false;
        }
        *consumer_group_describe_response_topic_array_push(&out->topic_partitions, arena) =
            (struct consumer_group_describe_response_topic){
                held->topic_id, arena_copy(arena, topic->record.name), held->partitions};
    }
    return true;
}

static bool describe_member(struct request *request, const struct image *image,
                            const struct member *member,
                            struct consumer_group_describe_response_member *out)
{
    struct arena *arena = request_arena(request);
    const struct consumer *consumer = member->consumer;
    *out = (struct consumer_group_describe_response_member){
        .member_id = arena_copy(arena, string_bytes(member->id)),
        .instance_id = arena_copy(arena, string_bytes(member->instance_id)),
        .rack_id = arena_copy(arena, string_bytes(consumer->rack)),
        .member_epoch = consumer->epoch,
        .client_id = arena_copy(arena, string_bytes(member->profile.client_id)),
        .client_host = arena_copy(arena, string_bytes(member->profile.client_host)),
        .subscribed_topic_regex = arena_copy(arena, consumer->subscription->regex),
        .member_type = consumer_is_classic(consumer) ? MEMBER_TYPE_CLASSIC : MEMBER_TYPE_CONSUMER,
    };
    EACH (name, consumer->subscription->names) {
        *string_array_push(&out->subscribed_topic_names, arena) = arena_copy(arena, *name);
    }
    return describe_holdings(request, image, &consumer->assigned, &out->assignment) &&
           describe_holdings(request, image, &consumer->target, &out->target_assignment);
}

static enum kafka_error describe_consumers(struct request *request,
                                           const struct consumer_group *group,
                                           struct consumer_group_describe_response_group *out)
{
    struct consumer_group_describe_response_member_array members = {0};
    MAP_EACH (entry, &group->roster.members) {
        if (!describe_member(request, group->parts.image, entry->value,
                             consumer_group_describe_response_member_array_push(
                                 &members, request_arena(request)))) {
            return KAFKA_TOPIC_AUTHORIZATION_FAILED;
        }
    }
    out->group_state = bytes_of(consumer_group_state_name(group));
    out->group_epoch = group->epoch;
    out->assignment_epoch = group->target_epoch;
    out->assignor_name = assignor_name(consumer_group_assignor(group));
    out->members = members;
    return KAFKA_NONE;
}

static enum kafka_error describe(const struct groups *groups, struct request *request,
                                 struct consumer_group_describe_response_group *out)
{
    if (!groups_offer_consumer_protocol(groups)) {
        return KAFKA_UNSUPPORTED_VERSION;
    }
    if (!request_may(request, ACL_DESCRIBE, acl_group(out->group_id))) {
        return KAFKA_GROUP_AUTHORIZATION_FAILED;
    }
    const struct group *group = NULL;
    const enum kafka_error error = out->group_id.size > 0
                                       ? groups_find(groups, out->group_id, &group)
                                       : KAFKA_INVALID_GROUP_ID;
    if (error != KAFKA_NONE) {
        return error;
    }
    if (group != NULL && group->consumers != NULL) {
        return describe_consumers(request, group->consumers, out);
    }
    out->error_message =
        arena_format(request_arena(request), "Group %.*s %s.", BYTES_ARG(out->group_id),
                     group != NULL ? "is not a consumer group" : "not found");
    return KAFKA_GROUP_ID_NOT_FOUND;
}

/* Members change before their records are committed, so a description waits for those. */
struct descriptions {
    struct consumer_group_describe_response *out;
    struct group_call *calls; /* One for each group of `out`. */
    size_t final_count;
};

static enum api_outcome resume(void *state, struct request *request)
{
    struct descriptions *descriptions = state;
    const struct consumer_group_describe_response_group_array groups = descriptions->out->groups;
    for (size_t *at = &descriptions->final_count; *at < groups.count; (*at)++) {
        const struct group_call *call = &descriptions->calls[*at];
        const bool is_waiting = list_is_linked(&call->node);
        if (is_waiting && !request_expired(request)) {
            return request_keep_waiting(request);
        }
        struct consumer_group_describe_response_group *described = &groups.items[*at];
        const enum kafka_error error =
            is_waiting ? KAFKA_COORDINATOR_NOT_AVAILABLE : described->error_code;
        if (call->error != NULL && error != KAFKA_NONE) {
            const struct bytes group_id = described->group_id;
            *described = (struct consumer_group_describe_response_group){0};
            consumer_group_describe_response_group_init(described);
            described->group_id = group_id;
            described->error_code = error;
        }
    }
    return API_REPLY;
}

static void release(void *state)
{
    const struct descriptions *descriptions = state;
    for (size_t i = 0; i < descriptions->out->groups.count; i++) {
        list_remove(&descriptions->calls[i].node);
    }
}

enum api_outcome api_consumer_group_describe(struct groups *groups, struct request *request,
                                             const struct consumer_group_describe_request *in,
                                             struct consumer_group_describe_response *out)
{
    struct arena *arena = request_arena(request);
    const struct string_array ids = distinct_names(request, in->group_ids);
    struct group_call *calls = arena_alloc(arena, ids.count, sizeof *calls);
    consumer_group_describe_response_group_array_alloc(&out->groups, arena, ids.count);
    bool must_wait = false;
    for (size_t i = 0; i < ids.count; i++) {
        struct consumer_group_describe_response_group *described = &out->groups.items[i];
        described->group_id = ids.items[i];
        described->error_code = describe(groups, request, described);
        if (described->error_code != KAFKA_NONE) {
            continue;
        }
        if (in->include_authorized_operations) {
            described->authorized_operations =
                authorized_operations(request, acl_group(described->group_id));
        }
        calls[i].error = &described->error_code;
        groups_await_store(groups, described->group_id, &calls[i]);
        calls[i].wake = request_wake_task(request);
        must_wait |= !calls[i].is_answered;
    }
    if (!must_wait) {
        return API_REPLY;
    }
    struct descriptions *descriptions = ARENA_NEW(arena, struct descriptions);
    *descriptions = (struct descriptions){.out = out, .calls = calls};
    return request_park(request, (struct parking){resume, release, descriptions, STORE_WAIT_MS});
}
