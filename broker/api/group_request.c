#include "broker/api/group_request.h"

/* The group's own deadlines bound the wait, and members choose those, up to this. */
#define CALL_TIMEOUT_MS INT32_MAX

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
