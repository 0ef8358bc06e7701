#include "controller/api/apis.h"
#include "metadata/status.h"

enum api_outcome api_controller_status(const struct desk *desk, struct request *request,
                                       const struct cluster_status_request *in,
                                       struct cluster_status_response *out)
{
    (void)in;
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
