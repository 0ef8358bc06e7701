#include "broker/api/txn_request.h"
#include "broker/cluster/services.h"

enum {
    ID_WAIT_MS = 1000,
    FIRST_VERSION_WITH_FENCED = 4,
};

struct id_wait {
    struct cluster *cluster;
    struct cluster_watcher watcher;
    struct init_producer_id_response *out;
};

static enum api_outcome refuse(struct init_producer_id_response *out, enum kafka_error error)
{
    out->error_code = error;
    out->producer_epoch = -1;
    return API_REPLY;
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct id_wait *wait = state;
    if (cluster_take_producer_id(wait->cluster, &wait->out->producer_id)) {
        return API_REPLY;
    }
    return request_expired(request) ? refuse(wait->out, KAFKA_COORDINATOR_LOAD_IN_PROGRESS)
                                    : request_keep_waiting(request);
}

static void release(void *state)
{
    struct id_wait *wait = state;
    list_remove(&wait->watcher.node);
}

static void fill(void *response, const struct txn_answer *answer)
{
    struct init_producer_id_response *out = response;
    out->error_code = answer->error;
    out->producer_id = answer->producer.id;
    out->producer_epoch = answer->producer.epoch;
}

static bool may_write_idempotently(const struct request *request)
{
    const struct asker asker = request_asker(request);
    return acls_allow_some_write(&request_rules(request)->acls, &asker) ||
           request_may(request, ACL_IDEMPOTENT_WRITE, acl_cluster());
}

static enum kafka_error check(struct request *request, const struct init_producer_id_request *in)
{
    if (!bytes_is_null(in->transactional_id)) {
        if (!txn_request_may_write(request, in->transactional_id)) {
            return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
        }
    } else if (!may_write_idempotently(request)) {
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    const bool is_half_known = (in->producer_id == -1) != (in->producer_epoch == -1);
    return is_half_known ? KAFKA_INVALID_REQUEST : KAFKA_NONE;
}

enum api_outcome api_init_producer_id(struct txn_access *access, struct request *request,
                                      const struct init_producer_id_request *in,
                                      struct init_producer_id_response *out)
{
    const enum kafka_error error = check(request, in);
    if (error != KAFKA_NONE) {
        return refuse(out, error);
    }
    if (!bytes_is_null(in->transactional_id)) {
        const struct txn_ask ask = {
            .verb = TXN_INIT,
            .producer = {in->producer_id, in->producer_epoch},
            .timeout_ms = in->transaction_timeout_ms,
        };
        return txn_request_ask(access, request, in->transactional_id, ask,
                               (struct txn_reply){fill, out, FIRST_VERSION_WITH_FENCED});
    }

    /* Without a transactional id, a producer that has an id already simply gets another. */
    if (cluster_take_producer_id(access->cluster, &out->producer_id)) {
        return API_REPLY;
    }
    struct id_wait *wait = ARENA_NEW(request_arena(request), struct id_wait);
    *wait = (struct id_wait){.cluster = access->cluster, .out = out};
    cluster_watch(access->cluster, &wait->watcher, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, wait, ID_WAIT_MS});
}
