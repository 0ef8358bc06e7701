/* What the files behind net/server.h and net/request.h share. */
#pragma once

#include "common/map.h"
#include "net/keyring.h"
#include "net/ledger.h"
#include "net/proof.h"
#include "net/server.h"
#include "net/stream.h"
#include "net/threads.h"
#include "protocol/frame.h"

/* The quota that a route's requests count towards. See server_add_toll. Zeroed is none. */
struct toll {
    bool is_due;
    enum quota_key key;
    int16_t first_refusable;
};

/* Whether a request of that version waits to start while the quota is overdrawn. */
static inline bool toll_holds(struct toll toll, int16_t version)
{
    return toll.is_due && version < toll.first_refusable;
}

struct bound_route {
    struct route route;
    void *context;
    request_preparer *prepare; /* Optional. */
    struct toll toll;
};

static inline bool api_has_version(const struct api *api, int16_t version)
{
    return version >= api->min_version && version <= api->max_version;
}

static inline bool route_prepares(const struct bound_route *bound, int16_t version)
{
    return bound->prepare != NULL && api_has_version(bound->route.api, version);
}

struct routes {
    ARRAY_OF(struct bound_route);
};

/* Keeps one kind of complaint from flooding the diagnostics. Zeroed is ready. */
struct complaints {
    struct instant period_end;
    int written; /* In this period. */
    size_t withheld;
};

/* Connections whose frame cannot grow until the pool has room. See net/shortage.c. */
struct shortage {
    struct list waiting;
    struct list waiting_for_reserve;
    size_t reserved;
    struct connection *favoured; /* May pass the limit, to finish its frame. */
    struct task relief;
    struct timer eviction;
};

/* Connections that have a request to start, and wait for the loop's time. See net/turns.c. */
struct turns {
    struct list postponed;
    struct connection *called; /* The one that has just left that list. */
    struct timer next;
};

/* Connections with replies that their sockets have not taken. See net/backlogs.c. */
struct backlogs {
    struct ledger unread; /* The longest stalled is first. */
    size_t promised;
    size_t share; /* For both. */
    struct timer eviction;

    struct list regulars; /* The two lines of bulky requests. */
    struct list newcomers;
    struct timer promotion;
};

struct backlog {
    struct stake unread;
    size_t promised;
    struct instant moved_at;

    struct list_node in_line;
    struct task *wake; /* While it is in line. */
    bool is_regular;
};

/* See net/socket_buffers.c. */
struct socket_buffers {
    struct ledger ledger;
    struct task audit;
    struct timer next_audit;
};

/* Who is connected. See net/crowd.c. */
struct attendance {
    struct map counts_by_host; /* Each is a size_t. */
    struct list strangers;     /* The oldest is first. */
    struct list members;       /* The longest idle is first. */
    size_t weight;             /* Of the members. */
    size_t descriptors_max;
};

/* One address at which a server listens. */
struct entrance {
    struct server *server;
    struct list_node node;
    struct bytes name;
    struct address address;
    const struct security *security;
    struct tls_context *tls; /* NULL unless it has TLS. */
    struct key_source *keys; /* NULL unless it takes tokens. */
    struct acceptor *acceptor;
};

struct server {
    struct loop *loop;
    struct server_options options;
    struct list entrances;
    struct routes routes;

    struct map connections; /* By the bytes of their id. */
    struct attendance crowd;
    uint64_t last_connection_id;

    struct blob_pool pool;
    size_t request_bytes; /* Of the frames that requests hold. */
    struct shortage shortage;
    struct backlogs backlogs;
    struct ledger parked; /* What parked requests take, but for their frames. */
    struct socket_buffers socket_buffers;
    struct turns turns;
    struct network_threads threads;
    struct logins *logins;       /* NULL unless a listener has SASL. */
    struct throttler *throttler; /* NULL unless its clients can have quotas. */

    /* Apart, since a node of another cluster calls again and again. */
    struct complaints about_requests;
    struct complaints about_strangers;
};

enum peer_state {
    PEER_UNKNOWN,
    PEER_CHALLENGED,
    PEER_REFUSED,  /* It has been told, and is about to hang up. */
    PEER_ADMITTED, /* From the start, on a client listener. */
};

