#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"
#include "metadata/topic.h"

/*
 * As in Kafka, a replica that is not here gets an error, and its folder is remembered: the tool
 * asks before it starts a reassignment, and again until the replica has come.
 */
static enum kafka_error place(const struct cluster_parts *parts, const struct request *request,
                              struct bytes path, struct bytes topic_name, int32_t index)
{
    if (topic_name.size > TOPIC_NAME_MAX) {
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    struct log_store *store = NULL;
    const enum kafka_error error = log_dirs_resolve(parts->logs, path, &store);
    if (error != KAFKA_NONE) {
        return error;
    }
    request_audit(request, KAFKA_NONE, "use the folder %.*s for partition %d of \"%.*s\"",
                  BYTES_ARG(path), index, BYTES_ARG(topic_name));
    const struct image_topic *topic = image_topic_by_name(&parts->view->image, topic_name);
    const bool is_known = image_partition(topic, index) != NULL;
    struct log *log =
        is_known ? log_dirs_find(parts->logs, (struct log_id){topic->record.topic_id, index})
                 : NULL;
    if (log == NULL) {
        log_dirs_prefer(parts->logs, topic_name, index, store);
        return is_known ? KAFKA_REPLICA_NOT_AVAILABLE : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (log_store_has_failed(log_store_of(log))) {
        return KAFKA_STORAGE_ERROR;
    }
    log_dirs_move(parts->logs, log, store);
    return KAFKA_NONE;
}

enum api_outcome api_alter_replica_log_dirs(struct cluster *cluster, struct request *request,
                                            const struct alter_replica_log_dirs_request *in,
                                            struct alter_replica_log_dirs_response *out)
{
    const bool may_alter = request_may(request, ACL_ALTER, acl_cluster());
    struct arena *arena = request_arena(request);
    EACH (dir, in->dirs) {
        EACH (topic, dir->topics) {
            struct alter_replica_log_dirs_response_topic *result =
                alter_replica_log_dirs_response_topic_array_push(&out->results, arena);
            result->topic_name = arena_copy(arena, topic->name);
            EACH (index, topic->partitions) {
                *alter_replica_log_dirs_response_partition_array_push(&result->partitions, arena) =
                    (struct alter_replica_log_dirs_response_partition){
                        *index, may_alter ? place(cluster_parts(cluster), request, dir->path,
                                                  topic->name, *index)
                                          : KAFKA_CLUSTER_AUTHORIZATION_FAILED};
            }
        }
    }
    return API_REPLY;
}
