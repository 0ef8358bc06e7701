/*
 * A session from its opening until records flow, and its closing.
 *
 * The loop moves the bytes. Each time it has whole records, a job hands them to OpenSSL, over
 * memory alone, so a connection can close without waiting for it. These jobs have lanes of their
 * own: on the network threads, requests would wait behind a burst of them.
 *
 * A handshake that OpenSSL has begun holds tens of kilobytes, so only so many are begun at once.
 * While others wait for a place, one whose peer is slow loses its own.
 */
#include <openssl/x509v3.h>

#include "net/tls/certificate.h"
#include "net/tls/hello_watch.h"
#include "net/tls/private.h"

#define RECEIVED_MAX_SIZE (64 * KIB)
#define READ_SIZE (4 * KIB)

enum {
    TIMEOUT_MS = 10000,
    BEGUN_MAX = 1024,
    PATIENCE_MS = 1000,
    CORES_PER_LANE = 2,
    RECORD_LENGTH_POSITION = 3,
};

struct handshake {
    struct tls_context *context;
    struct tls_session *session; /* The job's while there is one. */
    struct tls_handshake_options options;
    struct string host;
    struct tls_preshared preshared;

    struct buffer received; /* And not yet consumed. */
    size_t received_total;
    struct hello_watch hello;
    struct timer deadline;
    struct list_node node; /* In `queued` or `silent`. */
    struct instant silent_since;

    SSL_CTX *origin; /* Set when it is begun. */
    struct job job;
    int64_t wall_ms;
    bool is_away;
    bool is_overdue;          /* The deadline passed while it was away. */
    atomic_bool is_abandoned; /* Its session was closed while it was away. */
    bool is_established;
};

static void on_socket(void *context, unsigned events);

/* The job */

static bool expect_host(SSL *ssl, const char *host, bool checks)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    const bool is_name = address == NULL;
    ASN1_OCTET_STRING_free(address);
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return host[0] != '\0' && (!is_name || SSL_set_tlsext_host_name(ssl, host) == 1) &&
           (!checks || SSL_set1_host(ssl, host) == 1);
}

static bool make_ssl(struct handshake *handshake)
{
    const struct tls_context *context = handshake->context;
    SSL *ssl = SSL_new(handshake->origin);
    BIO *wire = BIO_new(context->wire);
    ASSERT(ssl != NULL && wire != NULL);
    BIO_set_data(wire, handshake->session);
    BIO_set_init(wire, 1);
    SSL_set_bio(ssl, wire, wire);
    handshake->session->ssl = ssl;
    const bool is_by_secret = context->purpose == TLS_FOR_NODES_BY_SECRET;
    if (is_by_secret) {
        tls_preshared_attach(&handshake->preshared, ssl);
    }
    if (context->end == TLS_LISTENER) {
        SSL_set_accept_state(ssl);
        return true;
    }
    SSL_set_connect_state(ssl);
    return is_by_secret ||
           expect_host(ssl, handshake->host.data, context->settings->host_check.size > 0);
}

static void name_user(struct tls_session *session, const struct principal_rules *rules)
{
    const X509 *certificate = SSL_get0_peer_certificate(session->ssl);
    if (certificate == NULL || rules == NULL) {
        return;
    }
    struct string subject = certificate_name(X509_get_subject_name(certificate));
    session->user = principal_rules_apply(rules, string_bytes(subject));
    if (session->user.size == 0) {
        tls_session_fail(session,
                         "ssl.principal.mapping.rules make no user of its certificate, of \"%s\"",
                         subject.data);
    }
    string_deinit(&subject);
}

