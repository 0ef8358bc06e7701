#include "broker/api/group_apis.h"

#define FIRST_BATCHED_VERSION 3

enum api_outcome api_leave_group(struct groups *groups, struct request *request,
                                 const struct leave_group_request *in,
                                 struct leave_group_response *out)
{
    if (!request_may(request, ACL_READ, acl_group(in->group_id))) {
        out->error_code = KAFKA_GROUP_AUTHORIZATION_FAILED;
        return API_REPLY;
    }

    struct arena *arena = request_arena(request);
    struct leave_group_response_member_array members = {0};
    const bool is_batched = request_version(request) >= FIRST_BATCHED_VERSION;
    if (!is_batched) {
        *leave_group_response_member_array_push(&members, arena) =
            (struct leave_group_response_member){.member_id = in->member_id};
    }
    EACH (member, in->members) {
        *leave_group_response_member_array_push(&members, arena) =
            (struct leave_group_response_member){
                .member_id = member->member_id,
                .group_instance_id = member->group_instance_id,
            };
    }

    out->error_code = groups_leave(groups, in->group_id, members, request_now(request));
    if (out->error_code == KAFKA_NONE && is_batched) {
        out->members = members;
    } else if (out->error_code == KAFKA_NONE) {
        out->error_code = members.items[0].error_code;
    }
    return API_REPLY;
}
