#include <stdlib.h>

#include "broker/api/distinct.h"
#include "broker/api/txn_apis.h"

static int compare_partitions(const void *left, const void *right)
{
    const struct txn_partition *a = left;
    const struct txn_partition *b = right;
    const int order = bytes_compare(uuid_bytes(&a->topic_id), uuid_bytes(&b->topic_id));
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

/* Leaves out the topics that have been deleted, and those that the client may not know of. */
static void list_partitions(const struct image *image, struct request *request,
                            struct txn_partition_array partitions,
                            struct describe_transactions_response_topic_array *out)
{
    struct arena *arena = request_arena(request);
    if (partitions.count > 0) {
        qsort(partitions.items, partitions.count, sizeof *partitions.items, compare_partitions);
    }
    const struct image_topic *last = NULL;
    EACH (partition, partitions) {
        const struct image_topic *topic = image_topic_by_id(image, partition->topic_id);
        if (topic == NULL || !request_could(request, ACL_DESCRIBE, acl_topic(topic->record.name))) {
            continue;
        }
        if (topic != last) {
            describe_transactions_response_topic_array_push(out, arena)->topic =
                arena_copy(arena, topic->record.name);
            last = topic;
        }
        *int32_array_push(&ARRAY_LAST(*out).partitions, arena) = partition->index;
    }
}

static enum kafka_error describe(const struct txn_access *access, struct request *request,
                                 struct describe_transactions_response_state *out)
{
    if (!request_may(request, ACL_DESCRIBE, acl_transactional_id(out->transactional_id))) {
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    struct txn_description found;
    const enum kafka_error error = transactions_describe(
        access->transactions, out->transactional_id, request_arena(request), &found);
    if (error == KAFKA_NONE) {
        out->transaction_state = bytes_of(txn_phase_name(found.state.phase));
        out->transaction_timeout_ms = found.state.timeout_ms;
        out->transaction_start_time_ms = found.state.started_ms;
        out->producer_id = found.state.producer.id;
        out->producer_epoch = found.state.producer.epoch;
        list_partitions(access->image, request, found.partitions, &out->topics);
    }
    return error;
}

enum api_outcome api_describe_transactions(struct txn_access *access, struct request *request,
                                           const struct describe_transactions_request *in,
                                           struct describe_transactions_response *out)
{
    const struct string_array ids = distinct_names(request, in->transactional_ids);
    EACH (id, ids) {
        struct describe_transactions_response_state *described =
            describe_transactions_response_state_array_push(&out->transaction_states,
                                                            request_arena(request));
        described->transactional_id = *id;
        described->error_code = describe(access, request, described);
    }
    return API_REPLY;
}
