/* An internal listener's half of the handshake. */
#include "net/handshake.h"
#include "net/server_private.h"

/* The reply still goes out, so that the caller can tell its own operator what is wrong. */
static enum api_outcome refuse(struct connection *connection, const char *reason)
{
    connection_complain(connection, reason);
    if (connection->peer != PEER_ADMITTED) {
        connection->peer = PEER_REFUSED;
    }
    return API_REPLY;
}

static enum api_outcome api_peer_hello(const struct keyring *keyring, struct request *request,
                                       const struct peer_hello_request *in,
                                       struct peer_hello_response *out)
{
    struct connection *connection = request_connection(request);
    out->cluster_id = keyring->key.cluster_id;
    struct error err;
    if (!proof_check_cluster(&keyring->key, in->cluster_id, &err)) {
        return refuse(connection, err.message);
    }
    out->challenge = loop_random_uuid(request_loop(request));
    struct challenges *challenges = &connection->challenges;
    *challenges = (struct challenges){.of_caller = in->challenge, .of_listener = out->challenge};
    stream_identify_channel(&connection->stream, challenges->channel, sizeof challenges->channel);
    connection->peer = PEER_CHALLENGED;
    return API_REPLY;
}

static void on_key_change(void *context)
{
    struct connection *connection = context;
    const struct keyring *keyring = connection->server->options.keyring;
    if (cluster_key_secret(&keyring->key, connection->holder.secret_number) == NULL) {
        key_holder_let_go(&connection->holder);
        connection_reject(connection, PROOF_RETIRED);
    }
}

static enum api_outcome api_peer_proof(struct keyring *keyring, struct request *request,
                                       const struct peer_proof_request *in,
                                       struct peer_proof_response *out)
{
    struct connection *connection = request_connection(request);
    const struct cluster_key *key = &keyring->key;
    const int32_t number = in->secret_number;
    out->secret_number = cluster_key_secret(key, number) != NULL ? number : key->number;
    struct error err;
    if (!proof_check(in->proof, key, number, PROOF_OF_CALLER, &connection->challenges, &err)) {
        return refuse(connection, err.message);
    }
    const struct proof proof = proof_make(key, number, PROOF_OF_LISTENER, &connection->challenges);
    out->proof = arena_copy(request_arena(request), proof_bytes(&proof));
    connection->peer = PEER_ADMITTED;
    connection->holder.changed = on_key_change;
    connection->holder.context = connection;
    keyring_hold(keyring, &connection->holder, number);
    crowd_admit(connection);
    return API_REPLY;
}

ROUTE_ADAPTER(peer_hello)
ROUTE_ADAPTER(peer_proof)

void admission_add_routes(struct server *server)
{
    server_add_route(server, ROUTE(peer_hello, 0), server->options.keyring);
    server_add_route(server, ROUTE(peer_proof, 0), server->options.keyring);
}

bool admission_expects(const struct connection *connection, int16_t key)
{
    switch (connection->peer) {
    case PEER_UNKNOWN:
        return key == peer_hello_api.key;
    case PEER_CHALLENGED:
        return key == peer_proof_api.key;
    case PEER_REFUSED:
        return false;
    case PEER_ADMITTED:
        return key != peer_hello_api.key;
    }
    UNREACHABLE();
}
