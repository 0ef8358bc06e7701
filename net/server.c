#include "net/server_private.h"

static void on_accepted(void *context, struct socket *socket)
{
    connection_open(context, socket);
}

struct server *server_open(struct loop *loop, const struct server_options *options,
                           struct error *err)
{
    if (options->key != NULL && !address_is_loopback(&options->address)) {
        error_set(err,
                  "the internal listener %s is not on a loopback address, which it must be "
                  "because traffic between nodes is not encrypted",
                  address_format(&options->address).text);
        return NULL;
    }
    struct server *server = NEW(struct server);
    server->loop = loop;
    server->options = *options;
    server->pool.limit = options->queued_max_bytes;
    server->connections_max = loop_descriptor_limit(loop) / (options->key != NULL ? 8 : 2);
    shortage_init(server);
    backlogs_init(server);
    turns_init(server);
    if (options->key != NULL) {
        server->key = *options->key;
        server->options.key = &server->key;
        admission_add_routes(server);
    } else {
        api_versions_add_route(server);
    }

    server->acceptor = acceptor_open(loop, &options->address, on_accepted, server, err);
    if (server->acceptor == NULL) {
        server_close(&server);
    }
    return server;
}

const struct bound_route *server_find_route(const struct server *server, int16_t key)
{
    EACH (bound, server->routes) {
        if (bound->route.api->key == key) {
            return bound;
        }
    }
    return NULL;
}

void server_add_route(struct server *server, struct route route, void *context)
{
    ASSERT(server_find_route(server, route.api->key) == NULL);
    ARRAY_PUSH(server->routes, (struct bound_route){route, context});
}

void server_disconnect(struct server *server, uint64_t connection_id)
{
    struct connection *connection =
        map_get(&server->connections, bytes_at(&connection_id, sizeof connection_id));
    if (connection != NULL) {
        connection_end(connection, CONNECTION_DISMISSED);
    }
}

void server_close(struct server **server)
{
    struct server *closing = *server;
    *server = NULL;
    if (closing == NULL) {
        return;
    }
    acceptor_close(&closing->acceptor);
    MAP_EACH (entry, &closing->connections) {
        struct connection *connection = entry->value;
        connection_close(&connection);
    }
    turns_deinit(closing);
    backlogs_deinit(closing);
    shortage_deinit(closing);
    blob_pool_deinit(&closing->pool);
    ARRAY_DEINIT(closing->routes);
    memory_free(closing);
}
