#include "controller/api/apis.h"
#include "metadata/endpoint.h"
#include "metadata/status.h"

enum api_outcome api_controller_status(const struct desk *desk, struct request *request,
                                       const struct cluster_status_request *in,
                                       struct cluster_status_response *out)
{
    (void)in;
    struct arena *arena = request_arena(request);
    out->cluster_id = desk->identity->key.cluster_id;
    EACH (voter, desk->settings->voters) {
        *cluster_status_response_controller_array_push(&out->controllers, arena) =
            (struct cluster_status_response_controller){
                .id = voter->id,
                .endpoint = endpoint_of(&voter->address),
                .is_reachable = store_voter_is_reachable(desk->store, voter->id),
            };
    }
    if (desk->office == NULL) {
        out->error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }

    out->active_controller = desk->settings->node_id;
    out->controller_epoch = desk->office->term.controller_epoch;
    status_describe_image(&desk->office->state.image, arena, out);
    return API_REPLY;
}
