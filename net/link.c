#include "net/link.h"

#include "net/handshake.h"
#include "net/keyring.h"
#include "net/proof.h"
#include "net/sasl/client.h"
#include "net/stream.h"
#include "protocol/frame.h"

enum {
    MIN_BACKOFF_MS = 10,
    MAX_BACKOFF_MS = 100,
    ATTEMPT_TIMEOUT_MS = 1000,
    TLS_TIMEOUT_MS = 5000,
    LOGIN_TIMEOUT_MS = 10000,
    DENIED_BACKOFF_MS = 1000,
};

#define RESPONSE_MAX_SIZE (512 * MIB)
#define LOGIN_RESPONSE_MAX_SIZE (64 * KIB)

enum link_state {
    STATE_DOWN,
    STATE_CONNECTING,
    STATE_SECURING,
    STATE_PROVING, /* By the cluster's key, or by a login. */
    STATE_UP,
    STATE_CLOSED, /* By a callback. Its caller frees the link. */
};

struct link {
    struct loop *loop;
    struct link_options options;
    enum link_state state;
    bool is_calling_back;
    bool has_had_answer; /* On this connection. */

    struct blob_pool pool;
    struct stream stream;
    struct list calls;
    int32_t last_correlation_id;

    struct timer attempt; /* While down, starts the next one. Until up, gives it up. */
    struct instant attempted_at;
    int64_t backoff_ms;
    struct call handshake;
    struct challenges challenges;
    int32_t offered_secret; /* The number of the one in the last proof. */
    struct key_holder holder;
    struct sasl_client *login; /* Optional. */
    struct chain deferred;     /* What has been sent while the session is being renewed. */

    /* The last loss, which a task reports. */
    struct task report;
    struct list failed_calls;
    enum link_event loss;
    struct error failure;
    bool met_another_cluster;
    bool was_denied;
    bool had_connected;
};

static void free_link(struct link *link)
{
    sasl_client_close(&link->login);
    chain_deinit(&link->deferred);
    blob_pool_deinit(&link->pool);
    memory_free(link);
}

/* Ends a stretch that set `is_calling_back`. The link may be gone afterwards. */
static void end_callbacks(struct link *link)
{
    link->is_calling_back = false;
    if (link->state == STATE_CLOSED) {
        free_link(link);
    }
}

static void announce(const struct link *link, enum link_event event)
{
    if (link->options.changed != NULL) {
        link->options.changed(link->options.context, event);
    }
}

static void complete(struct call *call, const void *response)
{
    call_cancel(call);
    call->done(call->context, response);
}

static void report_loss(void *context)
{
    struct link *link = context;

    /* Counted from the start of the last attempt, so a connection that lasted is retried at once:
     * a refusal is how a dead peer is told from a slow one. */
    timer_start_at(&link->attempt, instant_after(link->attempted_at, link->backoff_ms));
    link->backoff_ms = MAX(MIN(2 * link->backoff_ms, MAX_BACKOFF_MS), MIN_BACKOFF_MS);

    link->is_calling_back = true;
    while (!list_is_empty(&link->failed_calls)) {
        complete(LIST_FRONT(&link->failed_calls, struct call, node), NULL);
    }
    if (link->state != STATE_CLOSED) {
        announce(link, link->loss);
    }
    end_callbacks(link);
}

/* Runs no callback. A call made from here on waits for the next attempt. */
static void lose(struct link *link, enum link_event loss, const char *reason)
{
    error_set(&link->failure, "%s", reason);
    link->loss = loss;
    link->met_another_cluster = false;
    link->was_denied = false;
    link->had_connected = link->state > STATE_CONNECTING;
    link->state = STATE_DOWN;
    timer_stop(&link->attempt);
    stream_deinit(&link->stream);
    chain_deinit(&link->deferred);
    call_cancel(&link->handshake);
    key_holder_let_go(&link->holder);
    while (!list_is_empty(&link->calls)) {
        list_append(&link->failed_calls, list_pop(&link->calls));
    }
    task_schedule(&link->report);
}

static void lose_to_denial(struct link *link, const char *reason)
{
    lose(link, LINK_LOST, reason);
    link->was_denied = true;
    link->backoff_ms = DENIED_BACKOFF_MS;
}

static int32_t encode(struct link *link, const struct api *api, const void *request,
                      struct chain *out)
{
    link->last_correlation_id = link->last_correlation_id % INT32_MAX + 1;
    const struct request_header header = {
        .key = api->key,
        .version = api->max_version,
        .correlation_id = link->last_correlation_id,
        .client_id =
            bytes_is_null(link->options.client_id) ? BYTES("ballast") : link->options.client_id,
    };
    frame_encode_request(api, &header, request, out);
    return header.correlation_id;
}

