#include "broker/api/group_apis.h"
#include "broker/api/group_request.h"

/* Gives an error to each partition whose offset must stay, whatever the group says. */
static void take_topic(const struct groups *groups, struct request *request,
                       const struct offset_delete_request_topic *asked,
                       struct offset_delete_response_topic *answer)
{
    const bool may_read = request_may(request, ACL_READ, acl_topic(asked->name));
    const struct image_topic *topic = image_topic_by_name(groups_image(groups), asked->name);
    answer->name = asked->name;
    EACH (index, asked->partition_indexes) {
        struct offset_delete_response_partition *partition =
            offset_delete_response_partition_array_push(&answer->partitions,
                                                        request_arena(request));
        partition->partition_index = *index;
        if (!may_read) {
            partition->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        } else if (image_partition(topic, *index) == NULL) {
            partition->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        }
    }
}

/* A topic that the request repeats gets one line. */
static void audit(const struct request *request, struct bytes group_id,
                  struct offset_delete_response_topic_array topics)
{
    struct map logged = {0};
    EACH (topic, topics) {
        bool is_granted = false;
        EACH (partition, topic->partitions) {
            is_granted |= partition->error_code == KAFKA_NONE;
        }
        if (is_granted && map_put(&logged, topic->name, topic) == NULL) {
            request_audit(request, KAFKA_NONE, "delete offsets in %.*s of the group \"%.*s\"",
                          BYTES_ARG(topic->name), BYTES_ARG(group_id));
        }
    }
    map_deinit(&logged);
}

enum api_outcome api_offset_delete(struct groups *groups, struct request *request,
                                   const struct offset_delete_request *in,
                                   struct offset_delete_response *out)
{
    if (!request_may(request, ACL_DELETE, acl_group(in->group_id))) {
        out->error_code = KAFKA_GROUP_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    EACH (asked, in->topics) {
        take_topic(groups, request, asked,
                   offset_delete_response_topic_array_push(&out->topics, arena));
    }
    struct deletion *deletion = ARENA_NEW(arena, struct deletion);
    deletion_init(deletion, request_wake_task(request), &out->error_code);
    out->error_code = groups_delete_offsets(groups, in->group_id, out->topics, deletion);
    if (out->error_code != KAFKA_NONE) {
        out->topics.count = 0;
    }
    audit(request, in->group_id, out->topics);
    return group_request_await_deletions(request, deletion, 1);
}
