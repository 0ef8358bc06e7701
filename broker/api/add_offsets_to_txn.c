#include "broker/api/txn_request.h"
#include "broker/cluster/services.h"
#include "broker/coordinator/key_hash.h"
#include "metadata/topic.h"

#define FIRST_VERSION_WITH_FENCED 2

static void fill(void *response, const struct txn_answer *answer)
{
    ((struct add_offsets_to_txn_response *)response)->error_code = answer->error;
}

static enum kafka_error check(const struct request *request,
                              const struct add_offsets_to_txn_request *in,
                              const struct image_topic *offsets)
{
    if (!txn_request_may_write(request, in->transactional_id)) {
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    if (!request_may(request, ACL_READ, acl_group(in->group_id))) {
        return KAFKA_GROUP_AUTHORIZATION_FAILED;
    }
    return offsets != NULL ? KAFKA_NONE : KAFKA_COORDINATOR_NOT_AVAILABLE;
}

enum api_outcome api_add_offsets_to_txn(struct txn_access *access, struct request *request,
                                        const struct add_offsets_to_txn_request *in,
                                        struct add_offsets_to_txn_response *out)
{
    const struct image_topic *offsets = image_topic_by_name(access->image, OFFSETS_TOPIC_NAME);
    out->error_code = check(request, in, offsets);
    if (out->error_code != KAFKA_NONE) {
        return API_REPLY;
    }
    struct txn_ask ask = {
        .verb = TXN_ADD,
        .producer = {in->producer_id, in->producer_epoch},
        .metadata_version = cluster_metadata_version(access->cluster),
    };
    *txn_partition_array_push(&ask.partitions, request_arena(request)) = (struct txn_partition){
        offsets->record.topic_id,
        key_hash_partition(in->group_id, offsets->record.partition_count),
    };
    return txn_request_ask(access, request, in->transactional_id, ask,
                           (struct txn_reply){fill, out, FIRST_VERSION_WITH_FENCED});
}