static void enlist(struct link *link, struct call *call, const struct api *api, const void *request)
{
    call->api = api;
    call->version = api->max_version;
    call->correlation_id = encode(link, api, request, &call->unsent);
    list_append(&link->calls, &call->node);
}

static void go_up(struct link *link)
{
    link->state = STATE_UP;
    link->backoff_ms = MIN_BACKOFF_MS;
    timer_stop(&link->attempt);
    LIST_EACH (call, &link->calls, struct call, node) {
        stream_send(&link->stream, &call->unsent);
    }
    announce(link, LINK_UP);
}

/* A step has no timeout of its own, and is cancelled with its attempt: `done` gets a response. */
static void send_handshake_step(struct link *link, const struct api *api, const void *request,
                                void (*done)(void *context, const void *response))
{
    call_init(&link->handshake, done, link);
    enlist(link, &link->handshake, api, request);
    stream_send(&link->stream, &link->handshake.unsent);
}

static void on_proof(void *context, const void *response);

static void send_proof(struct link *link)
{
    const struct cluster_key *key = &link->options.keyring->key;
    const struct proof proof = proof_make(key, key->number, PROOF_OF_CALLER, &link->challenges);
    const struct peer_proof_request request = {key->number, proof_bytes(&proof)};
    link->offered_secret = key->number;
    send_handshake_step(link, &peer_proof_api, &request, on_proof);
}

/* On a link that is up. */
static void follow_key(void *context)
{
    struct link *link = context;
    const struct cluster_key *key = &link->options.keyring->key;
    if (cluster_key_secret(key, link->holder.secret_number) == NULL) {
        lose(link, LINK_LOST, PROOF_RETIRED);
    } else if (link->offered_secret != key->number && !call_is_pending(&link->handshake)) {
        send_proof(link);
    }
}

/* A link that is up, and whose peer lacks the new secret, lasts as long as the old one does. */
static void on_proof(void *context, const void *response)
{
    struct link *link = context;
    struct keyring *keyring = link->options.keyring;
    const struct peer_proof_response *answer = response;
    struct error err;
    const bool is_proved = answer->secret_number == link->offered_secret
                               ? proof_check(answer->proof, &keyring->key, answer->secret_number,
                                             PROOF_OF_LISTENER, &link->challenges, &err)
                               : error_set(&err, PROOF_UNKNOWN_SECRET);
    if (is_proved) {
        keyring_hold(keyring, &link->holder, answer->secret_number);
    } else if (link->state != STATE_UP) {
        lose(link, LINK_LOST, err.message);
        return;
    }
    follow_key(link);
    if (link->state == STATE_PROVING) {
        go_up(link);
    }
}

static void on_hello(void *context, const void *response)
{
    struct link *link = context;
    const struct peer_hello_response *hello = response;
    struct error err;
    if (!proof_check_cluster(&link->options.keyring->key, hello->cluster_id, &err)) {
        lose(link, LINK_LOST, err.message);
        link->met_another_cluster = true;
        return;
    }
    link->challenges.of_listener = hello->challenge;
    send_proof(link);
}

static void on_login_step(void *context, const void *response)
{
    struct link *link = context;
    struct sasl_step next;
    struct error err;
    if (!sasl_client_continue(link->login, response, &next, &err)) {
        lose_to_denial(link, err.message);
    } else if (next.api != NULL) {
        send_handshake_step(link, next.api, next.request, on_login_step);
    } else if (link->state == STATE_UP) {
        stream_send(&link->stream, &link->deferred);
    } else {
        go_up(link);
    }
}

static void begin_login(struct link *link)
{
    const struct sasl_step first = sasl_client_begin(link->login);
    send_handshake_step(link, first.api, first.request, on_login_step);
}

/* On a link that is up. */
static void transmit(struct link *link, struct chain *frame)
{
    if (link->login != NULL && !call_is_pending(&link->handshake) &&
        sasl_client_is_due(link->login)) {
        begin_login(link);
    }
    if (link->login != NULL && call_is_pending(&link->handshake)) {
        chain_take(&link->deferred, frame);
    } else {
        stream_send(&link->stream, frame);
    }
}

static void begin_tls(struct link *link)
{
    if (link->stream.input.bytes.size > 0) {
        lose(link, LINK_LOST, "it spoke first, so it is not a listener with TLS");
        return;
    }
    const struct keyring *keyring = link->options.keyring;
    link->state = STATE_SECURING;
    timer_start(&link->attempt, keyring != NULL ? ATTEMPT_TIMEOUT_MS : TLS_TIMEOUT_MS);
    stream_settle(&link->stream);
    stream_secure(&link->stream, link->options.tls, link->options.address.host,
                  keyring != NULL ? &keyring->key : NULL);
}

