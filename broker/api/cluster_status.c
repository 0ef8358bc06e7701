#include "broker/api/cluster_apis.h"
#include "broker/cluster/forward.h"
#include "metadata/status.h"

enum {
    CONTROLLER_WAIT_MS = 1000
};

struct inquiry {
    struct forward forward;
    struct arena *arena;
    struct cluster_status_request sent;
    struct cluster_status_response *out;
};

static const void *prepare(void *context, int32_t controller_epoch, struct arena *scratch)
{
    (void)controller_epoch;
    (void)scratch;
    const struct inquiry *inquiry = context;
    return &inquiry->sent;
}

static void copy_host(struct endpoint *endpoint, struct arena *arena)
{
    endpoint->host = arena_copy(arena, endpoint->host);
}

static void copy_controllers(struct controller_entry_array *entries, struct arena *arena)
{
    const struct controller_entry_array borrowed = *entries;
    controller_entry_array_alloc(entries, arena, borrowed.count);
    for (size_t i = 0; i < entries->count; i++) {
        entries->items[i] = borrowed.items[i];
        copy_host(&entries->items[i].endpoint, arena);
    }
}

static enum errand_verdict keep_status(void *context, const void *answer)
{
    struct inquiry *inquiry = context;
    const struct cluster_status_response *status = answer;
    if (status->error_code != KAFKA_NONE &&
        status->error_code != KAFKA_CLUSTER_AUTHORIZATION_FAILED) {
        return ERRAND_AGAIN;
    }
    struct arena *arena = inquiry->arena;
    struct cluster_status_response *out = inquiry->out;
    *out = *status;
    copy_controllers(&out->quorum.voters, arena);
    copy_controllers(&out->quorum.outsiders, arena);
    broker_record_array_alloc(&out->brokers, arena, status->brokers.count);
    for (size_t i = 0; i < out->brokers.count; i++) {
        struct broker_record *broker = &out->brokers.items[i];
        *broker = status->brokers.items[i];
        broker->rack = arena_copy(arena, broker->rack);
        broker->listeners = (struct named_endpoint_array){0}; /* The command shows none. */
        copy_host(&broker->client_endpoint, arena);
        copy_host(&broker->internal_endpoint, arena);
    }
    return forward_finish(&inquiry->forward, -1);
}

static const struct errand_type status_errand = {&cluster_status_api, prepare, keep_status};

static void describe_own_view(const struct cluster *cluster, struct arena *arena,
                              struct cluster_status_response *out)
{
    const struct cluster_parts *parts = cluster_parts(cluster);
    const struct session *session = cluster_session(cluster);
    out->error_code = KAFKA_NOT_CONTROLLER;
    out->cluster_id = parts->view->cluster_id;
    out->controller_epoch = session_controller_epoch(session);
    session_describe_quorum(session, arena, &out->quorum);
    status_describe_image(&parts->view->image, arena, out);
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct inquiry *inquiry = state;
    if (inquiry->forward.is_answered) {
        return API_REPLY;
    }
    if (!request_expired(request)) {
        return request_keep_waiting(request);
    }
    describe_own_view(inquiry->forward.cluster, inquiry->arena, inquiry->out);
    return API_REPLY;
}

static void release(void *state)
{
    struct inquiry *inquiry = state;
    forward_cancel(&inquiry->forward);
}

enum api_outcome api_cluster_status(struct cluster *cluster, struct request *request,
                                    const struct cluster_status_request *in,
                                    struct cluster_status_response *out)
{
    (void)in;
    if (!request_may(request, ACL_DESCRIBE, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct inquiry *inquiry = ARENA_NEW(request_arena(request), struct inquiry);
    *inquiry = (struct inquiry){.arena = request_arena(request),
                                .sent = {.has_asker = true, .asker = request_asker(request)},
                                .out = out};
    forward_start(&inquiry->forward, cluster, &status_errand, inquiry, request_wake_task(request));
    return request_park(request, (struct parking){resume, release, inquiry, CONTROLLER_WAIT_MS});
}
