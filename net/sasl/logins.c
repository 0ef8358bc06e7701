#include "net/sasl/logins.h"

#include "protocol/messages/sasl.h"

/* For all that have not logged in, beyond the STREAM_ALLOWANCE of each. */
#define STRANGERS_MEMORY_MAX (32 * MIB)

static enum api_outcome api_sasl_handshake(void *unused, struct request *request,
                                           const struct sasl_handshake_request *in,
                                           struct sasl_handshake_response *out)
{
    (void)unused;
    (void)in;
    request_complain(request, "it began a SASL login where none is expected");
    out->error_code = KAFKA_ILLEGAL_SASL_STATE;
    return API_REPLY;
}

static enum api_outcome api_sasl_authenticate(void *unused, struct request *request,
                                              const struct sasl_authenticate_request *in,
                                              struct sasl_authenticate_response *out)
{
    (void)unused;
    (void)request;
    (void)in;
    out->error_code = KAFKA_ILLEGAL_SASL_STATE;
    out->error_message = BYTES("No login is under way on this connection");
    return API_REPLY;
}

ROUTE_ADAPTER(sasl_handshake)
ROUTE_ADAPTER(sasl_authenticate)

void logins_add_routes(struct server *server)
{
    server_add_route(server, ROUTE(sasl_handshake, 0), NULL);
    server_add_route(server, ROUTE(sasl_authenticate, 0), NULL);
}

bool logins_open_entrance(struct entrance *entrance, struct error *err)
{
    struct server *server = entrance->server;
    if (server->logins == NULL) {
        server->logins = NEW(struct logins);
        const struct budget *budget = server->options.budget;
        server->logins->strangers = (struct ledger){
            .ceiling = MIN(budget != NULL ? budget->bytes / 32 : SIZE_MAX, STRANGERS_MEMORY_MAX),
            .subject = "logins under way",
        };
        struct verifier *verifier = &server->logins->verifier;
        verifier->loop = server->loop;
        directory_init(&verifier->directory, server->options.image, server->options.decoy_secret);
        checker_init(&verifier->checker, server->loop);
    }
    const struct sasl_settings *settings = entrance->security->sasl;
    if (!sasl_is_enabled(settings, SASL_OAUTHBEARER)) {
        return true;
    }
    entrance->keys = key_source_open(server->loop, &settings[SASL_OAUTHBEARER].keys, err);
    return entrance->keys != NULL;
}

void logins_close(struct server *server)
{
    if (server->logins == NULL) {
        return;
    }
    checker_deinit(&server->logins->verifier.checker);
    directory_deinit(&server->logins->verifier.directory);
    LIST_EACH (entrance, &server->entrances, struct entrance, node) {
        key_source_close(&entrance->keys);
    }
    memory_free(server->logins);
    server->logins = NULL;
}