enum connection_state {
    CONNECTION_OPEN,
    CONNECTION_LOST,      /* Closes in a task, which tells the server's owner. */
    CONNECTION_DISMISSED, /* Likewise, but the owner asked for it and is not told. */
};

/* A connection's requests, from their start until their reply is sent. */
struct pipeline {
    struct list requests; /* In order of arrival. */
    size_t bytes;         /* That their frames had. */
    size_t parked_bytes;
    struct stake parked; /* Those bytes, less an allowance. */
    size_t unfinished;
    size_t blocking; /* Unfinished, and not letting others pass. */
    bool last_is_pipelined;
};

struct connection {
    struct server *server;
    const struct entrance *entrance;
    uint64_t id;
    enum connection_state state;
    bool has_hung_up; /* The client has, and its last requests are being served. */
    struct stream stream;
    struct pipeline pipeline;

    struct list prepared; /* Requests for the first frames of the input, not yet started. */
    size_t usual_effort;  /* Of one read and the preparing of what it brings. */

    enum peer_state peer;
    struct challenges challenges;
    struct key_holder holder;
    struct string principal;     /* Null until the client has proved who it is. */
    struct login *login;         /* NULL unless one is awaited, or its session will end. */
    struct restraint *restraint; /* NULL until it sends a request while there are quotas. */

    struct task serve;
    int starts_left; /* Requests that may still start in this turn. */
    struct list_node in_turns;
    struct list_node in_guard;

    struct timer deadline; /* For the handshake, for idleness, or for those last requests. */
    struct instant opened_at;
    struct instant active_at;

    struct list_node in_shortage;
    struct instant frame_awaited_since;
    size_t reserved; /* For the frame that it is sending. */
    bool has_sent_large_frame;

    struct list_node in_crowd; /* Unlinked once it has been refused or displaced. */
    struct stake buffered;     /* By the kernel. */
    size_t unaudited_size;     /* Written since then. */
    struct backlog backlog;
};

static inline bool server_is_internal(const struct server *server)
{
    return server->options.keyring != NULL;
}

/* server.c */

/* NULL if the listener does not serve `key`. */
const struct bound_route *server_find_route(const struct server *server, int16_t key);

/* connection.c */

enum progress {
    PROGRESS_MADE,
    PROGRESS_NEEDS_INPUT,
    PROGRESS_HELD,      /* A whole frame waits for earlier requests or their replies. */
    PROGRESS_THROTTLED, /* A frame, which may not have come yet, waits for a quota. */
    PROGRESS_POSTPONED,
    PROGRESS_AWAY, /* On a trip. */
    PROGRESS_REFUSED,
};

void connection_open(const struct entrance *entrance, struct socket *socket);

/* Finishes its requests, and tells nobody. */
void connection_close(struct connection **connection);

/* The client has proved that it is the user `name`. */
void connection_identify(struct connection *connection, struct bytes name);

/* Starts the request in `frame`, the input's first, if its limits and its turn allow. */
enum progress connection_take_request(struct connection *connection, struct bytes frame,
                                      struct error *err);

struct bytes connection_principal(const struct connection *connection);

/* Starts those that may start now. */
void connection_start_requests(struct connection *connection);

/* Whether neither its limits nor its earlier requests would hold up a pipelined one. */
bool connection_is_unhindered(const struct connection *connection);

/* It was throttled from `since` until now, which counts towards none of its time limits. */
void connection_excuse(struct connection *connection, struct instant since);

/* From a trip. */
void connection_come_back(struct connection *connection, struct transfer transfer);

/* Starts no more requests, and closes in a task, or after the trip that it is on. */
void connection_end(struct connection *connection, enum connection_state state);

/* Says, unless too much has been said of late, why the peer or its request is refused. */
void connection_complain(struct connection *connection, const char *reason);

/* Complains, and ends the connection. */
void connection_reject(struct connection *connection, const char *reason);

/* crowd.c */

void crowd_set_limit(struct server *server);

/* Counts a new connection, which is counted until crowd_leave even if it is one too many. */
bool crowd_join(struct connection *connection, struct error *err);
void crowd_leave(struct connection *connection);

