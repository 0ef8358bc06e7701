#include "broker/api/group_apis.h"
#include "broker/api/group_request.h"

#define FIRST_VERSION_WITH_REBALANCE_TIMEOUT 1
#define FIRST_VERSION_WITH_INVITATION 4
#define FIRST_VERSION_WITH_SKIP_ASSIGNMENT 9

enum api_outcome api_join_group(struct groups *groups, struct request *request,
                                const struct join_group_request *in,
                                struct join_group_response *out)
{
    if (!request_may(request, ACL_READ, acl_group(in->group_id))) {
        out->error_code = KAFKA_GROUP_AUTHORIZATION_FAILED;
        return API_REPLY;
    }

    struct arena *arena = request_arena(request);
    const int16_t version = request_version(request);
    struct join_call *join = ARENA_NEW(arena, struct join_call);
    *join = (struct join_call){
        .call = group_request_call(request, &join_group_api, out, &out->error_code),
        .in = in,
        .out = out,
        .client_id = request_client_id(request),
        .client_host = group_request_client_host(request),
        .rebalance_timeout_ms = version >= FIRST_VERSION_WITH_REBALANCE_TIMEOUT
                                    ? in->rebalance_timeout_ms
                                    : in->session_timeout_ms,
        .nonce = loop_random_uuid(request_loop(request)),
        .accepts_invitation = version >= FIRST_VERSION_WITH_INVITATION,
        .can_skip_assignment = version >= FIRST_VERSION_WITH_SKIP_ASSIGNMENT,
    };
    out->member_id = in->member_id;
    return group_request_await(groups, request, in->group_id, &join->call,
                               groups_join(groups, join, request_now(request)));
}
