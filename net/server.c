#include "net/quota/quota.h"
#include "net/sasl/logins.h"
#include "net/server_private.h"

static void on_accepted(void *context, struct socket *socket)
{
    doorstep_receive(context, socket);
}

static bool open_tls(struct entrance *entrance, struct error *err)
{
    struct string name = string_format("the listener %.*s", BYTES_ARG(entrance->name));
    const struct tls_options options = {TLS_LISTENER, &entrance->security->tls, name.data,
                                        TLS_FOR_CLIENTS};
    entrance->tls = tls_context_open(entrance->server->loop, &options, err);
    string_deinit(&name);
    return entrance->tls != NULL;
}

static bool open_entrance(struct server *server, const struct listener *listener,
                          struct address address, struct error *err)
{
    static const struct security plaintext = {.protocol = SECURITY_PLAINTEXT};
    struct entrance *entrance = NEW(struct entrance);
    *entrance = (struct entrance){
        .server = server,
        .name = listener != NULL ? bytes_of(listener->name) : BYTES_NULL,
        .address = address,
        .security = listener != NULL ? &listener->security : &plaintext,
    };
    list_append(&server->entrances, &entrance->node);
    if (server_is_internal(server) && keyring_encrypts(server->options.keyring, &address)) {
        entrance->tls = keyring_open_listening(server->options.keyring, server->loop, err);
        if (entrance->tls == NULL) {
            return false;
        }
    }
    if (security_has(entrance->security, LAYER_TLS) && !open_tls(entrance, err)) {
        return false;
    }
    if (security_has(entrance->security, LAYER_SASL) && !logins_open_entrance(entrance, err)) {
        return false;
    }
    entrance->acceptor = acceptor_open(server->loop, &address, on_accepted, entrance, err);
    return entrance->acceptor != NULL;
}

bool server_add_listener(struct server *server, const struct listener *listener, struct error *err)
{
    return open_entrance(server, listener, listener->address, err);
}

struct server *server_open(struct loop *loop, const struct server_options *options,
                           struct error *err)
{
    struct server *server = NEW(struct server);
    server->loop = loop;
    server->options = *options;
    blob_pool_init(&server->pool, loop, options->queued_max_bytes);
    crowd_set_limit(server);
    shortage_init(server);
    backlogs_init(server);
    requests_init(server);
    socket_buffers_init(server);
    turns_init(server);
    throttler_open(server);
    network_threads_init(&server->threads, loop, options->settings, options->inflate_max_bytes);
    if (options->keyring != NULL) {
        ASSERT(options->settings == NULL);
        admission_add_routes(server);
    } else {
        api_versions_add_route(server);
        logins_add_routes(server);
    }

    if (!open_entrance(server, options->listener, options->address, err)) {
        server_close(&server);
    }
    return server;
}

struct keyring *server_keyring(const struct server *server)
{
    return server->options.keyring;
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
    ARRAY_PUSH(server->routes, (struct bound_route){.route = route, .context = context});
}

static struct bound_route *added_route(struct server *server, const struct api *api)
{
    const struct bound_route *bound = server_find_route(server, api->key);
    ASSERT(bound != NULL);
    return &server->routes.items[bound - server->routes.items];
}

void server_add_preparer(struct server *server, const struct api *api, request_preparer *prepare)
{
    added_route(server, api)->prepare = prepare;
}

void server_add_toll(struct server *server, const struct api *api, enum quota_key key,
                     int16_t first_refusable)
{
    added_route(server, api)->toll = (struct toll){true, key, first_refusable};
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
    network_threads_deinit(&closing->threads); /* First, so that every trip has ended. */
    MAP_EACH (entry, &closing->connections) {
        struct connection *connection = entry->value;
        connection_close(&connection);
    }
    throttler_close(closing);
    logins_close(closing);
    while (!list_is_empty(&closing->entrances)) {
        struct entrance *entrance = LIST_POP(&closing->entrances, struct entrance, node);
        acceptor_close(&entrance->acceptor);
        tls_context_close(&entrance->tls);
        memory_free(entrance);
    }
    turns_deinit(closing);
    socket_buffers_deinit(closing);
    backlogs_deinit(closing);
    shortage_deinit(closing);
    blob_pool_deinit(&closing->pool);
    ARRAY_DEINIT(closing->routes);
    memory_free(closing);
}
