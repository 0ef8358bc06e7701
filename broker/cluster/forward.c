#include "broker/cluster/forward.h"

enum {
    UNSTATED_TIMEOUT_MS = 5000
};

void forward_start(struct forward *forward, struct cluster *cluster, const struct errand_type *type,
                   void *context, struct task *wake)
{
    forward->cluster = cluster;
    cluster_watch(cluster, &forward->watcher, wake);
    errand_start(&forward->errand, session_errands(cluster_session(cluster)), type, context);
}

enum errand_verdict forward_finish(struct forward *forward, int64_t metadata_version)
{
    forward->is_answered = true;
    forward->metadata_version = metadata_version;
    task_schedule(forward->watcher.wake);
    return ERRAND_DONE;
}

bool forward_is_overtaken(const struct forward *forward)
{
    return forward->is_answered &&
           cluster_metadata_version(forward->cluster) >= forward->metadata_version;
}

void forward_cancel(struct forward *forward)
{
    errand_cancel(&forward->errand);
    list_remove(&forward->watcher.node);
}

int64_t forward_timeout_ms(int32_t timeout_ms)
{
    /* Several clients send 0 unless told otherwise, and still expect the real outcome. */
    return timeout_ms > 0 ? timeout_ms : UNSTATED_TIMEOUT_MS;
}
