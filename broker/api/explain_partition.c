#include "broker/api/operator_apis.h"
#include "broker/cluster/relay.h"
#include "metadata/explanation.h"

enum {
    CONTROLLER_WAIT_MS = 1000
};

static void explain_own_view(const struct cluster *cluster, const void *in, struct arena *arena,
                             void *response)
{
    struct explain_partition_response *out = response;
    explanation_from_image(&cluster_parts(cluster)->view->image, in, arena, out);
    out->error_code = KAFKA_NOT_CONTROLLER;
}

enum api_outcome api_explain_partition(struct cluster *cluster, struct request *request,
                                       const struct explain_partition_request *in,
                                       struct explain_partition_response *out)
{
    if (!request_may(request, ACL_DESCRIBE, acl_topic(in->topic))) {
        out->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct explain_partition_request *sent =
        ARENA_NEW(request_arena(request), struct explain_partition_request);
    *sent = *in;
    sent->asker = request_asker(request);
    sent->listener = request_listener(request);
    return relay_request(cluster, request,
                         &(struct relay_options){
                             .api = &explain_partition_api,
                             .timeout_ms = CONTROLLER_WAIT_MS,
                             .in = sent,
                             .controller_epoch = &sent->controller_epoch,
                             .out = out,
                             .error_code = &out->error_code,
                             .stand_in = explain_own_view,
                         });
}