/* It has proved who it is. It is rejected if no member can make way for it. */
void crowd_admit(struct connection *connection);

/* Sets its `active_at`. */
void crowd_note_traffic(struct connection *connection);

/* socket_buffers.c */

void socket_buffers_init(struct server *server);
void socket_buffers_deinit(struct server *server);
void socket_buffers_join(struct connection *connection);
void socket_buffers_leave(struct connection *connection);
void socket_buffers_note_write(struct connection *connection, size_t size);
void socket_buffers_note_pause(struct connection *connection); /* It is not being read. */

/* guard.c */

/* Whether a request may start. If not, the connection is served again, or ended, later. */
bool guard_admits(struct connection *connection, const struct api *api);

/* turns.c */

void turns_init(struct server *server);
void turns_deinit(struct server *server);

/* Renews the connection's `starts_left`, and starts its requests. */
void turns_begin(struct connection *connection);

/* Whether it may start a request now. If not, its turn will begin later. */
bool turns_admit(struct connection *connection);

/* trip.c */

/* Each includes those before it. */
enum trip_purpose {
    TRIP_TO_WRITE,
    TRIP_TO_PREPARE,
    TRIP_TO_READ,
};

/* False if the loop had better do it itself. Otherwise the stream is lent, until it comes back. */
bool trip_begin(struct connection *connection, enum trip_purpose purpose);

/* What the next trip's worth is judged by. */
void trip_note_read(struct connection *connection, size_t size);
void trip_note_effort(struct connection *connection, size_t effort);

/* backlogs.c */

void backlogs_init(struct server *server);
void backlogs_deinit(struct server *server);

void backlogs_note_write(struct connection *connection);
void backlogs_note_growth(struct connection *connection);
void backlogs_leave(struct connection *connection);
void backlogs_note_promise(struct connection *connection, size_t size); /* Replaces the last. */
size_t backlogs_room(const struct connection *connection);

/* Whether its client must read what it has been sent, before a bulky request may start. */
bool backlogs_hold_back(const struct connection *connection);

/* Whether its bulky request may run now. If not, it is in line, and must ask again at `wake`. */
bool backlogs_admit_bulk(struct connection *connection, struct task *wake);
void backlogs_leave_line(struct connection *connection);

/* request.c */

void requests_init(struct server *server);

/* Any thread. Adds a request for `frame` to `prepared`, and returns the memory that it takes. */
size_t request_prepare(const struct server *server, const struct bound_route *route,
                       struct slice frame, struct workbench *bench, struct list *prepared);

/* Consumes `frame`, which is the input's first, and runs the handler. False if it is malformed. */
bool request_start(struct connection *connection, const struct bound_route *route,
                   struct bytes frame, struct error *err);

/*
 * Finishes every request of the connection, with no reply, and drops those that have not started.
 */
void requests_abandon(struct connection *connection);

/* Of a client: those that are finished, in order, unless a quota delays them. */
void requests_send_replies(struct connection *connection);

void requests_drop_prepared(struct connection *connection);

struct connection *request_connection(const struct request *request);
const struct api *request_api(const struct request *request);
struct bill *request_bill(const struct request *request); /* NULL without quotas. */

/* shortage.c */

void shortage_init(struct server *server);
void shortage_deinit(struct server *server);

/* Whether the connection may read now. If not, it is queued, and served when its turn comes. */
bool shortage_admit(struct connection *connection);

/* The connection has its whole frame, or is closing. */
void shortage_leave(struct connection *connection);

/* The time from `since` until now was the server's, and does not count against the sender. */
void shortage_excuse(struct connection *connection, struct instant since);

/* Memory may have gone back to the pool. */
void shortage_review(struct server *server);

/* api_versions.c */

void api_versions_add_route(struct server *server);

/* Adds the reply to an ApiVersions request of a version that we do not know. */
void api_versions_refuse(int32_t correlation_id, struct chain *out);

/* admission.c */

void admission_add_routes(struct server *server);

/* Whether `key` is what the connection's peer may send at this point of the handshake. */
bool admission_expects(const struct connection *connection, int16_t key);
