#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"

enum {
    ID_WAIT_MS = 1000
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

static enum kafka_error check(struct request *request, const struct init_producer_id_request *in)
{
    if (in->transactional_id.size > 0) {
        /* The reply has no room for a reason. Of the errors that fit, clients retry all others. */
        request_complain(request, "transactions are not supported");
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    if (!request_may(request, ACL_IDEMPOTENT_WRITE, acl_cluster())) {
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    const bool is_half_known = (in->producer_id == -1) != (in->producer_epoch == -1);
    return is_half_known || !bytes_is_null(in->transactional_id) ? KAFKA_INVALID_REQUEST
                                                                 : KAFKA_NONE;
}

enum api_outcome api_init_producer_id(struct cluster *cluster, struct request *request,
                                      const struct init_producer_id_request *in,
                                      struct init_producer_id_response *out)
{
    const enum kafka_error error = check(request, in);
    if (error != KAFKA_NONE) {
        return refuse(out, error);
    }
    /* Without a transactional id, a producer that has an id already simply gets another. */
    if (cluster_take_producer_id(cluster, &out->producer_id)) {
        return API_REPLY;
    }
    struct id_wait *wait = ARENA_NEW(request_arena(request), struct id_wait);
    *wait = (struct id_wait){.cluster = cluster, .out = out};
    cluster_watch(cluster, &wait->watcher, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, wait, ID_WAIT_MS});
}
