/* ReplicaFetch: a follower reports its progress, and waits for more to copy. */
#include "broker/api/log_apis.h"

/* Even an empty answer shows the follower that the connection works. */
enum {
    REPLICA_FETCH_WAIT_MS = 1000
};

struct replica_fetch {
    struct feeds *feeds;
    struct replica_fetch_response *out;
    struct feed_waiter waiter;
};

static void release(void *state)
{
    struct replica_fetch *fetch = state;
    list_remove(&fetch->waiter.node);
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct replica_fetch *fetch = state;
    struct feed *feed = feeds_get(fetch->feeds, request_connection_id(request));
    if (!feed_has_news(feed) && !request_expired(request)) {
        return request_keep_waiting(request);
    }
    release(fetch);
    feed_fill(feed, request, fetch->out);
    return API_REPLY;
}

enum api_outcome api_replica_fetch(struct feeds *feeds, struct request *request,
                                   const struct replica_fetch_request *in,
                                   struct replica_fetch_response *out)
{
    struct feed *feed = feeds_get(feeds, request_connection_id(request));
    feed_take_report(feed, in);
    if (in->is_report_only) {
        return API_SILENT;
    }

    /* It parks even if there is news, so that the answer holds all that this turn appends. */
    struct replica_fetch *fetch = ARENA_NEW(request_arena(request), struct replica_fetch);
    fetch->feeds = feeds;
    fetch->out = out;
    fetch->waiter.wake = request_wake_task(request);
    feed_await(feed, &fetch->waiter);
    return request_park(request, (struct parking){resume, release, fetch, REPLICA_FETCH_WAIT_MS});
}
