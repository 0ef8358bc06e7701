#include "broker/api/operator_apis.h"
#include "broker/cluster/relay.h"

enum {
    CONTROLLER_WAIT_MS = 5000
};

enum api_outcome api_recover_partition(struct cluster *cluster, struct request *request,
                                       const struct recover_partition_request *in,
                                       struct recover_partition_response *out)
{
    if (!request_may(request, ACL_ALTER, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    if (in->grounds.reporters.count > FORWARD_MAX_BYTES / sizeof(int64_t)) {
        out->error_code = KAFKA_INVALID_REQUEST;
        return API_REPLY;
    }
    struct recover_partition_request *sent =
        ARENA_NEW(request_arena(request), struct recover_partition_request);
    *sent = *in;
    sent->asker = request_asker(request);
    return relay_request(cluster, request,
                         &(struct relay_options){
                             .api = &recover_partition_api,
                             .timeout_ms = CONTROLLER_WAIT_MS,
                             .in = sent,
                             .controller_epoch = &sent->controller_epoch,
                             .out = out,
                             .error_code = &out->error_code,
                         });
}
