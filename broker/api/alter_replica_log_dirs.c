#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"
#include "metadata/topic.h"

struct placing {
    const struct cluster_parts *parts;
    const struct request *request;
    struct map logged; /* By folder and partition, since a request may repeat them. */

    /* The folder in hand. */
    struct bytes path;
    struct log_store *store;
    enum kafka_error refusal;
};

static void audit(struct placing *placing, struct bytes topic_name,
                  const struct partition_record *partition)
{
    const uintptr_t key[] = {(uintptr_t)placing->store, (uintptr_t)partition};
    if (map_put(&placing->logged, bytes_at(key, sizeof key), placing) == NULL) {
        request_audit(placing->request, KAFKA_NONE, "put %.*s-%d in the folder %.*s",
                      BYTES_ARG(topic_name), partition->index, BYTES_ARG(placing->path));
    }
}

/*
 * As in Kafka, a replica that is not here gets an error, and its folder is remembered: the tool
 * asks before it starts a reassignment, and again until the replica has come.
 */
static enum kafka_error place(struct placing *placing, struct bytes topic_name, int32_t index)
{
    if (topic_name.size > TOPIC_NAME_MAX) {
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    if (placing->refusal != KAFKA_NONE) {
        return placing->refusal;
    }
    const struct cluster_parts *parts = placing->parts;
    const struct image_topic *topic = image_topic_by_name(&parts->view->image, topic_name);
    const struct partition_record *partition = image_partition(topic, index);
    struct log *log = NULL;
    if (partition != NULL) {
        audit(placing, topic_name, partition);
        log = log_dirs_find(parts->logs, (struct log_id){partition->topic_id, index});
    }
    if (log == NULL) {
        log_dirs_prefer(parts->logs, topic_name, index, placing->store);
        return partition != NULL ? KAFKA_REPLICA_NOT_AVAILABLE : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (log_store_has_failed(log_store_of(log))) {
        return KAFKA_STORAGE_ERROR;
    }
    log_dirs_move(parts->logs, log, placing->store);
    return KAFKA_NONE;
}

enum api_outcome api_alter_replica_log_dirs(struct cluster *cluster, struct request *request,
                                            const struct alter_replica_log_dirs_request *in,
                                            struct alter_replica_log_dirs_response *out)
{
    const bool may_alter = request_may(request, ACL_ALTER, acl_cluster());
    struct arena *arena = request_arena(request);
    struct placing placing = {.parts = cluster_parts(cluster), .request = request};
    EACH (dir, in->dirs) {
        placing.path = dir->path;
        placing.refusal = log_dirs_resolve(placing.parts->logs, dir->path, &placing.store);
        EACH (topic, dir->topics) {
            struct alter_replica_log_dirs_response_topic *result =
                alter_replica_log_dirs_response_topic_array_push(&out->results, arena);
            result->topic_name = arena_copy(arena, topic->name);
            EACH (index, topic->partitions) {
                *alter_replica_log_dirs_response_partition_array_push(&result->partitions, arena) =
                    (struct alter_replica_log_dirs_response_partition){
                        *index, may_alter ? place(&placing, topic->name, *index)
                                          : KAFKA_CLUSTER_AUTHORIZATION_FAILED};
            }
        }
    }
    map_deinit(&placing.logged);
    return API_REPLY;
}
