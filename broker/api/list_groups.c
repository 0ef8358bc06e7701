#include <strings.h>

#include "broker/api/group_apis.h"

#define GROUP_TYPE "classic"

struct listing {
    struct request *request;
    struct list_groups_response *out;
    bool may_see_all;
    bool is_wanted[GROUP_STABLE + 1]; /* By state. */
};

/* An empty filter passes everything, and case does not matter. */
static bool passes(struct string_array filter, const char *name)
{
    EACH (item, filter) {
        const struct bytes wanted = bytes_trim(*item);
        if (wanted.size == strlen(name) &&
            strncasecmp((const char *)wanted.data, name, wanted.size) == 0) {
            return true;
        }
    }
    return filter.count == 0;
}

static void list_group(void *context, const struct group *group)
{
    const struct listing *listing = context;
    const struct membership *membership = &group->membership;
    const struct bytes id = string_bytes(group->id);
    if (!listing->is_wanted[membership->state] ||
        !(listing->may_see_all || request_may(listing->request, ACL_DESCRIBE, acl_group(id)))) {
        return;
    }
    struct arena *arena = request_arena(listing->request);
    *list_groups_response_group_array_push(&listing->out->groups, arena) =
        (struct list_groups_response_group){
            .group_id = arena_copy(arena, id),
            .protocol_type = arena_copy(arena, string_bytes(membership->protocol_type)),
            .group_state = bytes_of(group_state_name(membership->state)),
            .group_type = BYTES(GROUP_TYPE),
        };
}

enum api_outcome api_list_groups(struct groups *groups, struct request *request,
                                 const struct list_groups_request *in,
                                 struct list_groups_response *out)
{
    if (!passes(in->types_filter, GROUP_TYPE)) {
        return API_REPLY;
    }
    struct listing listing = {
        .request = request,
        .out = out,
        .may_see_all = request_may(request, ACL_DESCRIBE, acl_cluster()),
    };
    for (enum group_state state = GROUP_EMPTY; state <= GROUP_STABLE; state++) {
        listing.is_wanted[state] = passes(in->states_filter, group_state_name(state));
    }
    out->error_code = groups_visit(groups, list_group, &listing);
    if (out->error_code != KAFKA_NONE) {
        out->groups.count = 0;
    }
    return API_REPLY;
}
