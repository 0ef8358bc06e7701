#include "broker/api/txn_request.h"

/* The call's own deadline comes long before. */
#define PARKING_MS INT32_MAX

struct txn_wait {
    struct txn_call call;
    struct txn_reply reply;
};

static enum api_outcome resume(void *state, struct request *request)
{
    const struct txn_wait *wait = state;
    if (!wait->call.is_answered) {
        return request_expired(request) ? API_DISCONNECT : request_keep_waiting(request);
    }
    struct txn_answer answer = wait->call.answer;
    if (answer.reason != NULL) {
        request_complain(request, answer.reason); /* No reply has room for it. */
    }
    if (answer.error == KAFKA_PRODUCER_FENCED &&
        request_version(request) < wait->reply.first_version_with_fenced) {
        answer.error = KAFKA_INVALID_PRODUCER_EPOCH;
    }
    wait->reply.fill(wait->reply.out, &answer);
    return API_REPLY;
}

static void release(void *state)
{
    txn_call_cancel(&((struct txn_wait *)state)->call);
}

enum api_outcome txn_request_ask(const struct txn_access *access, struct request *request,
                                 struct bytes id, struct txn_ask ask, struct txn_reply reply)
{
    struct txn_wait *wait = ARENA_NEW(request_arena(request), struct txn_wait);
    *wait = (struct txn_wait){{.ask = ask, .wake = request_wake_task(request)}, reply};
    transactions_ask(access->transactions, id, &wait->call);
    return request_park(request, (struct parking){resume, release, wait, PARKING_MS});
}
