#include "broker/api/group_apis.h"
#include "broker/api/group_request.h"

enum api_outcome api_heartbeat(struct groups *groups, struct request *request,
                               const struct heartbeat_request *in, struct heartbeat_response *out)
{
    if (!request_may(request, ACL_READ, acl_group(in->group_id))) {
        out->error_code = KAFKA_GROUP_AUTHORIZATION_FAILED;
        return API_REPLY;
    }

    const struct member_claim claim = {
        .group_id = in->group_id,
        .member_id = in->member_id,
        .instance_id = in->group_instance_id,
        .generation = in->generation_id,
    };
    const enum kafka_error error = groups_heartbeat(groups, &claim, request_now(request));
    if (groups_refusal_is_fatal(error)) {
        struct group_call *call = ARENA_NEW(request_arena(request), struct group_call);
        *call = group_request_call(request, &heartbeat_api, out, &out->error_code);
        return group_request_await(groups, request, in->group_id, call, error);
    }

    /* Like Kafka, let members carry on while their group is still being loaded. */
    out->error_code = error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS ? KAFKA_NONE : error;
    return API_REPLY;
}
