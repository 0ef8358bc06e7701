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

static enum api_outcome resume(void *state, struct request *request)
{
    struct group_call *call = state;
    if (call->is_answered) {
        return API_REPLY;
    }
    if (!request_expired(request)) {
        return request_keep_waiting(request);
    }
    list_remove(&call->node);
    *call->error = KAFKA_REBALANCE_IN_PROGRESS;
    return API_REPLY;
}

static void release(void *state)
{
    list_remove(&((struct group_call *)state)->node);
}

enum api_outcome group_request_await(struct request *request, struct group_call *call,
                                     enum kafka_error error)
{
    if (error != KAFKA_NONE) {
        *call->error = error;
        return API_REPLY;
    }
    if (call->is_answered) {
        return API_REPLY;
    }
    call->wake = request_wake_task(request);
    return request_park(request, (struct parking){resume, release, call, CALL_TIMEOUT_MS});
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
