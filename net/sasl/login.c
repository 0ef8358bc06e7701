#include "net/sasl/login.h"

#include <openssl/crypto.h>
#include <stdio.h>

#include "net/sasl/logins.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/sasl.h"

enum {
    LOGIN_TIMEOUT_MS = 30000,
    VERSION_REQUESTS_MAX = 8, /* Before the handshake. A client needs two at most. */
    SHOWN_NAME_MAX = 128,
    BACKLOG_MAX = 4096,
    LINGER_MS = 20, /* For the socket to take the last answer. */
    LINGERS_MAX = 50,
};

enum login_state {
    LOGIN_AWAITS_HANDSHAKE,
    LOGIN_AWAITS_MESSAGE,
    LOGIN_AWAITS_VERDICT,
    LOGIN_FAILED,    /* Its last answer is being delayed. */
    LOGIN_IN_SESSION /* One that will end. */
};

struct login {
    struct connection *connection;
    enum login_state state;
    enum sasl_mechanism mechanism;
    int version_requests;
    struct timer timer; /* The time limit, or the delay of a failure. */

    bool is_bare;                /* Messages travel without Kafka's header. */
    struct request_header asked; /* What the next answer is to. */
    struct instant asked_at;
    struct exchange *exchange;
    struct task decided;
    struct chain last_answer;
    int lingers;

    struct string user; /* Null until a login has succeeded. */
    struct instant session_end;

    struct stake memory; /* While it is pending. */
};

static const struct sasl_settings *settings_of(const struct login *login)
{
    return &login->connection->entrance->security->sasl[login->mechanism];
}

static struct instant now_of(const struct login *login)
{
    return loop_now(login->connection->server->loop);
}

static void charge(struct login *login, size_t size)
{
    ledger_charge(&login->connection->server->logins->strangers, &login->memory, login->connection,
                  size - MIN(size, STREAM_ALLOWANCE));
}

void login_note_memory(struct connection *connection)
{
    struct login *login = connection->login;
    if (login_is_pending(connection) && connection->state == CONNECTION_OPEN) {
        /* Behind a renewal may wait requests of any size, which the server's budget counts. */
        const struct blob *input = login->user.data == NULL ? connection->stream.input.blob : NULL;
        charge(login, (input != NULL ? input->size : 0) +
                          (login->exchange != NULL ? login->exchange->size : 0));
    }
}

/* Answers */

static void encode_answer(const struct login *login, const struct api *api, const void *response,
                          struct chain *out)
{
    const bool fits = frame_encode_response(api, login->asked.version, login->asked.correlation_id,
                                            response, out);
    ASSERT(fits);
}

static void send_answer(const struct login *login, const struct api *api, const void *response)
{
    struct chain frame = {0};
    encode_answer(login, api, response, &frame);
    stream_send(&login->connection->stream, &frame);
}

static void send_message(const struct login *login, struct bytes message, int64_t lifetime_ms)
{
    if (!login->is_bare) {
        const struct sasl_authenticate_response response = {.auth_bytes = message,
                                                            .session_lifetime_ms = lifetime_ms};
        send_answer(login, &sasl_authenticate_api, &response);
        return;
    }
    struct buffer text = {0};
    buffer_put_int32(&text, (int32_t)message.size);
    buffer_put(&text, message);
    struct blob *blob = blob_adopt(text.data, text.size);
    struct chain frame = {0};
    chain_add(&frame, (struct slice){blob, bytes_at(text.data, text.size)});
    blob_release(&blob);
    stream_send(&login->connection->stream, &frame);
}

/* The delay counts from the client's message, so it also hides how long the check took. */
static void fail(struct login *login)
{
    login->state = LOGIN_FAILED;
    exchange_close(&login->exchange);
    const struct sasl_settings *settings = settings_of(login);
    timer_start_at(&login->timer, instant_after(login->asked_at, settings->failure_delay_ms));
}

