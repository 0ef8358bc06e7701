#include "broker/api/admin_apis.h"
#include "broker/partition/target.h"
#include "metadata/topic.h"
#include "storage/log/producers.h"

struct survey {
    const struct log_access *access;
    struct request *request;
    struct map seen; /* By log. Repeats would let a small request ask for a huge answer. */
};

static void list_producers(const struct log *log, struct arena *arena,
                           struct describe_producers_response_producer_array *out)
{
    const struct producer_standings standings = producers_list(log_producers(log), arena);
    describe_producers_response_producer_array_alloc(out, arena, standings.count);
    for (size_t i = 0; i < standings.count; i++) {
        out->items[i].producer_id = standings.items[i].id;
        out->items[i].producer_epoch = standings.items[i].epoch;
        out->items[i].last_sequence = standings.items[i].last_sequence;
        out->items[i].last_timestamp = standings.items[i].last_timestamp_ms;
        out->items[i].coordinator_epoch = standings.items[i].coordinator_epoch;
        out->items[i].current_txn_start_offset = standings.items[i].transaction_offset;
    }
}

/* A follower answers too, from its own log. */
static enum kafka_error describe(struct survey *survey, struct bytes name,
                                 struct describe_producers_response_partition *out)
{
    struct error ignored;
    if (!topic_name_check(name, &ignored)) {
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    if (!request_may(survey->request, ACL_READ, acl_topic(name))) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    const struct image_topic *topic = image_topic_by_name(survey->access->image, name);
    const struct target target =
        target_find(survey->access->partitions, topic, out->partition_index, ANY_LEADER_EPOCH);
    const bool follows = target.partition != NULL && partition_is_follower(target.partition);
    if (target.error != KAFKA_NONE && !follows) {
        return target.error;
    }
    const struct log_id id = partition_id(target.partition);
    if (map_put(&survey->seen, bytes_at(&id, sizeof id), survey) != NULL) {
        return KAFKA_INVALID_REQUEST;
    }
    list_producers(partition_log(target.partition), request_arena(survey->request),
                   &out->active_producers);
    return KAFKA_NONE;
}

enum api_outcome api_describe_producers(struct log_access *access, struct request *request,
                                        const struct describe_producers_request *in,
                                        struct describe_producers_response *out)
{
    struct arena *arena = request_arena(request);
    struct survey survey = {.access = access, .request = request};
    EACH (asked, in->topics) {
        struct describe_producers_response_topic *topic =
            describe_producers_response_topic_array_push(&out->topics, arena);
        topic->name = asked->name;
        EACH (index, asked->partition_indexes) {
            struct describe_producers_response_partition *partition =
                describe_producers_response_partition_array_push(&topic->partitions, arena);
            partition->partition_index = *index;
            partition->error_code = describe(&survey, asked->name, partition);
            if (partition->error_code != KAFKA_NONE) {
                partition->error_message = bytes_of(kafka_error_text(partition->error_code));
            }
        }
    }
    map_deinit(&survey.seen);
    return API_REPLY;
}
