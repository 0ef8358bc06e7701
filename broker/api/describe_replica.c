#include "broker/api/operator_apis.h"
#include "broker/cluster/services.h"
#include "broker/partition/position.h"

enum api_outcome api_describe_replica(struct cluster *cluster, struct request *request,
                                      const struct describe_replica_request *in,
                                      struct describe_replica_response *out)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    const struct image_topic *topic = image_topic_by_id(&parts->view->image, in->topic_id);
    const struct partition *partition =
        partitions_find(parts->partitions, (struct log_id){in->topic_id, in->index});
    if (topic != NULL && !request_may(request, ACL_DESCRIBE, acl_topic(topic->record.name))) {
        out->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    } else if (topic == NULL || partition == NULL) {
        out->error_code = KAFKA_REPLICA_NOT_AVAILABLE;
    } else {
        position_describe(partition, request_arena(request), out);
    }
    return API_REPLY;
}
