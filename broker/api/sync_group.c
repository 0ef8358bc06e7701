#include "broker/api/group_apis.h"
#include "broker/api/group_request.h"

#define FIRST_VERSION_WITH_PROTOCOL 5

enum api_outcome api_sync_group(struct groups *groups, struct request *request,
                                const struct sync_group_request *in,
                                struct sync_group_response *out)
{
    if (request_version(request) >= FIRST_VERSION_WITH_PROTOCOL &&
        (bytes_is_null(in->protocol_type) || bytes_is_null(in->protocol_name))) {
        out->error_code = KAFKA_INCONSISTENT_GROUP_PROTOCOL;
        return API_REPLY;
    }
    if (!request_may(request, ACL_READ, acl_group(in->group_id))) {
        out->error_code = KAFKA_GROUP_AUTHORIZATION_FAILED;
        return API_REPLY;
    }

    struct arena *arena = request_arena(request);
    struct sync_call *sync = ARENA_NEW(arena, struct sync_call);
    *sync = (struct sync_call){group_request_call(request, &sync_group_api, out, &out->error_code),
                               in, out};
    enum kafka_error error = groups_sync(groups, sync, request_now(request));

    /* The generation being synced may never have been stored, so the member has to join again. */
    if (error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS) {
        error = KAFKA_REBALANCE_IN_PROGRESS;
    }
    return group_request_await(groups, request, in->group_id, &sync->call, error);
}
