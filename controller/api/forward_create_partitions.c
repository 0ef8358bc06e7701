#include "controller/api/apis.h"

static enum kafka_error plan_topic(const struct forward_create_partitions_request *in,
                                   const struct forward_create_partitions_request_topic *wish,
                                   struct sites sites, struct batch *batch, struct error *err)
{
    const struct image_topic *topic = image_topic_by_name(&batch->state->image, wish->name);
    if (topic == NULL) {
        error_set(err, "there is no such topic");
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (in->is_repeat && !in->validate_only &&
        topic->record.partition_count == wish->partition_count) {
        return KAFKA_NONE;
    }
    const enum kafka_error error = added_partitions_check(topic, wish, sites, err);
    if (error == KAFKA_NONE && !in->validate_only) {
        const struct new_topic grown = decide_added_partitions(topic, wish, sites, &batch->arena);
        batch_add_partitions(batch, &grown);
    }
    return error;
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct forward_create_partitions_request *in = petition->in;
    const struct forward_create_partitions_response *out = petition->out;
    const struct sites sites = members_sites(&office->members, &batch->arena);
    for (size_t *at = &petition->planned_count; *at < in->topics.count; (*at)++) {
        const struct forward_create_partitions_request_topic *wish = &in->topics.items[*at];
        if (!batch_has_room_for(batch, wish->name)) {
            return false;
        }
        struct forward_create_partitions_response_result *result = &out->results.items[*at];
        struct error err;
        result->error_code = petition_may(petition, batch, ACL_ALTER, acl_topic(wish->name), &err)
                                 ? plan_topic(in, wish, sites, batch, &err)
                                 : KAFKA_TOPIC_AUTHORIZATION_FAILED;
        if (result->error_code != KAFKA_NONE) {
            result->error_message =
                arena_copy(request_arena(petition->request), bytes_of(err.message));
        }
    }
    return true;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_forward_create_partitions(const struct desk *desk, struct request *request,
                                               const struct forward_create_partitions_request *in,
                                               struct forward_create_partitions_response *out)
{
    forward_create_partitions_response_result_array_alloc(&out->results, request_arena(request),
                                                          in->topics.count);
    return DESK_FORWARD(desk, &type, request, in, out);
}
