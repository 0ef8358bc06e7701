#include "broker/api/group_request.h"

/* The group's own deadlines bound the wait, and members choose those, up to this. */
#define CALL_TIMEOUT_MS INT32_MAX

struct group_call group_request_call(struct request *request, const struct api *api, void *response,
                                     enum kafka_error *error)
{
    return (struct group_call){
        .arena = request_arena(request),
        .error = error,
        .response_type = api->response,
        .response = response,
    };
}

struct bytes group_request_client_host(struct request *request)
{
    return arena_format(request_arena(request), "/%s", request_peer(request)->host);
}

struct wait {
    struct groups *groups;
    struct bytes group_id;
    struct group_call *call;
    bool is_confirming;
    struct shard_write confirmation;
};

static bool is_ready(struct wait *wait)
{
    struct group_call *call = wait->call;
    if (!call->is_answered || !groups_refusal_is_fatal(*call->error)) {
        return call->is_answered;
    }
    if (!wait->is_confirming) {
        wait->is_confirming = true;
        const enum kafka_error error =
            groups_confirm_refusal(wait->groups, wait->group_id, *call->error, &wait->confirmation);
        if (error != KAFKA_NONE) {
            group_call_overrule(call, error);
            return true;
        }
    }
    if (wait->confirmation.is_done && wait->confirmation.error != *call->error) {
        group_call_overrule(call, wait->confirmation.error);
    }
    return wait->confirmation.is_done;
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct wait *wait = state;

    /* A rebalance can take minutes, and the answer tells of the other members. */
    if (!request_may(request, ACL_READ, acl_group(wait->group_id))) {
        group_call_overrule(wait->call, KAFKA_GROUP_AUTHORIZATION_FAILED);
        return API_REPLY;
    }
    if (is_ready(wait)) {
        return API_REPLY;
    }
    if (!request_expired(request)) {
        return request_keep_waiting(request);
    }
    list_remove(&wait->call->node);
    *wait->call->error = KAFKA_REBALANCE_IN_PROGRESS;
    return API_REPLY;
}

static void release(void *state)
{
    struct wait *wait = state;
    list_remove(&wait->call->node);
    shard_write_cancel(&wait->confirmation);
}

enum api_outcome group_request_await(struct groups *groups, struct request *request,
                                     struct bytes group_id, struct group_call *call,
                                     enum kafka_error error)
{
    if (error != KAFKA_NONE) {
        *call->error = error;
        call->is_answered = true;
    }
    struct wait *wait = ARENA_NEW(request_arena(request), struct wait);
    *wait = (struct wait){.groups = groups, .group_id = group_id, .call = call};
    call->wake = wait->confirmation.wake = request_wake_task(request);
    if (is_ready(wait)) {
        return API_REPLY;
    }
    return request_park(request, (struct parking){resume, release, wait, CALL_TIMEOUT_MS});
}

/* Those of a request that may not be done yet. */
struct deletions {
    struct deletion *items;
    size_t count;
};

static bool are_done(struct deletions *deletions)
{
    while (deletions->count > 0 && deletion_is_done(&ARRAY_LAST(*deletions))) {
        deletions->count--;
    }
    return deletions->count == 0;
}

/* Their writes time out long before the request could. */
static enum api_outcome resume_deletions(void *deletions, struct request *request)
{
    if (are_done(deletions)) {
        return API_REPLY;
    }
    return request_expired(request) ? API_DISCONNECT : request_keep_waiting(request);
}

static void release_deletions(void *state)
{
    const struct deletions *deletions = state;
    EACH (deletion, *deletions) {
        deletion_cancel(deletion);
    }
}

enum api_outcome group_request_await_deletions(struct request *request, struct deletion *deletions,
                                               size_t count)
{
    struct deletions *state = ARENA_NEW(request_arena(request), struct deletions);
    *state = (struct deletions){deletions, count};
    if (are_done(state)) {
        return API_REPLY;
    }
    return request_park(
        request, (struct parking){resume_deletions, release_deletions, state, CALL_TIMEOUT_MS});
}
