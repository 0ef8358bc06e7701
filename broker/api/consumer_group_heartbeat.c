#include "broker/api/group_apis.h"
#include "broker/api/group_request.h"

#define FIRST_VERSION_WITH_OWN_MEMBER_ID 1

static enum kafka_error authorize(const struct request *request,
                                  const struct consumer_group_heartbeat_request *in)
{
    if (!request_may(request, ACL_READ, acl_group(in->group_id))) {
        return KAFKA_GROUP_AUTHORIZATION_FAILED;
    }
    EACH (name, in->subscribed_topic_names) {
        if (!request_may(request, ACL_DESCRIBE, acl_topic(*name))) {
            return KAFKA_TOPIC_AUTHORIZATION_FAILED;
        }
    }
    return KAFKA_NONE;
}

enum api_outcome api_consumer_group_heartbeat(struct groups *groups, struct request *request,
                                              const struct consumer_group_heartbeat_request *in,
                                              struct consumer_group_heartbeat_response *out)
{
    out->error_code =
        groups_offer_consumer_protocol(groups) ? authorize(request, in) : KAFKA_UNSUPPORTED_VERSION;
    if (out->error_code != KAFKA_NONE) {
        return API_REPLY;
    }
    struct arena *arena = request_arena(request);
    struct heartbeat_call *heartbeat = ARENA_NEW(arena, struct heartbeat_call);
    *heartbeat = (struct heartbeat_call){
        .call = group_request_call(request, &consumer_group_heartbeat_api, out, &out->error_code),
        .in = in,
        .out = out,
        .client_id = request_client_id(request),
        .client_host = group_request_client_host(request),
        .asker = request_asker(request),
        .member_id = in->member_id,
    };
    if (request_version(request) < FIRST_VERSION_WITH_OWN_MEMBER_ID &&
        in->member_epoch == EPOCH_JOINING && in->member_id.size == 0) {
        heartbeat->member_id =
            arena_format(arena, "%s", uuid_format(loop_random_uuid(request_loop(request))).text);
    }
    return group_request_await(groups, request, in->group_id, &heartbeat->call,
                               groups_consumer_heartbeat(groups, heartbeat, request_now(request)));
}
