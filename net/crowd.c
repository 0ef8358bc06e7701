/*
 * How many connections a server keeps, in all and from one address.
 *
 * A stranger is a connection that has yet to prove who it is. When there is no room, the oldest
 * stranger makes way for a newcomer, so strangers cannot keep out a client that logs in promptly.
 */
#include "net/sasl/login.h"

/* What an idle connection is reckoned to take, in the kernel and here. */
#define PLAIN_WEIGHT (10 * KIB)
#define TLS_WEIGHT (32 * KIB)

/* For the segments that are open for writing, and all other files and outgoing connections. */
#define DESCRIPTORS_FOR_FILES 2048

static struct bytes host_of(const struct connection *connection)
{
    return bytes_of(socket_peer(connection->stream.socket)->host);
}

static size_t weight_of(const struct connection *connection)
{
    return security_has(connection->entrance->security, LAYER_TLS) ? TLS_WEIGHT : PLAIN_WEIGHT;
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

static bool check_total(const struct server *server, struct error *err)
{
    const struct attendance *crowd = &server->crowd;
    const struct dynamic_settings *settings = server->options.settings;
    const struct budget *budget = server->options.budget;
    if (server->connections.count > crowd->descriptors_max) {
        return error_set(
            err, "%zu connections are open, which is their share of the limit on open files",
            crowd->descriptors_max);
    }
    if (settings != NULL && settings->connections_max < INT32_MAX) {
        return server->connections.count <= (size_t)settings->connections_max ||
               error_set(err, "max.connections is %d", settings->connections_max);
    }
    return budget == NULL || crowd->weight <= budget->connections_bytes ||
           error_set(err, "%zu connections are open, which is their share of memory.budget.bytes",
                     server->connections.count - 1);
}

static bool check_strangers(const struct connection *connection, struct error *err)
{
    const struct server *server = connection->server;
    const struct budget *budget = server->options.budget;
    return !is_stranger(connection) || budget == NULL ||
           server->crowd.strangers.count < budget->strangers_max ||
           error_set(err, "%zu have yet to log in, which is their share of memory.budget.bytes",
                     budget->strangers_max);
}

static bool make_room(struct connection *connection, struct error *err)
{
    struct list *strangers = &connection->server->crowd.strangers;
    if (check_total(connection->server, err) && check_strangers(connection, err)) {
        return true;
    }
    if (list_is_empty(strangers)) {
        return false;
    }
    error_wrap(err, "it had not logged in when a newer connection needed its place");
    connection_reject(LIST_POP(strangers, struct connection, in_strangers), err->message);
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
    crowd->weight += weight_of(connection);

    const struct dynamic_settings *settings = connection->server->options.settings;
    if (settings != NULL && *from_host > (size_t)settings->connections_per_host_max) {
        return error_set(err, "max.connections.per.ip is %d", settings->connections_per_host_max);
    }
    if (!make_room(connection, err)) {
        return false;
    }
    if (is_stranger(connection)) {
        list_append(&crowd->strangers, &connection->in_strangers);
    }
    socket_buffers_join(connection);
    return true;
}

void crowd_admit(struct connection *connection)
{
    list_remove(&connection->in_strangers);
}

void crowd_leave(struct connection *connection)
{
    struct attendance *crowd = &connection->server->crowd;
    size_t *from_host = map_get(&crowd->counts_by_host, host_of(connection));
    if (--*from_host == 0) {
        memory_free(map_remove(&crowd->counts_by_host, host_of(connection)));
    }
    crowd->weight -= weight_of(connection);
    list_remove(&connection->in_strangers);
    socket_buffers_leave(connection);
}
