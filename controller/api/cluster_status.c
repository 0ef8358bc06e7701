#include "controller/api/apis.h"
#include "metadata/status.h"

enum api_outcome api_controller_status(const struct desk *desk, struct request *request,
                                       const struct cluster_status_request *in,
                                       struct cluster_status_response *out)
{
    if (in->has_asker && desk->office != NULL &&
        !access_allows(&desk->office->state.image.access, &in->asker, ACL_DESCRIBE,
                       acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    out->cluster_id = desk->identity->key.cluster_id;
    quorum_describe(store_quorum(desk->store), arena, &out->quorum);
    if (desk->office == NULL) {
        out->error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }

    out->active_controller = desk->settings->node_id;
    out->controller_epoch = desk->office->term.controller_epoch;
    status_describe_image(&desk->office->state.image, arena, out);
    return API_REPLY;
}
