#include "broker/api/operator_apis.h"
#include "broker/cluster/services.h"
#include "broker/partition/position.h"

enum api_outcome api_describe_replica(struct cluster *cluster, struct request *request,
                                      const struct describe_replica_request *in,
                                      struct describe_replica_response *out)
{
    const struct partition *partition = partitions_find(cluster_parts(cluster)->partitions,
                                                        (struct log_id){in->topic_id, in->index});
    if (partition == NULL) {
        out->error_code = KAFKA_REPLICA_NOT_AVAILABLE;
    } else if (!request_may(request, ACL_DESCRIBE, acl_topic(partition_topic_name(partition)))) {
        out->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    } else {
        position_describe(partition, request_arena(request), out);
    }
    return API_REPLY;
}