/* A bare frame has no place for an error: its client sees only the closing. */
static void refuse(struct login *login, struct bytes reason)
{
    char usual[128];
    (void)snprintf(usual, sizeof usual,
                   "Authentication failed during %sauthentication due to invalid credentials with "
                   "SASL mechanism %.*s",
                   login->user.data != NULL ? "re-" : "",
                   BYTES_ARG(sasl_mechanism_name(login->mechanism)));
    const struct sasl_authenticate_response response = {
        .error_code = KAFKA_SASL_AUTHENTICATION_FAILED,
        .error_message = bytes_is_null(reason) ? bytes_of(usual) : reason,
    };
    if (!login->is_bare) {
        encode_answer(login, &sasl_authenticate_api, &response, &login->last_answer);
    }
    fail(login);
}

static void complain(const struct login *login, struct bytes user, struct bytes fault)
{
    const bool is_named = user.size > 0;
    struct error line;
    error_set(&line, "its %.*s login%s%.*s%s failed: %.*s",
              BYTES_ARG(sasl_mechanism_name(login->mechanism)), is_named ? " as \"" : "",
              BYTES_ARG(bytes_at(user.data, MIN(user.size, SHOWN_NAME_MAX))), is_named ? "\"" : "",
              BYTES_ARG(fault));
    connection_complain(login->connection, line.message);
}

/* A client that misses the answer takes the closing for a fault of the network, and tries again. */
static void dismiss(struct login *login)
{
    struct stream *stream = &login->connection->stream;
    if (login->last_answer.size > 0) {
        stream_send(stream, &login->last_answer);
    }
    if (stream_backlog(stream) > 0 && login->lingers++ < LINGERS_MAX) {
        timer_start(&login->timer, LINGER_MS);
    } else {
        connection_end(login->connection, CONNECTION_LOST);
    }
}

static void on_timer(void *context)
{
    struct login *login = context;
    if (login->state == LOGIN_FAILED) {
        dismiss(login);
    } else {
        connection_reject(login->connection, login->state == LOGIN_AWAITS_VERDICT
                                                 ? "its login could not be checked within 30 s"
                                                 : "it did not log in within 30 s");
    }
}

/* Verdicts */

/* In all three, 0 stands for no end. */
static int64_t session_lifetime_ms(const struct sasl_settings *settings, int64_t granted_ms)
{
    const int64_t limit_ms = settings->max_reauth_ms;
    return limit_ms > 0 && granted_ms > 0 ? MIN(limit_ms, granted_ms) : MAX(limit_ms, granted_ms);
}

/* May free the login. */
static void admit(struct login *login, const struct verdict *verdict)
{
    struct connection *connection = login->connection;
    const int64_t lifetime_ms = session_lifetime_ms(settings_of(login), verdict->lifetime_ms);
    send_message(login, verdict->answer, lifetime_ms);
    connection_identify(connection, verdict->user);
    if (lifetime_ms == 0) {
        login_end(connection);
        return;
    }
    login->state = LOGIN_IN_SESSION;
    login->session_end = instant_after(now_of(login), lifetime_ms);
    string_set(&login->user, verdict->user);
    exchange_close(&login->exchange);
    timer_stop(&login->timer);
    charge(login, 0);
}

static void on_decided(void *context)
{
    struct login *login = context;
    const struct verdict *verdict = &login->exchange->verdict;
    if (login->connection->state != CONNECTION_OPEN) {
        return;
    }
    task_schedule(&login->connection->serve);
    if (!bytes_is_null(verdict->fault)) {
        complain(login, verdict->user, verdict->fault);
    }
    if (verdict->kind == VERDICT_CHALLENGE) {
        login->state = LOGIN_AWAITS_MESSAGE;
        send_message(login, verdict->answer, 0);
    } else if (verdict->kind == VERDICT_REFUSE) {
        refuse(login, verdict->answer);
    } else if (verdict->kind == VERDICT_DROP) {
        fail(login);
    } else if (login->user.data != NULL && !bytes_equal(verdict->user, string_bytes(login->user))) {
        complain(login, verdict->user, BYTES("the connection belongs to another user"));
        refuse(login, BYTES("Authentication failed: a connection cannot change its user"));
    } else {
        admit(login, verdict);
    }
}

/* Frames */

