#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"

enum {
    DELETION_TIMEOUT_MS = 30000
};

struct stopping {
    struct log_dirs *logs;
    struct log_store_waiter waiter;
    struct stop_replica_response *out;
};

static enum api_outcome resume(void *state, struct request *request)
{
    struct stopping *stopping = state;
    if (log_dirs_deletions_are_done(stopping->logs, &stopping->waiter)) {
        return API_REPLY;
    }
    if (request_expired(request)) {
        stopping->out->error_code = KAFKA_REQUEST_TIMED_OUT;
        return API_REPLY;
    }
    return request_keep_waiting(request);
}

static void release(void *state)
{
    struct stopping *stopping = state;
    list_remove(&stopping->waiter.node);
}

enum api_outcome api_stop_replica(struct cluster *cluster, struct request *request,
                                  const struct stop_replica_request *in,
                                  struct stop_replica_response *out)
{
    out->error_code = cluster_admit_push(cluster, &in->header, request_connection_id(request));
    if (out->error_code != KAFKA_NONE) {
        return API_REPLY;
    }
    const struct cluster_parts *parts = cluster_parts(cluster);
    partitions_stop(parts->partitions, in);

    /* The controller forgets a deletion once it is confirmed, so it must survive a power cut. */
    struct stopping *stopping = ARENA_NEW(request_arena(request), struct stopping);
    *stopping = (struct stopping){parts->logs, {.wake = request_wake_task(request)}, out};
    if (log_dirs_deletions_are_done(parts->logs, &stopping->waiter)) {
        return API_REPLY;
    }
    return request_park(request, (struct parking){resume, release, stopping, DELETION_TIMEOUT_MS});
}
