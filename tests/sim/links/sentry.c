#include "tests/sim/links/sentry.h"

#include "net/server_private.h"
#include "tests/sim/chaos/wrap.h"

static struct server *internal_servers[2];
static size_t internal_server_count;

WRAP(server_open);

struct server *wrap_server_open(struct loop *loop, const struct server_options *options,
                                struct error *err)
{
    struct server *server = real_server_open(loop, options, err);
    if (options->keyring != NULL) {
        internal_servers[internal_server_count++ % COUNT_OF(internal_servers)] = server;
    }
    return server;
}

static enum api_outcome intercept(void *context, struct request *request, const void *in, void *out)
{
    struct sentry *sentry = context;
    const struct address *peer = socket_peer(request_connection(request)->stream.socket);
    if (strcmp(peer->host, sentry->visitor.host) != 0) {
        return sentry->real.handle(sentry->real_context, request, in, out);
    }
    sentry->reached_count++;
    return API_SILENT;
}

bool sentry_post(struct sentry *sentry, size_t index)
{
    for (size_t i = 0; i < COUNT_OF(internal_servers); i++) {
        const struct server *server = internal_servers[i];
        if (index >= server->routes.count) {
            index -= server->routes.count;
            continue;
        }
        struct bound_route *post = &server->routes.items[index];
        *sentry = (struct sentry){.visitor = sentry->visitor,
                                  .listener = server->options.address,
                                  .real = post->route,
                                  .real_context = post->context,
                                  .post = post};
        post->route.handle = intercept;
        post->context = sentry;
        return true;
    }
    return false;
}

void sentry_withdraw(struct sentry *sentry)
{
    sentry->post->route = sentry->real;
    sentry->post->context = sentry->real_context;
}