static bool decode(const struct login *login, const struct api *api, struct bytes frame,
                   struct arena *arena, void *request, struct error *err)
{
    const int16_t version = login->asked.version;
    if (!api_has_version(api, version)) {
        return error_set(err, "it sent %s version %d, and only %d to %d are served", api->name,
                         version, api->min_version, api->max_version);
    }
    return frame_decode_request(api, version, frame, arena, request, err) ||
           error_wrap(err, "it sent a malformed %s version %d", api->name, version);
}

static void open_exchange(struct login *login)
{
    const struct connection *connection = login->connection;
    login->state = LOGIN_AWAITS_MESSAGE;
    login->exchange = exchange_open(&(struct exchange_options){
        .verifier = &connection->server->logins->verifier,
        .mechanism = login->mechanism,
        .settings = settings_of(login),
        .keys = connection->entrance->keys,
        .host = bytes_of(socket_peer(connection->stream.socket)->host),
        .decided = &login->decided,
    });
}

/* A session is renewed by the mechanism that began it, so that is then the only one offered. */
static bool offers(const struct login *login, enum sasl_mechanism mechanism)
{
    return login->user.data != NULL
               ? mechanism == login->mechanism
               : sasl_is_enabled(login->connection->entrance->security->sasl, mechanism);
}

static void shake_hands(struct login *login, struct bytes wanted)
{
    struct bytes names[SASL_MECHANISM_COUNT];
    struct sasl_handshake_response response = {.mechanisms = {.items = names}};
    for (enum sasl_mechanism mechanism = 0; mechanism < SASL_MECHANISM_COUNT; mechanism++) {
        if (offers(login, mechanism)) {
            names[response.mechanisms.count++] = sasl_mechanism_name(mechanism);
        }
    }
    enum sasl_mechanism mechanism = SASL_PLAIN;
    if (!sasl_mechanism_parse(wanted, &mechanism) || !offers(login, mechanism)) {
        struct error line;
        error_set(&line, "it asked for the mechanism \"%.*s\", which is not %s",
                  BYTES_ARG(bytes_at(wanted.data, MIN(wanted.size, SHOWN_NAME_MAX))),
                  login->user.data != NULL ? "that of its session" : "in sasl.enabled.mechanisms");
        connection_complain(login->connection, line.message);
        response.error_code = KAFKA_UNSUPPORTED_SASL_MECHANISM;
        encode_answer(login, &sasl_handshake_api, &response, &login->last_answer);
        fail(login);
        return;
    }
    if (login->state == LOGIN_IN_SESSION) {
        timer_start(&login->timer, LOGIN_TIMEOUT_MS);
    }
    login->mechanism = mechanism;
    login->is_bare = login->asked.version == 0;
    send_answer(login, &sasl_handshake_api, &response);
    open_exchange(login);
}

static void take_message(struct login *login, struct bytes message)
{
    login->state = LOGIN_AWAITS_VERDICT;
    exchange_take(login->exchange, message);
}

/* Nothing of a frame that comes out of turn is quoted, since it may be a password. */
static bool take_request(struct login *login, struct bytes frame, struct arena *arena,
                         struct error *err)
{
    const bool has_header = frame_peek_request(frame, &login->asked);
    const bool is_exchanging = login->state == LOGIN_AWAITS_MESSAGE;
    if (has_header && login->asked.key == sasl_handshake_api.key && !is_exchanging) {
        struct sasl_handshake_request *in = message_new(sasl_handshake_api.request, arena);
        const bool ok = decode(login, &sasl_handshake_api, frame, arena, in, err);
        if (ok) {
            shake_hands(login, in->mechanism);
        }
        return ok;
    }
    if (has_header && login->asked.key == sasl_authenticate_api.key && is_exchanging) {
        struct sasl_authenticate_request *in = message_new(sasl_authenticate_api.request, arena);
        const bool ok = decode(login, &sasl_authenticate_api, frame, arena, in, err);
        if (ok) {
            take_message(login, in->auth_bytes);
        }
        return ok;
    }
    const struct bound_route *known =
        has_header ? server_find_route(login->connection->server, login->asked.key) : NULL;
    return error_set(err, "it sent %s %s", known != NULL ? known->route.api->name : "a frame",
                     is_exchanging ? "in the middle of its login"
                                   : "before logging in; this listener needs SASL");
}

