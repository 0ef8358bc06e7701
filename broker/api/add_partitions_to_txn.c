#include "broker/api/txn_request.h"
#include "broker/cluster/services.h"

#define FIRST_VERSION_WITH_FENCED 2

/* Gives the error to each partition that has none. */
static void fill(void *response, const struct txn_answer *answer)
{
    const struct add_partitions_to_txn_response *out = response;
    EACH (topic, out->topics) {
        EACH (partition, topic->partitions) {
            if (partition->error_code == KAFKA_NONE) {
                partition->error_code = answer->error;
            }
        }
    }
}

static enum kafka_error check_topic(const struct request *request, struct bytes id,
                                    struct bytes name, const struct image_topic *topic)
{
    if (!txn_request_may_write(request, id)) {
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    if (!request_may(request, ACL_WRITE, acl_topic(name)) ||
        (topic != NULL && topic->record.is_internal)) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    return topic != NULL ? KAFKA_NONE : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
}

/* Lists the topic's partitions in `out`, and the valid ones in `ask`. False if any is not. */
static bool resolve(const struct image *image, struct request *request, struct bytes id,
                    const struct add_partitions_to_txn_request_topic *in,
                    struct add_partitions_to_txn_response_topic *out, struct txn_ask *ask)
{
    struct arena *arena = request_arena(request);
    const struct image_topic *topic = image_topic_by_name(image, in->name);
    const enum kafka_error topic_error = check_topic(request, id, in->name, topic);
    bool is_valid = true;
    out->name = in->name;
    EACH (index, in->partitions) {
        enum kafka_error error = topic_error;
        if (error == KAFKA_NONE && image_partition(topic, *index) == NULL) {
            error = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        }
        *add_partitions_to_txn_response_partition_array_push(&out->partitions, arena) =
            (struct add_partitions_to_txn_response_partition){*index, error};
        is_valid &= error == KAFKA_NONE;

        /* One past the limit is enough to be refused. */
        if (error == KAFKA_NONE && ask->partitions.count <= TXN_MAX_PARTITIONS) {
            *txn_partition_array_push(&ask->partitions, arena) =
                (struct txn_partition){topic->record.topic_id, *index};
        }
    }
    return is_valid;
}

enum api_outcome api_add_partitions_to_txn(struct txn_access *access, struct request *request,
                                           const struct add_partitions_to_txn_request *in,
                                           struct add_partitions_to_txn_response *out)
{
    struct txn_ask ask = {
        .verb = TXN_ADD,
        .producer = {in->producer_id, in->producer_epoch},
        .metadata_version = cluster_metadata_version(access->cluster),
    };
    bool is_valid = txn_request_may_write(request, in->transactional_id);
    add_partitions_to_txn_response_topic_array_alloc(&out->topics, request_arena(request),
                                                     in->topics.count);
    for (size_t i = 0; i < in->topics.count; i++) {
        is_valid &= resolve(access->image, request, in->transactional_id, &in->topics.items[i],
                            &out->topics.items[i], &ask);
    }
    if (!is_valid) {
        fill(out, &(struct txn_answer){.error = KAFKA_OPERATION_NOT_ATTEMPTED});
        return API_REPLY;
    }
    return txn_request_ask(access, request, in->transactional_id, ask,
                           (struct txn_reply){fill, out, FIRST_VERSION_WITH_FENCED});
}