/* And secured, if it is to be. */
static void on_connected(struct link *link)
{
    if (link->login != NULL) {
        link->state = STATE_PROVING;
        timer_start(&link->attempt, LOGIN_TIMEOUT_MS);
        begin_login(link);
        return;
    }
    if (link->options.keyring == NULL) {
        go_up(link);
        return;
    }
    link->state = STATE_PROVING;
    link->challenges.of_caller = loop_random_uuid(link->loop);
    stream_identify_channel(&link->stream, link->challenges.channel,
                            sizeof link->challenges.channel);
    const struct peer_hello_request hello = {.cluster_id = link->options.keyring->key.cluster_id,
                                             .challenge = link->challenges.of_caller};
    send_handshake_step(link, &peer_hello_api, &hello, on_hello);
}

/* NULL for a call that has timed out or was cancelled, and for one that has not been sent. */
static struct call *find_call(const struct link *link, int32_t correlation_id)
{
    LIST_EACH (call, &link->calls, struct call, node) {
        if (call->correlation_id == correlation_id && call->unsent.size == 0) {
            return call;
        }
    }
    return NULL;
}

static void deliver(struct link *link, struct bytes frame)
{
    int32_t correlation_id = 0;
    if (!frame_peek_response(frame, &correlation_id)) {
        lose(link, LINK_LOST, "it sent a frame that has no response header");
        return;
    }
    link->has_had_answer = true;
    struct call *call = find_call(link, correlation_id);
    if (call == NULL) {
        return;
    }
    struct arena arena = {0};
    struct error err;
    void *response = message_new(call->api->response, &arena);
    if (frame_decode_response(call->api, call->version, frame, &arena, response, &err)) {
        complete(call, response);
    } else {
        error_wrap(&err, "it sent a malformed %s response", call->api->name);
        lose(link, LINK_LOST, err.message);
    }
    arena_deinit(&arena);
}

static void deliver_responses(struct link *link)
{
    while (link->state == STATE_PROVING || link->state == STATE_UP) {
        const size_t proof_max =
            link->login != NULL ? LOGIN_RESPONSE_MAX_SIZE : PROOF_FRAME_MAX_SIZE;
        const size_t max_size = link->state == STATE_UP ? RESPONSE_MAX_SIZE : proof_max;
        struct bytes frame;
        struct error err;
        switch (stream_peek(&link->stream, max_size, &frame, &err)) {
        case FRAME_UNFINISHED:
            stream_settle(&link->stream);
            return;
        case FRAME_OVERSIZED:
            lose(link, LINK_LOST, err.message);
            return;
        case FRAME_WHOLE:
            break;
        }
        /* Held, since a callback may close the stream while it still borrows the response. */
        struct slice held = stream_take(&link->stream, frame);
        deliver(link, held.bytes);
        blob_release(&held.blob);
    }
}

static void on_closed(struct link *link)
{
    const char *reason = "the connection was closed";
    const bool may_need_tls =
        link->options.tls == NULL && link->options.keyring == NULL && !link->has_had_answer;
    if (stream_failure(&link->stream) != NULL) {
        reason = stream_failure(&link->stream);
        if (tls_session_was_refused(link->stream.tls)) {
            const bool is_foreign = tls_session_met_another_cluster(link->stream.tls);
            lose_to_denial(link, reason);
            link->met_another_cluster = is_foreign;
            return;
        }
    } else if (link->state == STATE_CONNECTING) {
        reason = "the host is unknown or cannot be reached";
    } else if (may_need_tls) {
        reason = "the connection was closed before any answer, so it may need TLS or a login "
                 "(security.protocol)";
    } else if (link->state == STATE_PROVING && link->login != NULL) {
        reason = "it hung up during the login";
    } else if (link->state == STATE_PROVING && link->options.tls == NULL) {
        reason = "it hung up in the handshake, so it may want TLS (internal.security), or not be "
                 "an internal listener";
    } else if (link->state == STATE_PROVING) {
        reason = "it hung up in the handshake, so it may not be an internal listener";
    }
    lose(link, LINK_LOST, reason);
}

static void on_stream(void *context, enum stream_event event)
{
    struct link *link = context;
    if (event == STREAM_WROTE) {
        return;
    }
    if (event == STREAM_SECURED) {
        link->is_calling_back = true;
        on_connected(link);
        end_callbacks(link);
        return;
    }
    if (event == STREAM_STOPPED && link->stream.tls != NULL && !link->stream.is_securing) {
        (void)stream_read(&link->stream); /* An alert may say why it hung up. */
    }
    const enum socket_status status =
        event == STREAM_READY ? stream_read(&link->stream) : SOCKET_CLOSED;
    if (status == SOCKET_REFUSED) {
        lose(link, LINK_REFUSED, "nothing listens there");
    } else if (status == SOCKET_CLOSED) {
        on_closed(link);
    } else {
        link->is_calling_back = true;
        if (link->state == STATE_CONNECTING && link->options.tls != NULL) {
            begin_tls(link);
        } else if (link->state == STATE_CONNECTING) {
            on_connected(link);
        }
        deliver_responses(link);
        end_callbacks(link);
    }
}