static bool is_request(struct bytes frame, const struct api *api)
{
    struct request_header header;
    return frame_peek_request(frame, &header) && header.key == api->key;
}

static enum progress take_frame(struct login *login, struct bytes frame, struct error *err)
{
    struct connection *connection = login->connection;
    if (login->state == LOGIN_AWAITS_HANDSHAKE && is_request(frame, &api_versions_api) &&
        login->version_requests < VERSION_REQUESTS_MAX) {
        const enum progress progress = connection_take_request(connection, frame, err);
        login->version_requests += progress == PROGRESS_MADE;
        return progress;
    }
    /* Its answer must not overtake others, nor pile up behind those that the client leaves unread.
     */
    if (!list_is_empty(&connection->pipeline.requests) ||
        stream_backlog(&connection->stream) > BACKLOG_MAX) {
        return PROGRESS_HELD;
    }
    if (!turns_admit(connection)) {
        return PROGRESS_POSTPONED;
    }
    login->asked_at = now_of(login);
    bool ok = true;
    if (login->state == LOGIN_AWAITS_MESSAGE && login->is_bare) {
        take_message(login, frame);
    } else {
        struct arena arena = {0};
        ok = take_request(login, frame, &arena, err);
        arena_deinit(&arena);
    }
    struct blob *input = connection->stream.input.blob;
    OPENSSL_cleanse(input->data + (frame.data - input->data), frame.size);
    stream_skip(&connection->stream, frame);
    return ok ? PROGRESS_MADE : PROGRESS_REFUSED;
}

bool login_intercepts(struct connection *connection, enum progress *progress, struct error *err)
{
    struct login *login = connection->login;
    if (login->state == LOGIN_AWAITS_VERDICT || login->state == LOGIN_FAILED) {
        *progress = connection->has_hung_up ? PROGRESS_NEEDS_INPUT : PROGRESS_HELD;
        return true;
    }
    const bool is_in_session = login->state == LOGIN_IN_SESSION;
    const struct sasl_settings *settings = settings_of(login);
    const size_t max_size = is_in_session ? connection->server->options.request_max_bytes
                                          : (size_t)settings->receive_max_bytes;
    struct bytes frame;
    const enum frame_status status = stream_peek(&connection->stream, max_size, &frame, err);
    if (is_in_session && (status != FRAME_WHOLE || !is_request(frame, &sasl_handshake_api))) {
        if (status != FRAME_WHOLE || instant_before(now_of(login), login->session_end)) {
            return false;
        }
        error_set(err, "the session of %.*s had ended, and it did not log in again",
                  BYTES_ARG(string_bytes(connection->principal)));
        *progress = PROGRESS_REFUSED;
    } else if (status == FRAME_OVERSIZED) {
        error_wrap(err, "before logging in (sasl.server.max.receive.size)");
        *progress = PROGRESS_REFUSED;
    } else if (status == FRAME_UNFINISHED) {
        *progress = PROGRESS_NEEDS_INPUT;
    } else {
        shortage_leave(connection);
        *progress = take_frame(login, frame, err);
    }
    return true;
}

/* Lives */

bool login_is_pending(const struct connection *connection)
{
    return connection->login != NULL && connection->login->state != LOGIN_IN_SESSION;
}

void login_begin(struct connection *connection)
{
    if (security_has(connection->entrance->security, LAYER_SASL)) {
        struct login *login = NEW(struct login);
        login->connection = connection;
        task_init(&login->decided, connection->server->loop, on_decided, login);
        timer_init(&login->timer, connection->server->loop, on_timer, login);
        timer_start(&login->timer, LOGIN_TIMEOUT_MS);
        connection->login = login;
    }
}

void login_end(struct connection *connection)
{
    struct login *login = connection->login;
    connection->login = NULL;
    if (login != NULL) {
        charge(login, 0);
        exchange_close(&login->exchange);
        task_cancel(&login->decided);
        timer_stop(&login->timer);
        chain_deinit(&login->last_answer);
        string_deinit(&login->user);
        memory_free(login);
    }
}
