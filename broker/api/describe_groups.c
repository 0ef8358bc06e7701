#include "broker/api/authorized_operations.h"
#include "broker/api/distinct.h"
#include "broker/api/group_apis.h"

#define FIRST_VERSION_WITH_GROUP_NOT_FOUND 6

static void describe_membership(const struct membership *membership, struct arena *arena,
                                struct describe_groups_response_group *out)
{
    /* During a rebalance there is no protocol to choose the members' metadata by. */
    const bool is_stable = membership->state == GROUP_STABLE;
    const struct bytes protocol = string_bytes(membership->protocol);
    out->group_state = bytes_of(group_state_name(membership->state));
    out->protocol_type = arena_copy(arena, string_bytes(membership->protocol_type));
    out->protocol_data = is_stable ? arena_copy(arena, protocol) : BYTES("");

    MAP_EACH (entry, &membership->roster.members) {
        const struct member *member = entry->value;
        struct describe_groups_response_member *described =
            describe_groups_response_member_array_push(&out->members, arena);
        described->member_id = arena_copy(arena, string_bytes(member->id));
        described->group_instance_id = arena_copy(arena, string_bytes(member->instance_id));
        described->client_id = arena_copy(arena, string_bytes(member->profile.client_id));
        described->client_host = arena_copy(arena, string_bytes(member->profile.client_host));
        if (is_stable) {
            described->member_metadata = arena_copy(arena, member_metadata(member, protocol));
        }
        described->member_assignment = arena_copy(arena, string_bytes(member->assignment));
    }
}

static void describe(const struct groups *groups, struct request *request,
                     struct describe_groups_response_group *out)
{
    const struct group *group = NULL;
    out->error_code = request_may(request, ACL_DESCRIBE, acl_group(out->group_id))
                          ? groups_find(groups, out->group_id, &group)
                          : KAFKA_GROUP_AUTHORIZATION_FAILED;
    if (group != NULL && group->consumers == NULL) {
        describe_membership(&group->membership, request_arena(request), out);
    } else if (out->error_code == KAFKA_NONE) {
        out->group_state = BYTES("Dead");
        if (request_version(request) >= FIRST_VERSION_WITH_GROUP_NOT_FOUND) {
            out->error_code = KAFKA_GROUP_ID_NOT_FOUND;
            out->error_message =
                arena_format(request_arena(request), "Group %.*s %s.", BYTES_ARG(out->group_id),
                             group != NULL ? "is not a classic group" : "not found");
        }
    }
}

enum api_outcome api_describe_groups(struct groups *groups, struct request *request,
                                     const struct describe_groups_request *in,
                                     struct describe_groups_response *out)
{
    const struct string_array ids = distinct_names(request, in->groups);
    EACH (group_id, ids) {
        struct describe_groups_response_group *described =
            describe_groups_response_group_array_push(&out->groups, request_arena(request));
        described->group_id = *group_id;
        describe(groups, request, described);
        if (in->include_authorized_operations && described->error_code == KAFKA_NONE) {
            described->authorized_operations = authorized_operations(request, acl_group(*group_id));
        }
    }
    return API_REPLY;
}