static void compute(void *context)
{
    struct handshake *handshake = context;
    struct tls_session *session = handshake->session;
    if (atomic_load(&handshake->is_abandoned)) {
        return;
    }
    if (session->ssl == NULL && !make_ssl(handshake)) {
        tls_session_fail(session, "TLS cannot call a host by that name");
        return;
    }
    X509_VERIFY_PARAM_set_time(SSL_get0_param(session->ssl), handshake->wall_ms / 1000);
    ERR_clear_error();
    const int outcome = SSL_do_handshake(session->ssl);
    if (outcome == 1) {
        handshake->is_established = true;
        (void)SSL_free_buffers(session->ssl);
        name_user(session, handshake->context->rules);
    } else if (SSL_get_error(session->ssl, outcome) != SSL_ERROR_WANT_READ) {
        tls_session_explain(session);
    }
}

/* The loop */

static void watch(struct handshake *handshake, unsigned events)
{
    socket_watch(handshake->options.socket, events, on_socket, handshake);
}

static void free_handshake(struct handshake *handshake)
{
    struct tls_handshakes *all = &handshake->context->handshakes;
    list_remove(&handshake->node);
    if (handshake->origin != NULL) {
        all->begun_count--;
        if (!list_is_empty(&all->queued)) {
            timer_start(&all->review, 0);
        }
    }
    timer_stop(&handshake->deadline);
    SSL_CTX_free(handshake->origin);
    buffer_deinit(&handshake->received);
    string_deinit(&handshake->host);
    handshake->session->handshake = NULL;
    memory_free(handshake);
}

static void finish(struct handshake *handshake)
{
    struct tls_session *session = handshake->session;
    const struct tls_handshake_options options = handshake->options;
    watch(handshake, 0);
    tls_session_keep(session, buffer_bytes(&handshake->received));
    free_handshake(handshake);
    options.ended(options.context, !session->has_ended);
}

static void give_up(struct handshake *handshake, const char *reason)
{
    tls_session_fail(handshake->session, "%s", reason);
    finish(handshake);
}

/* Names the setting that decides whether the two ends speak TLS. */
static void give_up_on_plaintext(struct handshake *handshake, const char *reason)
{
    const bool is_for_clients = handshake->context->purpose == TLS_FOR_CLIENTS;
    tls_session_fail(handshake->session, "%s (%s)", reason,
                     is_for_clients ? "security.protocol" : "internal.security");
    finish(handshake);
}

/* The part of `input` that is whole records. OpenSSL refuses an oversized one by its header. */
static struct bytes whole_records(struct bytes input)
{
    size_t size = 0;
    while (input.size - size >= SSL3_RT_HEADER_LENGTH) {
        const size_t length = (uint16_t)load_int16(input.data + size + RECORD_LENGTH_POSITION);
        if (length > SSL3_RT_MAX_ENCRYPTED_LENGTH) {
            return input;
        }
        if (input.size - size < SSL3_RT_HEADER_LENGTH + length) {
            break;
        }
        size += SSL3_RT_HEADER_LENGTH + length;
    }
    return bytes_range(input, 0, size);
}

/* NULL if the system has no thread for it. */
static struct lane *choose_lane(struct tls_context *context)
{
    struct tls_handshakes *all = &context->handshakes;
    struct lane **lane = &all->lanes[all->next_lane++ % all->lane_count];
    if (*lane == NULL) {
        *lane = lane_try_open(context->loop, "handshakes");
    }
    return *lane != NULL ? *lane : all->lanes[0];
}

static void submit(struct handshake *handshake)
{
    struct tls_context *context = handshake->context;
    struct lane *lane = choose_lane(context);
    if (lane == NULL) {
        give_up(handshake, "the system refuses a thread for TLS handshakes");
        return;
    }
    if (handshake->origin == NULL) {
        SSL_CTX_up_ref(context->current);
        handshake->origin = context->current;
        context->handshakes.begun_count++;
    }
    list_remove(&handshake->node);
    handshake->session->ahead = whole_records(buffer_bytes(&handshake->received));
    handshake->wall_ms = loop_wall_ms(context->loop);
    handshake->is_away = true;
    lane_submit(lane, &handshake->job);
}

