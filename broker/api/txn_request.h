/* What the handlers that ask a transaction's coordinator have in common. */
#pragma once

#include "broker/api/txn_apis.h"

/* How an answer gets into a response. */
struct txn_reply {
    void (*fill)(void *out, const struct txn_answer *answer);
    void *out;
    int16_t first_version_with_fenced; /* Earlier ones are told INVALID_PRODUCER_EPOCH. */
};

static inline bool txn_request_may_write(const struct request *request, struct bytes id)
{
    return request_may(request, ACL_WRITE, acl_transactional_id(id));
}

/* For a handler to return. Whatever `ask` points to must last as long as the request. */
enum api_outcome txn_request_ask(const struct txn_access *access, struct request *request,
                                 struct bytes id, struct txn_ask ask, struct txn_reply reply);
