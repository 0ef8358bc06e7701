/* An internal listener's half of the handshake. */
#include "net/handshake.h"
#include "net/server_private.h"

/* The reply still goes out, so that the caller can tell its own operator what is wrong. */
static enum api_outcome refuse(struct connection *connection, const char *reason)
{
    connection_complain(connection, reason);
    connection->peer = PEER_REFUSED;
    return API_REPLY;
}

static enum api_outcome api_peer_hello(const struct cluster_key *key, struct request *request,
                                       const struct peer_hello_request *in,
                                       struct peer_hello_response *out)
{
    struct connection *connection = request_connection(request);
    out->cluster_id = key->cluster_id;
    struct error err;
    if (!proof_check_cluster(key, in->cluster_id, &err)) {
        return refuse(connection, err.message);
    }
    out->challenge = loop_random_uuid(request_loop(request));
    connection->challenges = (struct challenges){in->challenge, out->challenge};
    connection->peer = PEER_CHALLENGED;
    return API_REPLY;
}

static enum api_outcome api_peer_proof(const struct cluster_key *key, struct request *request,
                                       const struct peer_proof_request *in,
                                       struct peer_proof_response *out)
{
    struct connection *connection = request_connection(request);
    if (!proof_is_valid(in->proof, key, PROOF_OF_CALLER, &connection->challenges)) {
        return refuse(connection, PROOF_MISMATCH);
    }
    const struct proof proof = proof_make(key, PROOF_OF_LISTENER, &connection->challenges);
    out->proof = arena_copy(request_arena(request), bytes_at(proof.data, sizeof proof.data));
    connection->peer = PEER_ADMITTED;
    crowd_admit(connection);
    return API_REPLY;
}

ROUTE_ADAPTER(peer_hello)
ROUTE_ADAPTER(peer_proof)

void admission_add_routes(struct server *server)
{
    server_add_route(server, ROUTE(peer_hello, 0), &server->key);
    server_add_route(server, ROUTE(peer_proof, 0), &server->key);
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
        return key != peer_hello_api.key && key != peer_proof_api.key;
    }
    UNREACHABLE();
}
