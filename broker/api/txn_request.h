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

/*
 * A coordinator's refusal of a write, in the terms of Produce and TxnOffsetCommit. No version of
 * either has PRODUCER_FENCED, and only the later ones have TRANSACTION_ABORTABLE.
 */
static inline enum kafka_error txn_request_write_error(enum kafka_error error, bool knows_abortable)
{
    if (error == KAFKA_PRODUCER_FENCED) {
        return KAFKA_INVALID_PRODUCER_EPOCH;
    }
    const bool is_unknown = error == KAFKA_TRANSACTION_ABORTABLE && !knows_abortable;
    return is_unknown ? KAFKA_INVALID_TXN_STATE : error;
}

/* For a handler to return. Whatever `ask` points to must last as long as the request. */
enum api_outcome txn_request_ask(const struct txn_access *access, struct request *request,
                                 struct bytes id, struct txn_ask ask, struct txn_reply reply);
