/* Every API of the internal listeners, sent by a process that has not proved the secret. */
#include "net/handshake.h"
#include "net/proof.h"
#include "net/stream.h"
#include "protocol/frame.h"
#include "tests/sim/drill/private.h"
#include "tests/sim/links/sentry.h"
#include "tests/unit/harness.h"

enum {
    PAUSE_MS = 20
};

enum credential {
    NONE,
    WRONG_SECRET,
    OTHER_CLUSTER,
    RIGHT,
};

/* A visitor goes on to its request whatever it is told. */
struct approach {
    enum credential for_tls;
    enum credential for_hello;
    enum credential for_proof;
    bool is_relayed; /* Its proof was made on another channel. */
};

struct visitor {
    struct drill *drill;
    struct loop *loop;
    struct tls_context *tls;
    struct blob_pool pool;
    struct stream stream;
    bool is_shut_out;
};

static void on_stream(void *context, enum stream_event event)
{
    struct visitor *visitor = context;
    if (event == STREAM_STOPPED ||
        (event == STREAM_READY && stream_read(&visitor->stream) == SOCKET_CLOSED)) {
        visitor->is_shut_out = true;
        stream_deinit(&visitor->stream);
    }
}

static struct cluster_key key_for(const struct visitor *visitor, enum credential credential)
{
    struct cluster_key key = visitor->drill->keyring.key;
    key.secret[0] ^= credential != RIGHT;
    key.cluster_id.data[0] ^= credential == OTHER_CLUSTER;
    return key;
}

static void say(struct visitor *visitor, const struct api *api, const void *request)
{
    if (!visitor->is_shut_out) {
        const struct request_header header = {.key = api->key, .version = api->max_version};
        struct chain frame = {0};
        frame_encode_request(api, &header, request, &frame);
        stream_send(&visitor->stream, &frame);
        sim_run_for(visitor->drill->sim, PAUSE_MS);
    }
}

static void prove(struct visitor *visitor, struct approach approach)
{
    struct error err;
    struct bytes frame;
    struct peer_hello_response hello;
    ck_assert(
        stream_peek(&visitor->stream, KIB, &frame, &err) == FRAME_WHOLE &&
        frame_decode_response(&peer_hello_api, 0, frame, &visitor->drill->arena, &hello, &err));
    struct challenges challenges = {.of_listener = hello.challenge};
    stream_identify_channel(&visitor->stream, challenges.channel, sizeof challenges.channel);
    if (approach.is_relayed) {
        memset(challenges.channel, visitor->stream.tls == NULL, sizeof challenges.channel);
    }
    const struct cluster_key key = key_for(visitor, approach.for_proof);
    const struct proof proof = proof_make(&key, key.number, PROOF_OF_CALLER, &challenges);
    say(visitor, &peer_proof_api, &(struct peer_proof_request){key.number, proof_bytes(&proof)});
}

static void visit(struct visitor *visitor, const struct sentry *sentry, struct approach approach)
{
    const struct api *api = sentry->real.api;
    const struct stream_options options = {
        .loop = visitor->loop, .pool = &visitor->pool, .handler = on_stream, .context = visitor};
    visitor->is_shut_out = false;
    stream_connect(&visitor->stream, &sentry->listener, &options);
    sim_run_for(visitor->drill->sim, PAUSE_MS);
    if (approach.for_tls != NONE) {
        const struct cluster_key key = key_for(visitor, approach.for_tls);
        stream_settle(&visitor->stream);
        stream_secure(&visitor->stream, visitor->tls, "", &key);
        sim_run_for(visitor->drill->sim, PAUSE_MS);
    }
    if (approach.for_hello != NONE) {
        const struct uuid cluster_id = key_for(visitor, approach.for_hello).cluster_id;
        say(visitor, &peer_hello_api, &(struct peer_hello_request){.cluster_id = cluster_id});
    }
    if (approach.for_proof != NONE && !visitor->is_shut_out) {
        prove(visitor, approach);
    }
    say(visitor, api, message_new(api->request, &visitor->drill->arena));
    stream_deinit(&visitor->stream);
}

static void try_all_approaches(struct visitor *visitor, const struct sentry *sentry,
                               enum credential right_tls)
{
    const struct approach refused[] = {
        {right_tls, NONE, NONE, false},
        {right_tls, RIGHT, NONE, false},
        {right_tls, RIGHT, WRONG_SECRET, false},
        {right_tls, OTHER_CLUSTER, OTHER_CLUSTER, false},
        {right_tls, RIGHT, RIGHT, true},
        {right_tls == NONE ? RIGHT : NONE, RIGHT, RIGHT, false},
        {WRONG_SECRET, RIGHT, RIGHT, false},
        {OTHER_CLUSTER, RIGHT, RIGHT, false},
    };
    const struct api *api = sentry->real.api;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        visit(visitor, sentry, refused[i]);
        ck_assert_msg(sentry->reached_count == 0 && visitor->is_shut_out,
                      "approach %zu is not refused %s", i, api->name);
    }
    visit(visitor, sentry, (struct approach){right_tls, RIGHT, RIGHT, false});
    ck_assert_msg(sentry->reached_count == 1, "a node is refused %s", api->name);
}

START_TEST(no_handler_is_reached_without_the_secret)
{
    const bool has_tls = _i == 1;
    struct drill *drill = drill_open((struct drill_shape){
        .brokers = 1, .settings = has_tls ? "internal.security=tls" : "internal.security=auto"});
    struct sim_node *machine = sim_add_node(drill->sim, "visitor");
    struct visitor visitor = {.drill = drill, .loop = sim_node_loop(machine)};
    struct error err;
    struct keyring keyring;
    ck_assert(
        keyring_init(&keyring, visitor.loop, &drill->keyring.key, drill->keyring.settings, &err));
    visitor.tls = keyring.calling;
    blob_pool_init(&visitor.pool, visitor.loop, MIB);

    struct buffer walked = {0};
    struct sentry sentry = {.visitor = sim_address(machine, 0)};
    for (size_t i = 0; sentry_post(&sentry, i); i++) {
        const struct api *api = sentry.real.api;
        if (api != &peer_hello_api && api != &peer_proof_api) {
            try_all_approaches(&visitor, &sentry, has_tls ? RIGHT : NONE);
            buffer_format(&walked, " %s ", api->name);
        }
        sentry_withdraw(&sentry);
    }
    ck_assert_ptr_nonnull(walked.data);
    const char *const musts[] = {" BrokerRegistration ", " QuorumVote ",   " QuorumAppend ",
                                 " ReplicaFetch ",       " LeaderAndIsr ", " RotateSecret "};
    for (size_t i = 0; i < COUNT_OF(musts); i++) {
        ck_assert_ptr_nonnull(memmem(walked.data, walked.size, musts[i], strlen(musts[i])));
    }
    buffer_deinit(&walked);
    blob_pool_deinit(&visitor.pool);
    keyring_deinit(&keyring);
    drill_close(&drill);
}
END_TEST

LOOP_SUITE(internal_walk, 2, no_handler_is_reached_without_the_secret)
