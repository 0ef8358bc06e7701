/*
 * How many connections a server keeps, in all and from one address.
 *
 * A stranger is a connection that has yet to prove who it is, and the others are members. When
 * there is no room, an old stranger or an idle member makes way, so neither kind can keep out a
 * client that logs in promptly. Each kind has memory of its own, so strangers cannot take members'.
 */
#include "net/quota/quota.h"
#include "net/sasl/login.h"

/* What an idle connection is reckoned to take, in the kernel and here. */
#define PLAIN_WEIGHT (10 * KIB)
#define TLS_WEIGHT (24 * KIB)
#define CERTIFICATE_WEIGHT (8 * KIB)

/* At an internal listener: room for all the links of a large cluster that starts at once. */
#define UNPROVEN_PEERS_MAX 1024

/* For the segments that are open for writing, and all other files and outgoing connections. */
#define DESCRIPTORS_FOR_FILES 2048

enum {
    PATIENCE_MS = 10000 /* Longer than the pause between a consumer's heartbeats. */
};

static struct bytes host_of(const struct connection *connection)
{
    return bytes_of(socket_peer(connection->stream.socket)->host);
}

static size_t weight_of(const struct connection *connection)
{
    const struct security *security = connection->entrance->security;
    if (!security_has(security, LAYER_TLS)) {
        return PLAIN_WEIGHT;
    }
    return TLS_WEIGHT + (security->tls.client_auth != CLIENT_AUTH_NONE ? CERTIFICATE_WEIGHT : 0);
}

static bool is_stranger(const struct connection *connection)
{
    return connection->peer != PEER_ADMITTED || connection->stream.is_securing ||
           login_is_pending(connection);
}

void crowd_set_limit(struct server *server)
{
    const size_t limit = loop_descriptor_limit(server->loop);
    const size_t for_peers = limit / 8;
    const size_t for_the_rest = MIN(limit / 2, for_peers + DESCRIPTORS_FOR_FILES);
    server->crowd.descriptors_max = server_is_internal(server) ? for_peers : limit - for_the_rest;
}

static bool has_set_number(const struct server *server)
{
    const struct dynamic_settings *settings = server->options.settings;
    return settings != NULL && settings->connections_max < INT32_MAX;
}

static bool check_total(const struct server *server, struct error *err)
{
    const struct attendance *crowd = &server->crowd;
    const size_t count = crowd->strangers.count + crowd->members.count;
    if (count > crowd->descriptors_max) {
        return error_set(
            err, "%zu connections are open, which is their share of the limit on open files",
            crowd->descriptors_max);
    }
    const struct dynamic_settings *settings = server->options.settings;
    return settings == NULL || count <= (size_t)settings->connections_max ||
           error_set(err, "max.connections is %d", settings->connections_max);
}

static bool check_members(const struct server *server, struct error *err)
{
    const struct budget *budget = server->options.budget;
    return budget == NULL || has_set_number(server) ||
           server->crowd.weight <= budget->connections_bytes ||
           error_set(err, "%zu connections are open, which is their share of memory.budget.bytes",
                     server->crowd.members.count - 1);
}

static bool check_strangers(const struct server *server, struct error *err)
{
    if (server_is_internal(server) && server->crowd.strangers.count > UNPROVEN_PEERS_MAX) {
        return error_set(err, "%d have yet to prove the cluster's secret", UNPROVEN_PEERS_MAX);
    }
    const struct budget *budget = server->options.budget;
    return budget == NULL || server->crowd.strangers.count <= budget->strangers_max ||
           error_set(err, "%zu have yet to log in, which is their share of memory.budget.bytes",
                     budget->strangers_max);
}

static bool is_member(const struct connection *connection)
{
    return connection->in_crowd.list == &connection->server->crowd.members;
}

static void strike_off(struct connection *connection)
{
    connection->server->crowd.weight -= is_member(connection) ? weight_of(connection) : 0;
    list_remove(&connection->in_crowd);
}

static void move_behind_members(struct connection *connection)
{
    list_remove(&connection->in_crowd);
    list_append(&connection->server->crowd.members, &connection->in_crowd);
}

