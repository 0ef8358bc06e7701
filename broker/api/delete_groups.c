#include "broker/api/distinct.h"
#include "broker/api/group_apis.h"
#include "broker/api/group_request.h"

enum api_outcome api_delete_groups(struct groups *groups, struct request *request,
                                   const struct delete_groups_request *in,
                                   struct delete_groups_response *out)
{
    struct arena *arena = request_arena(request);
    const struct string_array ids = distinct_names(request, in->groups_names);
    struct deletion *deletions = arena_alloc(arena, ids.count, sizeof *deletions);
    delete_groups_response_result_array_alloc(&out->results, arena, ids.count);

    for (size_t i = 0; i < ids.count; i++) {
        struct delete_groups_response_result *result = &out->results.items[i];
        result->group_id = ids.items[i];
        deletion_init(&deletions[i], request_wake_task(request), &result->error_code);
        result->error_code = request_may(request, ACL_DELETE, acl_group(result->group_id))
                                 ? groups_delete(groups, result->group_id, &deletions[i])
                                 : KAFKA_GROUP_AUTHORIZATION_FAILED;
        if (result->error_code == KAFKA_NONE) {
            request_audit(request, KAFKA_NONE, "delete the group \"%.*s\"",
                          BYTES_ARG(result->group_id));
        }
    }
    return group_request_await_deletions(request, deletions, ids.count);
}