static void review(void *context)
{
    struct tls_handshakes *all = &((struct tls_context *)context)->handshakes;
    while (!list_is_empty(&all->queued)) {
        if (all->begun_count < BEGUN_MAX) {
            submit(LIST_FRONT(&all->queued, struct handshake, node));
            continue;
        }
        struct handshake *slowest = LIST_FRONT(&all->silent, struct handshake, node);
        if (slowest == NULL || instant_ms_between(slowest->silent_since,
                                                  loop_now(slowest->context->loop)) < PATIENCE_MS) {
            timer_start(&all->review, PATIENCE_MS / 4);
            return;
        }
        give_up(slowest, "it left its TLS handshake unfinished while others waited");
    }
}

static void ask_for_job(struct handshake *handshake)
{
    struct tls_handshakes *all = &handshake->context->handshakes;
    watch(handshake, 0);
    if (handshake->origin != NULL) {
        submit(handshake);
        return;
    }
    list_append(&all->queued, &handshake->node);
    if (!timer_is_running(&all->review)) {
        timer_start(&all->review, 0);
    }
}

static void await_peer(struct handshake *handshake, unsigned events)
{
    if (handshake->origin != NULL && !list_is_linked(&handshake->node)) {
        handshake->silent_since = loop_now(handshake->context->loop);
        list_append(&handshake->context->handshakes.silent, &handshake->node);
    }
    watch(handshake, events);
}

/*
 * One that connects and leaves without a word is a health check, and no failure. Nor is it one when
 * a node leaves: it calls all controllers and needs only one, and it would send an alert to object.
 */
static void on_hang_up(struct handshake *handshake)
{
    const struct tls_context *context = handshake->context;
    const bool serves_nodes = context->end == TLS_LISTENER && context->purpose != TLS_FOR_CLIENTS;
    if (handshake->received_total > 0 && !serves_nodes) {
        give_up(handshake, "it hung up in the TLS handshake");
    } else if (context->end == TLS_CALLER) {
        give_up_on_plaintext(handshake,
                             "it hung up without answering, so it may not be a listener with TLS");
    } else {
        handshake->session->has_ended = true;
        finish(handshake);
    }
}

static void advance(struct handshake *handshake)
{
    struct tls_session *session = handshake->session;
    const struct bytes received = buffer_bytes(&handshake->received);
    const enum socket_status status = tls_session_flush(session);
    if (session->has_ended || handshake->is_established) {
        finish(handshake);
    } else if (status == SOCKET_AGAIN) {
        await_peer(handshake, SOCKET_WRITABLE);
    } else if (status != SOCKET_OK) {
        on_hang_up(handshake);
    } else if (received.size >= 2 && received.size == handshake->received_total &&
               !tls_is_spoken_in(received)) {
        session->was_refused = true;
        /* No alert is sent: a Kafka client would take it for the size of a huge frame. */
        give_up_on_plaintext(handshake, "it does not speak TLS, and this side does");
    } else if (whole_records(received).size > 0) {
        ask_for_job(handshake);
    } else if (handshake->received_total >= RECEIVED_MAX_SIZE) {
        give_up(handshake, "its TLS handshake takes more than 64 KiB");
    } else {
        await_peer(handshake, SOCKET_READABLE);
    }
}

static void on_socket(void *context, unsigned events)
{
    struct handshake *handshake = context;
    if ((events & SOCKET_READABLE) != 0) {
        uint8_t chunk[READ_SIZE];
        size_t got = 0;
        const enum socket_status status =
            socket_read(handshake->options.socket, chunk,
                        MIN(sizeof chunk, RECEIVED_MAX_SIZE - handshake->received_total), &got);
        if (status != SOCKET_OK && status != SOCKET_AGAIN) {
            on_hang_up(handshake);
            return;
        }
        if (!hello_watch_admits(&handshake->hello, bytes_at(chunk, got))) {
            give_up(handshake, "its TLS hello takes more than 16 KiB");
            return;
        }
        buffer_put(&handshake->received, bytes_at(chunk, got));
        handshake->received_total += got;
    }
    advance(handshake);
}

