#include "controller/api/apis.h"

/* Returns false if the topic must wait for the next batch. */
static bool plan_topic(struct petition *petition,
                       const struct forward_delete_topics_request_topic *wish,
                       struct forward_delete_topics_response_result *result, struct batch *batch)
{
    const struct image *image = &batch->state->image;
    const bool is_by_name = uuid_is_none(wish->topic_id);
    const struct image_topic *topic = is_by_name ? image_topic_by_name(image, wish->name)
                                                 : image_topic_by_id(image, wish->topic_id);
    const struct bytes name = topic != NULL ? topic->record.name : wish->name;
    struct arena *arena = request_arena(petition->request);
    struct error err;
    if (!bytes_is_null(name) && !petition_could(petition, batch, ACL_DELETE, acl_cluster()) &&
        !petition_may(petition, batch, ACL_DELETE, acl_topic(name), &err)) {
        result->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        result->error_message = arena_copy(arena, bytes_of(err.message));
        return true;
    }
    if (topic == NULL) {
        result->error_code = is_by_name ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION : KAFKA_UNKNOWN_TOPIC_ID;
        result->topic_id = wish->topic_id;
        result->name = wish->name;
        return true;
    }
    if (!batch_has_room_for(batch, topic->record.name)) {
        return false;
    }
    result->topic_id = topic->record.topic_id;
    result->name = arena_copy(arena, topic->record.name);
    if (topic->record.is_internal) {
        result->error_code = KAFKA_INVALID_REQUEST;
        result->error_message = BYTES("an internal topic cannot be deleted");
    } else {
        batch_delete_topic(batch, topic);
    }
    return true;
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    (void)office;
    const struct forward_delete_topics_request *in = petition->in;
    const struct forward_delete_topics_response *out = petition->out;
    for (size_t *at = &petition->planned_count; *at < in->topics.count; (*at)++) {
        if (!plan_topic(petition, &in->topics.items[*at], &out->results.items[*at], batch)) {
            return false;
        }
    }
    return true;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_forward_delete_topics(const struct desk *desk, struct request *request,
                                           const struct forward_delete_topics_request *in,
                                           struct forward_delete_topics_response *out)
{
    forward_delete_topics_response_result_array_alloc(&out->results, request_arena(request),
                                                      in->topics.count);
    return DESK_FORWARD(desk, &type, request, in, out);
}
