/*
 * Listeners and their connections: framing, limits, dispatch and replies. Loop thread only.
 *
 * On a client listener, replies go out in the order of their requests, and a request starts only
 * when all earlier ones have finished, unless it is ROUTE_PIPELINED. ApiVersions is answered from
 * the routes. When a client hangs up, requests that have arrived whole are still started, and a
 * ROUTE_PIPELINED one runs until it lets others pass. The rest are abandoned.
 *
 * On an internal listener, the peer first proves that it holds the cluster's key, within TLS if the
 * keyring says so. After that each request starts on arrival and is answered when it is ready, so
 * none holds up another. The connection ends when the secret that it has proved is retired.
 *
 * A malformed, oversized or unknown request closes its connection, with one line of diagnostics. A
 * connection with too many requests in flight, or too many unread replies, is not read meanwhile.
 *
 * While the loop is busy, network threads do the reads and writes of clients' heavy connections. No
 * handler runs on them, and none of the above changes.
 */
#pragma once

#include "common/settings/budget.h"
#include "common/settings/dynamic_settings.h"
#include "common/settings/listeners.h"
#include "metadata/quotas.h"
#include "net/request.h"

struct image;
struct guard;
struct inflater;
struct keyring;
struct server;

enum route_flag {
    ROUTE_PIPELINED = 1 << 0, /* May start behind parked requests that have let it pass. */
    ROUTE_UNLISTED = 1 << 1,  /* Left out of ApiVersions. */
    ROUTE_BULKY = 1 << 2,     /* Starts, and resumes, only while there is memory for its reply. */
};

struct route {
    const struct api *api;
    enum api_outcome (*handle)(void *context, struct request *request, const void *in, void *out);
    unsigned flags;
};

/* What a network thread works with. */
struct workbench {
    struct arena *arena; /* The request's. */
    struct inflater *inflater;
    size_t inflated_bytes; /* In this trip. Whoever inflates adds to it. */
};

/*
 * The part of a handler's work that needs only the decoded request. It runs on a network thread, or
 * not at all, and the handler finds its result in request_preparation.
 */
typedef const void *request_preparer(const void *in, struct workbench *bench);

/* Defines what ROUTE(name) needs to call `api_name` with its real types. */
#define ROUTE_ADAPTER(name) ROUTE_ADAPTER_TO(name, api_##name)
#define ROUTE_ADAPTER_TO(name, handler)                                                            \
    static enum api_outcome route_##name(void *context, struct request *request, const void *in,   \
                                         void *out)                                                \
    {                                                                                              \
        return handler(context, request, (const struct name##_request *)in,                        \
                       (struct name##_response *)out);                                             \
    }

#define ROUTE(name, flags) ((struct route){&name##_api, route_##name, flags})

/* See net/quota/quota.h. */
struct quota_options {
    const struct quotas *table; /* Borrowed. NULL: no client has any. */
    int64_t burst_ms;           /* How much of its rate a client can save up. */
    int64_t mutation_burst_ms;
};

struct server_options {
    struct address address;
    const struct listener *listener; /* Optional and borrowed: its name and its security. */
    struct keyring *keyring;         /* Makes it an internal listener. Borrowed. */
    size_t request_max_bytes;
    size_t queued_max_bytes;  /* For all connections: past it, large frames wait their turn. */
    int64_t max_idle_ms;      /* 0: never close an idle connection. */
    size_t inflate_max_bytes; /* The limit of each workbench's inflater. */

    /* Of a client listener, optional and borrowed: limits on connections, and network threads. */
    const struct dynamic_settings *settings;
    const struct budget *budget; /* Likewise: the ceilings on what clients make it hold. */

    struct guard *guard;         /* Likewise: for handlers that ask what their client may do. */
    struct quota_options quotas; /* They need a budget. */

    /* Of a client listener: who it is, for clients that ask whether they have come to the right
     * place. */
    struct uuid cluster_id;
    int32_t node_id;

    /* Borrowed, for listeners with SASL: the users, and see net/sasl/directory.h. */
    const struct image *image;
    struct bytes decoy_secret;

    /* Optional. Not called for server_disconnect or server_close. */
    void (*connection_lost)(void *context, uint64_t connection_id);
    void *context;
};

struct server *server_open(struct loop *loop, const struct server_options *options,
                           struct error *err);

/* NULL unless it is internal. */
struct keyring *server_keyring(const struct server *server);

/* One more for clients, which shares the routes and the limits. Borrows `listener`. */
bool server_add_listener(struct server *server, const struct listener *listener, struct error *err);

/* Before the loop's next turn. `context` is the handler's first argument. */
void server_add_route(struct server *server, struct route route, void *context);

/* Likewise, for a route that has been added. */
void server_add_preparer(struct server *server, const struct api *api, request_preparer *prepare);

/*
 * Likewise: its requests count towards `key`, besides the request_percentage that all count
 * towards. While that quota is overdrawn, versions before `first_refusable` wait to start. Later
 * ones are for the handler to refuse.
 */
void server_add_toll(struct server *server, const struct api *api, enum quota_key key,
                     int16_t first_refusable);

/* Of a server with quotas, whenever they may have changed. */
void server_review_quotas(struct server *server);

/* The connection may be gone already. Safe inside a handler: it closes in a task. */
void server_disconnect(struct server *server, uint64_t connection_id);

/* Finishes every request. Close it before whatever its handlers use. Accepts NULL. */
void server_close(struct server **server);
