/* Bytes through established sessions, however the sockets and the readers cut them up. */
#include "net/tls/private.h"
#include "tests/unit/net/tls/pair.h"

static struct pair *open_pair(int seed)
{
    return pair_open(seed, SHOWS("broker.pem"),
                     seed % 4 < 2 ? TRUSTS("ca.crt")
                                  : TRUSTS("ca.crt") "ssl.enabled.protocols=TLSv1.2");
}

/* Mostly near the sizes of a record and of a batch of them. */
static size_t draw_size(struct sim *sim)
{
    static const size_t bases[] = {0, 0, 4 * KIB, 16 * KIB, 128 * KIB, 256 * KIB, 700 * KIB};
    const size_t base = bases[sim_random_below(sim, COUNT_OF(bases))];
    return base - MIN(base, 60) + sim_random_below(sim, 120);
}

struct errand {
    struct call call;
    size_t reply_size;
    size_t *left;
};

static void check_reply(void *context, const void *response)
{
    const struct errand *errand = context;
    ck_assert_ptr_nonnull(response);
    ck_assert_uint_eq(((const struct probe_response *)response)->padding.size, errand->reply_size);
    --*errand->left;
}

static bool is_zero(void *count)
{
    return *(size_t *)count == 0;
}

START_TEST(every_request_is_answered_with_nothing_sent_after_it)
{
    struct pair *pair = open_pair(_i);
    struct sim *sim = pair->rig->sim;
    sim_conditions(sim)->socket_buffer = _i % 3 == 0 ? 5000 : MIB;
    uint8_t *padding = memory_zeroed(MIB, 1);
    struct link *link = pair_call(pair);
    for (int round = 0; round < 12; round++) {
        struct errand errands[4];
        size_t left = 1 + sim_random_below(sim, COUNT_OF(errands));
        for (size_t i = 0; i < left; i++) {
            errands[i] = (struct errand){.reply_size = draw_size(sim), .left = &left};
            const struct probe_request request = {.reply_size = (int32_t)errands[i].reply_size,
                                                  .padding = bytes_at(padding, draw_size(sim))};
            call_init(&errands[i].call, check_reply, &errands[i]);
            link_call(link, &errands[i].call, &pair->rig->pipelined_api, &request, 60000);
        }
        ck_assert(sim_run_until(sim, is_zero, &left, 60000));
    }
    bool used_threads = false;
    EACH (handled, *pair->rig) {
        used_threads |= (*handled)->was_prepared;
    }
    ck_assert(used_threads == (_i % 2 == 1));
    memory_free(padding);
    link_close(&link);
    pair_close(&pair);
}
END_TEST

START_TEST(what_was_sent_before_a_hang_up_is_served)
{
    struct pair *pair = open_pair(_i);
    struct link *link = pair_call(pair);
    ck_assert(pair_ask(pair, link));
    const uint8_t padding[3000] = {0};
    const struct probe_request request = {.plan = PLAN_SILENT,
                                          .padding = bytes_at(padding, sizeof padding)};
    for (int i = 0; i < 50; i++) {
        link_send(link, &pair->rig->pipelined_api, &request);
    }
    sim_pause(pair->rig->server_node);
    rig_settle(pair->rig);
    link_close(&link);
    sim_resume(pair->rig->server_node);
    rig_settle(pair->rig);
    ck_assert(pair->rig->count == 51 && pair->rig->lost_count == 1);
    ck_assert_uint_eq(sim_count_diagnostics(pair->rig->sim, "refused"), 0);
    pair_close(&pair);
}
END_TEST

/* One end of a connection, driven by hand. */
struct end {
    struct socket *socket;
    struct tls_session *session;
    bool is_established;
};

static void note_end(void *context, bool is_established)
{
    ((struct end *)context)->is_established = is_established;
}

static void begin(struct end *end, struct tls_context *tls)
{
    end->session = tls_session_open(
        tls, &(struct tls_handshake_options){end->socket, "server", NULL, note_end, end});
}

static void close_end(struct end *end)
{
    tls_session_close(&end->session);
    socket_close(&end->socket);
}

static void take_socket(void *context, struct socket *socket)
{
    ((struct end *)context)->socket = socket;
}

static void fill_chain(struct sim *sim, struct chain *chain, struct buffer *copy)
{
    for (int i = 0; i < 20; i++) {
        struct blob *blob = blob_open(draw_size(sim) / 4 + 1);
        for (size_t at = 0; at < blob->size; at++) {
            blob->data[at] = (uint8_t)((copy->size + at) % 251);
        }
        chain_add(chain, (struct slice){blob, {blob->data, blob->size}});
        buffer_put(copy, bytes_at(blob->data, blob->size));
        blob_release(&blob);
    }
}