static void on_deadline(void *context)
{
    struct handshake *handshake = context;
    handshake->is_overdue = true;
    if (!handshake->is_away) {
        give_up(handshake, "its TLS handshake did not end within 10 seconds");
    }
}

static void discard(void *context)
{
    struct handshake *handshake = context;
    struct tls_session *session = handshake->session;
    free_handshake(handshake);
    tls_session_free(session);
}

static void come_back(void *context)
{
    struct handshake *handshake = context;
    struct tls_session *session = handshake->session;
    if (atomic_load(&handshake->is_abandoned)) {
        discard(handshake);
        return;
    }
    struct buffer old = handshake->received;
    const struct bytes all = buffer_bytes(&old);
    const size_t consumed = whole_records(all).size - session->ahead.size;
    handshake->received = (struct buffer){0};
    buffer_put(&handshake->received, bytes_range(all, consumed, all.size));
    buffer_deinit(&old);
    session->ahead = BYTES_NULL;
    handshake->is_away = false;
    if (handshake->is_overdue && !handshake->is_established) {
        on_deadline(handshake);
    } else {
        advance(handshake);
    }
}

struct tls_session *tls_session_open(struct tls_context *context,
                                     const struct tls_handshake_options *options)
{
    struct tls_session *session = NEW(struct tls_session);
    struct handshake *handshake = NEW(struct handshake);
    session->purpose = context->purpose;
    session->socket = options->socket;
    session->handshake = handshake;
    handshake->context = context;
    handshake->session = session;
    handshake->options = *options;
    handshake->job =
        (struct job){.work = compute, .done = come_back, .discard = discard, .context = handshake};
    if (context->purpose == TLS_FOR_NODES_BY_SECRET) {
        handshake->preshared.key = *options->key;
    }
    string_set(&handshake->host, bytes_of(options->host));
    timer_init(&handshake->deadline, context->loop, on_deadline, handshake);
    timer_start(&handshake->deadline, TIMEOUT_MS);
    if (context->end == TLS_CALLER) {
        ask_for_job(handshake);
    } else {
        watch(handshake, SOCKET_READABLE);
    }
    return session;
}

void tls_session_close(struct tls_session **session)
{
    struct tls_session *closing = *session;
    *session = NULL;
    if (closing == NULL) {
        return;
    }
    struct handshake *handshake = closing->handshake;
    if (handshake == NULL) {
        tls_session_part(closing);
        tls_session_free(closing);
    } else if (handshake->is_away) {
        timer_stop(&handshake->deadline);
        atomic_store(&handshake->is_abandoned, true);
    } else {
        discard(handshake);
    }
}

struct bytes tls_session_user(const struct tls_session *session)
{
    return string_bytes(session->user);
}

void tls_session_identify(const struct tls_session *session, uint8_t *out, size_t size)
{
    static const char label[] = "EXPORTER-Channel-Binding"; /* RFC 9266. */
    const int outcome = SSL_export_keying_material(session->ssl, out, size, label, strlen(label),
                                                   (const uint8_t *)"", 0, 1);
    ASSERT(outcome == 1);
}

void tls_handshakes_init(struct tls_context *context)
{
    struct tls_handshakes *all = &context->handshakes;
    const size_t share = loop_core_count(context->loop) / CORES_PER_LANE;
    all->lane_count = context->end == TLS_CALLER ? 1 : MAX(MIN(share, COUNT_OF(all->lanes)), 1);
    timer_init(&all->review, context->loop, review, context);
}

void tls_handshakes_deinit(struct tls_context *context)
{
    struct tls_handshakes *all = &context->handshakes;
    for (size_t i = 0; i < all->lane_count; i++) {
        lane_close(&all->lanes[i]);
    }
    ASSERT(all->begun_count == 0);
    timer_stop(&all->review);
}
