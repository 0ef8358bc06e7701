#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"

enum api_outcome api_replica_log_info(struct cluster *cluster, struct request *request,
                                      const struct replica_log_info_request *in,
                                      struct replica_log_info_response *out)
{
    out->error_code = cluster_admit_push(cluster, &in->header, request_connection_id(request));
    if (out->error_code == KAFKA_NONE) {
        partitions_describe_logs(cluster_parts(cluster)->partitions, in, request_arena(request),
                                 out);
    }
    return API_REPLY;
}
