#include "tests/fuzz/links.h"

#include "net/handshake.h"
#include "net/link.h"
#include "protocol/messages/metadata.h"
#include "tests/fuzz/pour.h"
#include "tests/fuzz/specimen.h"
#include "tests/sim/drill/private.h"

enum {
    CONNECT_MS = 5,
    CALL_TIMEOUT_MS = 1000,
};

static void *sample(const char *name, struct arena *arena)
{
    struct specimen specimen;
    ASSERT(specimen_read(specimen_sample_part(name, arena), ~0U, arena, &specimen));
    return specimen.message;
}

void run_internal_listener(struct parts parts, struct arena *arena)
{
    struct drill *drill = standing_cluster("");
    const struct parts frames = frames_of(parts, arena);
    pour(drill_broker(drill, 1), DRILL_INTERNAL_PORT, frames);
    pour(&drill->controllers.items[0], DRILL_CONTROLLER_PORT, frames);
}

void seed_internal_listener(struct arena *arena)
{
    struct peer_hello_request *hello = sample("peer_hello_request", arena);
    hello->cluster_id = standing_cluster("")->keyring.key.cluster_id;
    seed_request(&peer_hello_api, 0, hello, arena);
    seed_request(&peer_proof_api, 0, sample("peer_proof_request", arena), arena);
    seed_end();
}

static void keep_socket(void *context, struct socket *socket)
{
    struct socket **kept = context;
    socket_close(kept);
    *kept = socket;
}

static void count_outcome(void *context, const void *response)
{
    (void)response;
    ++*(int *)context;
}

/* Whatever comes, the call ends once, at the latest with the connection. */
static void answer_link(struct keyring *keyring, struct parts frames, struct arena *arena)
{
    struct sim *sim = sim_open(1);
    struct sim_node *node = sim_add_node(sim, "node");
    const struct link_options options = {sim_address(node, DRILL_INTERNAL_PORT),
                                         .keyring = keyring};
    struct socket *socket = NULL;
    struct error err;
    struct acceptor *acceptor =
        acceptor_open(sim_node_loop(node), &options.address, keep_socket, &socket, &err);
    struct link *link = link_open(sim_node_loop(node), &options);
    int outcome_count = 0;
    struct call call;
    call_init(&call, count_outcome, &outcome_count);
    link_call(link, &call, &metadata_api, message_new(metadata_api.request, arena),
              CALL_TIMEOUT_MS);
    sim_run_for(sim, CONNECT_MS);
    acceptor_close(&acceptor);

    pour_into(sim, &socket, frames);
    sim_run_for(sim, CONNECT_MS);
    ASSERT(outcome_count == 1 && !link_is_up(link));
    link_close(&link);
    sim_close(&sim);
}

void run_link(struct parts parts, struct arena *arena)
{
    const struct parts frames = frames_of(parts, arena);
    answer_link(NULL, frames, arena);
    answer_link(NULL, parts, arena);
    answer_link(&(struct keyring){0}, frames, arena);
}

/* With each of the first few correlation ids. */
void seed_link(struct arena *arena)
{
    for (int32_t id = 0; id < 3; id++) {
        seed_response(&metadata_api, id, sample("metadata_response", arena), arena);
        seed_end();
        seed_response(&peer_hello_api, id, message_new(peer_hello_api.response, arena), arena);
        seed_response(&peer_proof_api, id + 1, sample("peer_proof_response", arena), arena);
        seed_end();
    }
}