static bool is_long_ago(const struct server *server, struct instant instant)
{
    return instant_ms_between(instant, loop_now(server->loop)) >= PATIENCE_MS;
}

/*
 * NULL if none is idle. One that waits for the server is not. One that waits for its own quota is,
 * or a client that gives up and connects again would fill the server with what it left behind.
 */
static struct connection *longest_idle(struct server *server)
{
    struct list *members = &server->crowd.members;
    for (size_t left = members->count; left > 0; left--) {
        struct connection *first = LIST_FRONT(members, struct connection, in_crowd);
        if (!is_long_ago(server, first->active_at)) {
            break;
        }
        if (first->pipeline.unfinished == 0 && !list_is_linked(&first->in_shortage)) {
            return first;
        }
        move_behind_members(first);
    }
    return NULL;
}

/* Peers are never closed for idleness, and max.connections keeps Kafka's meaning. */
static struct connection *least_deserving(struct server *server)
{
    struct connection *stranger = LIST_FRONT(&server->crowd.strangers, struct connection, in_crowd);
    if (server_is_internal(server) || has_set_number(server) ||
        (stranger != NULL && is_long_ago(server, stranger->opened_at))) {
        return stranger;
    }
    struct connection *idle = longest_idle(server);
    return idle != NULL ? idle : stranger;
}

static void displace(struct connection *connection, struct error *err)
{
    const char *as_member = restraint_is_throttling(connection) ? "was throttled" : "was idle";
    error_wrap(err, "it %s when a newer connection needed its place",
               is_member(connection) ? as_member : "had not logged in");
    strike_off(connection);
    connection_reject(connection, err->message);
}

static bool make_room(const struct connection *newcomer, struct error *err)
{
    struct server *server = newcomer->server;
    if (!check_strangers(server, err)) {
        displace(LIST_FRONT(&server->crowd.strangers, struct connection, in_crowd), err);
    }
    while (!check_total(server, err)) {
        struct connection *other = least_deserving(server);
        if (other == NULL || other == newcomer) {
            return false;
        }
        displace(other, err);
    }
    return true;
}

static bool make_member(struct connection *connection, struct error *err)
{
    struct server *server = connection->server;
    move_behind_members(connection);
    server->crowd.weight += weight_of(connection);
    while (!check_members(server, err)) {
        struct connection *idle = longest_idle(server);
        if (idle == NULL || idle == connection) {
            return false;
        }
        displace(idle, err);
    }
    return true;
}

bool crowd_join(struct connection *connection, struct error *err)
{
    struct attendance *crowd = &connection->server->crowd;
    size_t *from_host = map_get(&crowd->counts_by_host, host_of(connection));
    if (from_host == NULL) {
        from_host = NEW(size_t);
        map_put(&crowd->counts_by_host, host_of(connection), from_host);
    }
    ++*from_host;

    const struct dynamic_settings *settings = connection->server->options.settings;
    if (settings != NULL && *from_host > (size_t)settings->connections_per_host_max) {
        return error_set(err, "max.connections.per.ip is %d", settings->connections_per_host_max);
    }
    list_append(&crowd->strangers, &connection->in_crowd);
    if ((!is_stranger(connection) && !make_member(connection, err)) ||
        !make_room(connection, err)) {
        strike_off(connection);
        return false;
    }
    socket_buffers_join(connection);
    return true;
}

void crowd_admit(struct connection *connection)
{
    struct error err;
    if (connection->in_crowd.list == &connection->server->crowd.strangers &&
        !make_member(connection, &err)) {
        strike_off(connection);
        connection_reject(connection, err.message);
    }
}

void crowd_note_traffic(struct connection *connection)
{
    connection->active_at = loop_now(connection->server->loop);
    if (is_member(connection)) {
        move_behind_members(connection);
    }
}

void crowd_leave(struct connection *connection)
{
    struct attendance *crowd = &connection->server->crowd;
    size_t *from_host = map_get(&crowd->counts_by_host, host_of(connection));
    if (--*from_host == 0) {
        memory_free(map_remove(&crowd->counts_by_host, host_of(connection)));
    }
    strike_off(connection);
    socket_buffers_leave(connection);
}
