/* How many connections a server keeps, in all and from one address. */
#include "net/server_private.h"

static struct bytes host_of(const struct connection *connection)
{
    return bytes_of(socket_peer(connection->stream.socket)->host);
}

bool crowd_join(struct connection *connection, struct error *err)
{
    struct server *server = connection->server;
    size_t *from_host = map_get(&server->counts_by_host, host_of(connection));
    if (from_host == NULL) {
        from_host = NEW(size_t);
        map_put(&server->counts_by_host, host_of(connection), from_host);
    }
    ++*from_host;

    if (server->connections.count > server->connections_max) {
        return error_set(
            err, "%zu connections are open, which is their share of the limit on open files",
            server->connections_max);
    }
    const struct dynamic_settings *settings = server->options.settings;
    if (settings != NULL && server->connections.count > (size_t)settings->connections_max) {
        return error_set(err, "max.connections is %d", settings->connections_max);
    }
    return settings == NULL || *from_host <= (size_t)settings->connections_per_host_max ||
           error_set(err, "max.connections.per.ip is %d", settings->connections_per_host_max);
}

void crowd_leave(struct connection *connection)
{
    struct map *counts = &connection->server->counts_by_host;
    size_t *from_host = map_get(counts, host_of(connection));
    if (--*from_host == 0) {
        memory_free(map_remove(counts, host_of(connection)));
    }
}