static void begin_attempt(struct link *link)
{
    link->state = STATE_CONNECTING;
    link->has_had_answer = false;
    link->attempted_at = loop_now(link->loop);
    timer_start(&link->attempt, ATTEMPT_TIMEOUT_MS);
    stream_connect(&link->stream, &link->options.address,
                   &(struct stream_options){link->loop, &link->pool, on_stream, link, NULL});
}

static void on_attempt_timer(void *context)
{
    struct link *link = context;
    if (link->state == STATE_DOWN) {
        begin_attempt(link);
    } else if (link->state == STATE_SECURING && link->options.keyring == NULL) {
        lose(link, LINK_LOST, "it did not finish the TLS handshake within 5 s");
    } else if (link->state == STATE_PROVING && link->login != NULL) {
        lose(link, LINK_LOST, "it did not finish the login within 10 s");
    } else {
        lose(link, LINK_LOST, "it did not answer within a second");
    }
}

struct link *link_open(struct loop *loop, const struct link_options *options)
{
    struct link *link = NEW(struct link);
    link->loop = loop;
    link->options = *options;
    link->holder = (struct key_holder){.changed = follow_key, .context = link};
    if (options->keyring != NULL && keyring_encrypts(options->keyring, &options->address)) {
        link->options.tls = options->keyring->calling;
    }
    if (options->login != NULL) {
        ASSERT(options->keyring == NULL);
        link->login = sasl_client_open(loop, options->login);
        link->options.login = NULL;
    }
    blob_pool_init(&link->pool, loop, RESPONSE_MAX_SIZE);
    link->backoff_ms = MIN_BACKOFF_MS;
    error_set(&link->failure, "it has not answered yet");
    timer_init(&link->attempt, loop, on_attempt_timer, link);
    task_init(&link->report, loop, report_loss, link);
    begin_attempt(link);
    return link;
}

static void cancel_all(struct list *calls)
{
    LIST_EACH (call, calls, struct call, node) {
        call_cancel(call);
    }
}

void link_close(struct link **link)
{
    struct link *closing = *link;
    *link = NULL;
    if (closing == NULL) {
        return;
    }
    cancel_all(&closing->calls);
    cancel_all(&closing->failed_calls);
    key_holder_let_go(&closing->holder);
    timer_stop(&closing->attempt);
    task_cancel(&closing->report);
    stream_deinit(&closing->stream);
    closing->state = STATE_CLOSED;
    if (!closing->is_calling_back) {
        free_link(closing);
    }
}

bool link_is_up(const struct link *link)
{
    return link->state == STATE_UP;
}

const char *link_failure(const struct link *link)
{
    return link->failure.message;
}

bool link_met_another_cluster(const struct link *link)
{
    return link->met_another_cluster;
}

bool link_was_denied(const struct link *link)
{
    return link->was_denied;
}

bool link_had_connected(const struct link *link)
{
    return link->had_connected;
}

void link_reset(struct link *link)
{
    link->backoff_ms = 0;
    if (link->state != STATE_DOWN) {
        lose(link, LINK_LOST, "this side dropped the connection");
    } else if (timer_is_running(&link->attempt)) {
        timer_start(&link->attempt, 0);
    }
}

size_t link_backlog(const struct link *link)
{
    return stream_backlog(&link->stream) + link->deferred.size;
}

void call_init(struct call *call, void (*done)(void *context, const void *response), void *context)
{
    *call = (struct call){.done = done, .context = context};
}

bool call_is_pending(const struct call *call)
{
    return list_is_linked(&call->node);
}

void call_cancel(struct call *call)
{
    list_remove(&call->node);
    timer_stop(&call->timer);
    chain_deinit(&call->unsent);
}

static void on_call_timeout(void *context)
{
    complete(context, NULL);
}

void link_call(struct link *link, struct call *call, const struct api *api, const void *request,
               int64_t timeout_ms)
{
    enlist(link, call, api, request);
    timer_init(&call->timer, link->loop, on_call_timeout, call);
    timer_start(&call->timer, timeout_ms);
    if (link->state == STATE_UP) {
        transmit(link, &call->unsent);
    }
}

void link_send(struct link *link, const struct api *api, const void *request)
{
    if (link->state == STATE_UP) {
        struct chain frame = {0};
        encode(link, api, request, &frame);
        transmit(link, &frame);
    }
}