static void pump(struct sim *sim, const struct end *from, const struct end *to)
{
    struct chain output = {0};
    struct buffer expected = {0};
    fill_chain(sim, &output, &expected);
    uint8_t *input = memory_alloc(expected.size);
    size_t total = 0;
    for (int turn = 0; turn < 10000 && total < expected.size; turn++) {
        size_t moved = 0;
        ck_assert(tls_session_write(from->session, &output, &moved) != SOCKET_CLOSED);
        chain_drop(&output, moved);
        sim_run_for(sim, 1);
        const size_t room = draw_size(sim) + 1;
        ck_assert(tls_session_read(to->session, input + total, MIN(room, expected.size - total),
                                   &moved) != SOCKET_CLOSED);
        total += moved;
    }
    ck_assert(bytes_equal(bytes_at(input, total), buffer_bytes(&expected)));
    ck_assert(tls_session_backlog(from->session) == 0 && !tls_session_has_input(to->session));
    memory_free(input);
    buffer_deinit(&expected);
    chain_deinit(&output);
}

/* Two sessions with each other. */
struct duet {
    struct pair *pair;
    struct sim *sim;
    struct tls_context *tls;
    struct end caller;
    struct end called;
};

static void duet_init(struct duet *duet, struct pair *pair)
{
    *duet = (struct duet){.pair = pair, .sim = pair->rig->sim};
    struct loop *loop = sim_node_loop(pair->rig->server_node);
    struct error err;
    const struct tls_options options = {TLS_LISTENER, &pair->listener.security.tls, "another",
                                        TLS_FOR_CLIENTS};
    duet->tls = tls_context_open(loop, &options, &err);
    const struct address address = sim_address(pair->rig->server_node, 9093);
    struct acceptor *acceptor = acceptor_open(loop, &address, take_socket, &duet->called, &err);
    duet->caller.socket = socket_connect(sim_node_loop(pair->rig->client_node), &address);
    rig_settle(pair->rig);
    acceptor_close(&acceptor);

    /* What is left of a last flight would wait for a write. */
    sim_conditions(duet->sim)->short_percent = 0;
    begin(&duet->called, duet->tls);
    begin(&duet->caller, pair->tls);
    rig_settle(pair->rig);
    ck_assert(duet->caller.is_established && duet->called.is_established);
}

static void duet_end_in_failure(struct duet *duet, const char *reason)
{
    rig_settle(duet->pair->rig);
    uint8_t input[16 * KIB];
    size_t got = 0;
    ck_assert(tls_session_read(duet->called.session, input, sizeof input, &got) == SOCKET_CLOSED);
    ck_assert_ptr_nonnull(strstr(tls_session_failure(duet->called.session), reason));
    close_end(&duet->caller);
    close_end(&duet->called);
    tls_context_close(&duet->tls);
    pair_close(&duet->pair);
}

START_TEST(bytes_arrive_as_they_were_sent_until_one_is_forged)
{
    struct duet duet;
    duet_init(&duet, open_pair(_i));
    struct sim_conditions *conditions = sim_conditions(duet.sim);
    conditions->socket_buffer = _i % 2 == 0 ? 20000 : MIB;
    conditions->short_percent = 10;
    pump(duet.sim, &duet.caller, &duet.called);
    pump(duet.sim, &duet.called, &duet.caller);

    conditions->short_percent = 0;
    const uint8_t forged[5 + 40] = {0x17, 3, 3, 0, 40};
    const struct bytes record = bytes_at(forged, sizeof forged);
    size_t sent = 0;
    ck_assert(socket_write(duet.caller.socket, &record, 1, &sent) == SOCKET_OK);
    duet_end_in_failure(&duet, "decryption failed");
}
END_TEST

LOOP_SUITE(tls_records, 8, every_request_is_answered_with_nothing_sent_after_it,
           what_was_sent_before_a_hang_up_is_served,
           bytes_arrive_as_they_were_sent_until_one_is_forged)

static void update_keys(const struct end *end, int count)
{
    for (int i = 0; i < count; i++) {
        ck_assert(SSL_key_update(end->session->ssl, SSL_KEY_UPDATE_REQUESTED) == 1 &&
                  SSL_do_handshake(end->session->ssl) == 1);
    }
    ck_assert(tls_session_flush(end->session) == SOCKET_OK);
}

START_TEST(keys_may_be_updated_but_not_in_a_flood)
{
    struct duet duet;
    duet_init(&duet, open_pair(0));
    update_keys(&duet.caller, 2);
    pump(duet.sim, &duet.caller, &duet.called);
    pump(duet.sim, &duet.called, &duet.caller);
    update_keys(&duet.caller, 100);
    duet_end_in_failure(&duet, "floods");
}
END_TEST

SUITE(tls_key_updates, keys_may_be_updated_but_not_in_a_flood)
