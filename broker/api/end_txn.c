#include "broker/api/txn_request.h"

#define FIRST_VERSION_WITH_FENCED 2
#define FIRST_VERSION_WITH_NEW_EPOCH 5

static void fill(void *response, const struct txn_answer *answer)
{
    struct end_txn_response *out = response;
    out->error_code = answer->error;
    out->producer_id = answer->producer.id;
    out->producer_epoch = answer->producer.epoch;
}

enum api_outcome api_end_txn(struct txn_access *access, struct request *request,
                             const struct end_txn_request *in, struct end_txn_response *out)
{
    if (!txn_request_may_write(request, in->transactional_id)) {
        out->error_code = KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    const struct txn_ask ask = {
        .verb = in->committed ? TXN_COMMIT : TXN_ABORT,
        .producer = {in->producer_id, in->producer_epoch},
        .wants_new_epoch = request_version(request) >= FIRST_VERSION_WITH_NEW_EPOCH,
    };
    return txn_request_ask(access, request, in->transactional_id, ask,
                           (struct txn_reply){fill, out, FIRST_VERSION_WITH_FENCED});
}
