/* One accepted connection: when it is read, and when its next request may start. */
#include "net/server_private.h"

#include "net/quota/quota.h"
#include "net/sasl/login.h"
#include "protocol/messages/api_versions.h"

enum {
    HANDSHAKE_TIMEOUT_MS = 5000,
    DRAIN_TIMEOUT_MS = 30000,
    COMPLAINTS_PER_PERIOD = 10,
    COMPLAINT_PERIOD_MS = 30000,
};

/* A connection that has reached any of these starts no request until it is below them again. */
struct pipeline_limits {
    size_t requests;
    size_t request_bytes;
    size_t backlog;
};

static const struct pipeline_limits client_limits = {1024, 32 * MIB, 1 * MIB};

/* Wide, since a heartbeat or a follower's progress must not wait behind a node's other traffic. */
static const struct pipeline_limits peer_limits = {16384, 128 * MIB, 128 * MIB};

void connection_complain(struct connection *connection, const char *reason)
{
    struct server *server = connection->server;
    struct diag *diag = loop_diag(server->loop);
    const bool is_known = connection->peer == PEER_ADMITTED && !connection->stream.is_securing &&
                          !login_is_pending(connection);
    struct complaints *complaints = is_known ? &server->about_requests : &server->about_strangers;
    const struct instant now = loop_now(server->loop);
    if (complaints->written == 0 || !instant_before(now, complaints->period_end)) {
        if (complaints->withheld > 0) {
            diag_warn(diag, "%zu more requests or connections were refused at %s",
                      complaints->withheld, address_format(&server->options.address).text);
        }
        *complaints = (struct complaints){.period_end = instant_after(now, COMPLAINT_PERIOD_MS)};
    }
    if (complaints->written == COMPLAINTS_PER_PERIOD) {
        complaints->withheld++;
        return;
    }
    complaints->written++;
    diag_warn(diag, "refused %s at %s: %s",
              address_format(socket_peer(connection->stream.socket)).text,
              address_format(&connection->entrance->address).text, reason);
}

void connection_end(struct connection *connection, enum connection_state state)
{
    if (connection->state != CONNECTION_DISMISSED) {
        connection->state = state;
    }
    /* To the back of the queue, so that replies which are ready are written first. */
    task_cancel(&connection->serve);
    task_schedule(&connection->serve);
}

void connection_reject(struct connection *connection, const char *reason)
{
    if (connection->state == CONNECTION_OPEN && connection->peer != PEER_REFUSED) {
        connection_complain(connection, reason);
    }
    connection_end(connection, CONNECTION_LOST);
}

void connection_identify(struct connection *connection, struct bytes name)
{
    crowd_admit(connection);
    string_deinit(&connection->principal);
    connection->principal = string_format("User:%.*s", BYTES_ARG(name));
}

static void set_reading(struct connection *connection, bool is_reading)
{
    stream_set_reading(&connection->stream, is_reading);
    if (!is_reading) {
        socket_buffers_note_pause(connection);
    }
}

struct bytes connection_principal(const struct connection *connection)
{
    const struct string principal = connection->principal;
    return principal.data != NULL ? string_bytes(principal) : BYTES("User:ANONYMOUS");
}

static bool has_room(const struct connection *connection)
{
    const struct server *server = connection->server;
    const struct pipeline *pipeline = &connection->pipeline;
    const struct pipeline_limits *limits =
        server_is_internal(server) ? &peer_limits : &client_limits;
    return pipeline->requests.count < limits->requests && pipeline->bytes < limits->request_bytes &&
           stream_backlog(&connection->stream) < limits->backlog &&
           (list_is_empty(&pipeline->requests) ||
            (!blob_pool_is_exhausted(&server->pool) &&
             server->parked.size < server->parked.ceiling / 2));
}

bool connection_is_unhindered(const struct connection *connection)
{
    return has_room(connection) && connection->pipeline.blocking == 0 &&
           !login_is_pending(connection) && !restraint_is_throttling(connection);
}

static bool is_in_turn(const struct connection *connection, const struct route *route)
{
    if (server_is_internal(connection->server)) {
        return true;
    }
    const bool may_overlap = (route->flags & ROUTE_PIPELINED) != 0;
    return (may_overlap ? connection->pipeline.blocking : connection->pipeline.unfinished) == 0;
}

/* NULL if the frame is not a request that this connection may make. */
static const struct bound_route *choose_route(const struct connection *connection,
                                              struct bytes frame, struct request_header *header,
                                              struct error *err)
{
    if (!frame_peek_request(frame, header)) {
        error_set(err, "it sent a frame of %zu bytes that has no request header", frame.size);
        return NULL;
    }
    if (server_is_internal(connection->server) && !admission_expects(connection, header->key)) {
        error_set(err,
                  "it sent API key %d out of turn; this listener is only for the cluster's "
                  "own nodes, which begin with a handshake",
                  header->key);
        return NULL;
    }
    const struct bound_route *bound = server_find_route(connection->server, header->key);
    if (bound == NULL) {
        error_set(err, "client \"%.*s\" sent API key %d, which this listener does not serve",
                  BYTES_ARG(header->client_id), header->key);
        return NULL;
    }
    const struct api *api = bound->route.api;
    if (!api_has_version(api, header->version) && api != &api_versions_api) {
        error_set(err, "client \"%.*s\" sent %s version %d, and only %d to %d are served",
                  BYTES_ARG(header->client_id), api->name, header->version, api->min_version,
                  api->max_version);
        return NULL;
    }
    return bound;
}

enum progress connection_take_request(struct connection *connection, struct bytes frame,
                                      struct error *err)
{
    struct stream *stream = &connection->stream;
    struct request_header header;
    const struct bound_route *bound = choose_route(connection, frame, &header, err);
    if (bound == NULL) {
        return PROGRESS_REFUSED;
    }
    if (!has_room(connection) || !is_in_turn(connection, &bound->route) ||
        !guard_admits(connection, bound->route.api)) {
        return PROGRESS_HELD;
    }
    if (route_prepares(bound, header.version) && trip_begin(connection, TRIP_TO_PREPARE)) {
        return PROGRESS_AWAY;
    }
    if (!turns_admit(connection)) {
        return PROGRESS_POSTPONED;
    }
    if ((bound->route.flags & ROUTE_BULKY) != 0 &&
        (backlogs_hold_back(connection) || !backlogs_admit_bulk(connection, &connection->serve))) {
        return PROGRESS_HELD;
    }

    if (!api_has_version(bound->route.api, header.version)) {
        struct chain reply = {0};
        api_versions_refuse(header.correlation_id, &reply);
        stream_send(stream, &reply);
        stream_skip(stream, frame);
        return PROGRESS_MADE;
    }
    return request_start(connection, bound, frame, err) ? PROGRESS_MADE : PROGRESS_REFUSED;
}

/* Whoever has hung up without a whole request has nothing left to wait for. */
static enum progress wait_for_quota(struct connection *connection)
{
    struct bytes frame;
    struct error unused;
    shortage_leave(connection);
    return connection->has_hung_up &&
                   stream_peek(&connection->stream, INT32_MAX, &frame, &unused) != FRAME_WHOLE
               ? PROGRESS_NEEDS_INPUT
               : PROGRESS_THROTTLED;
}

static enum progress start_next_request(struct connection *connection, struct error *err)
{
    if (!restraint_admits(connection)) {
        return wait_for_quota(connection);
    }
    enum progress progress = PROGRESS_MADE;
    if (connection->login != NULL && login_intercepts(connection, &progress, err)) {
        return progress;
    }
    const struct stream *stream = &connection->stream;
    const size_t max_size = connection->peer == PEER_ADMITTED
                                ? connection->server->options.request_max_bytes
                                : PROOF_FRAME_MAX_SIZE;
    struct bytes frame;
    const enum frame_status status = stream_peek(stream, max_size, &frame, err);
    if (status != FRAME_WHOLE) {
        return status == FRAME_UNFINISHED ? PROGRESS_NEEDS_INPUT : PROGRESS_REFUSED;
    }
    shortage_leave(connection);
    return connection_take_request(connection, frame, err);
}

/* A producer with acks=0 hangs up without waiting, and what it has sent must still be appended. */
static bool is_drained(const struct connection *connection, enum progress progress)
{
    const struct pipeline *pipeline = &connection->pipeline;
    return progress == PROGRESS_NEEDS_INPUT &&
           (pipeline->blocking == 0 || !pipeline->last_is_pipelined);
}

void connection_start_requests(struct connection *connection)
{
    struct stream *stream = &connection->stream;
    struct error err;
    enum progress progress = stream->is_lent ? PROGRESS_AWAY : PROGRESS_MADE;
    while (progress == PROGRESS_MADE && connection->state == CONNECTION_OPEN) {
        progress = start_next_request(connection, &err);
        if (progress == PROGRESS_MADE) {
            restraint_note_start(connection);
        }
    }
    if (progress == PROGRESS_AWAY) {
        return;
    }
    if (progress == PROGRESS_REFUSED) {
        connection_reject(connection, err.message);
    } else if (connection->has_hung_up && is_drained(connection, progress)) {
        connection_end(connection, CONNECTION_LOST);
    }
    const bool holds_little = (progress == PROGRESS_HELD || progress == PROGRESS_THROTTLED) &&
                              stream->input.bytes.size < STREAM_ALLOWANCE;
    if (holds_little) {
        requests_drop_prepared(connection); /* They would pin the blob that settling lets go of. */
    }
    stream_settle(stream);
    login_note_memory(connection);
    shortage_review(connection->server);

    /* Behind a held request, read on for a little: that is how a peer's closing shows. */
    const bool wants_input = progress == PROGRESS_NEEDS_INPUT || holds_little;
    stream_set_frugal(stream, progress == PROGRESS_THROTTLED);
    set_reading(connection, wants_input && !connection->has_hung_up &&
                                !list_is_linked(&connection->in_shortage));
}

static void serve(void *context)
{
    struct connection *connection = context;
    if (connection->stream.is_lent) {
        return;
    }
    if (connection->state == CONNECTION_OPEN) {
        connection_start_requests(connection);
        return;
    }
    const struct server_options *options = &connection->server->options;
    const uint64_t id = connection->id;
    const bool tells_owner = connection->state == CONNECTION_LOST &&
                             connection->peer == PEER_ADMITTED && options->connection_lost != NULL;
    connection_close(&connection);
    if (tells_owner) {
        options->connection_lost(options->context, id);
    }
}

static void act_on_stop(struct connection *connection)
{
    const char *failure = stream_failure(&connection->stream);
    if (failure != NULL) {
        connection_reject(connection, failure);
    } else {
        connection_end(connection, CONNECTION_LOST);
    }
}

/* On a listener with SASL, the login says who the client is, whatever certificate it has. */
static void act_on_handshake(struct connection *connection)
{
    const struct bytes user = tls_session_user(connection->stream.tls);
    if (connection->peer != PEER_ADMITTED || login_is_pending(connection)) {
        return;
    }
    if (bytes_is_null(user)) {
        crowd_admit(connection);
    } else {
        connection_identify(connection, user);
    }
}

static void act_on_read(struct connection *connection, enum socket_status status, size_t got)
{
    if (status == SOCKET_OK) {
        trip_note_read(connection, got);
    } else if (status != SOCKET_AGAIN && (server_is_internal(connection->server) ||
                                          stream_failure(&connection->stream) != NULL)) {
        act_on_stop(connection);
        return;
    } else if (status != SOCKET_AGAIN) {
        connection->has_hung_up = true;
        timer_start(&connection->deadline, DRAIN_TIMEOUT_MS);
    }
    turns_begin(connection);
}

static void read_input(struct connection *connection)
{
    struct stream *stream = &connection->stream;
    if (!shortage_admit(connection)) {
        set_reading(connection, false);
    } else if (!trip_begin(connection, TRIP_TO_READ)) {
        const size_t before = stream->input.bytes.size;
        const enum socket_status status = stream_read(stream);
        act_on_read(connection, status, stream->input.bytes.size - before);
    }
}

static void on_stream(void *context, enum stream_event event)
{
    struct connection *connection = context;
    crowd_note_traffic(connection);
    switch (event) {
    case STREAM_READY:
        read_input(connection);
        break;
    case STREAM_WROTE:
        backlogs_note_write(connection);
        if (connection->stream.input.bytes.size > 0) {
            task_schedule(&connection->serve);
        }
        break;
    case STREAM_SECURED:
        act_on_handshake(connection);
        break;
    case STREAM_STOPPED:
        act_on_stop(connection);
        break;
    }
}

static bool lend_to_write(void *context)
{
    return trip_begin(context, TRIP_TO_WRITE);
}

void connection_come_back(struct connection *connection, struct transfer transfer)
{
    crowd_note_traffic(connection);
    if (transfer.has_written) {
        backlogs_note_write(connection);
    }
    act_on_read(connection, transfer.read_status, transfer.got);
    if (transfer_has_stopped(transfer) || connection->state != CONNECTION_OPEN) {
        connection_end(connection, CONNECTION_LOST);
    }
}

void connection_excuse(struct connection *connection, struct instant since)
{
    shortage_excuse(connection, since);
    crowd_note_traffic(connection);
    if (connection->has_hung_up) {
        timer_start(&connection->deadline, DRAIN_TIMEOUT_MS);
    }
}

/* Traffic only notes the time, so that it never has to move this timer. */
static void on_deadline(void *context)
{
    struct connection *connection = context;
    const int64_t max_idle_ms = connection->server->options.max_idle_ms;
    if (connection->peer != PEER_ADMITTED) {
        connection_reject(connection, "it did not finish the handshake in time");
        return;
    }
    const bool is_throttled = restraint_is_throttling(connection);
    if (connection->has_hung_up && !is_throttled) {
        connection_end(connection, CONNECTION_LOST);
        return;
    }
    if (max_idle_ms <= 0) {
        return;
    }
    const struct instant now = loop_now(connection->server->loop);
    const bool is_waiting = connection->pipeline.unfinished > 0 || is_throttled;
    const struct instant due = instant_after(is_waiting ? now : connection->active_at, max_idle_ms);
    if (instant_before(now, due)) {
        timer_start_at(&connection->deadline, due);
    } else {
        connection_end(connection, CONNECTION_LOST);
    }
}

static struct bytes key_of(const struct connection *connection)
{
    return bytes_at(&connection->id, sizeof connection->id);
}

void connection_open(const struct entrance *entrance, struct socket *socket)
{
    struct server *server = entrance->server;
    const bool is_internal = server_is_internal(server);
    struct connection *connection = NEW(struct connection);
    connection->server = server;
    connection->entrance = entrance;
    connection->id = ++server->last_connection_id;
    connection->peer = is_internal ? PEER_UNKNOWN : PEER_ADMITTED;
    connection->opened_at = loop_now(server->loop);
    connection->active_at = connection->opened_at;
    map_put(&server->connections, key_of(connection), connection);

    task_init(&connection->serve, server->loop, serve, connection);
    timer_init(&connection->deadline, server->loop, on_deadline, connection);
    timer_start(&connection->deadline,
                is_internal ? HANDSHAKE_TIMEOUT_MS : server->options.max_idle_ms);
    stream_init(&connection->stream, socket,
                &(struct stream_options){server->loop, &server->pool, on_stream, connection,
                                         lend_to_write});
    if (entrance->tls != NULL) {
        stream_secure(&connection->stream, entrance->tls, NULL,
                      is_internal ? &server->options.keyring->key : NULL);
    }
    login_begin(connection);

    struct error err;
    if (!crowd_join(connection, &err)) {
        connection_reject(connection, err.message);
    }
}

void connection_close(struct connection **connection)
{
    struct connection *closing = *connection;
    *connection = NULL;
    map_remove(&closing->server->connections, key_of(closing));
    crowd_leave(closing);
    key_holder_let_go(&closing->holder);
    login_end(closing);
    requests_abandon(closing);
    restraint_close(closing);
    stream_deinit(&closing->stream);
    shortage_leave(closing);
    shortage_review(closing->server);
    task_cancel(&closing->serve);
    list_remove(&closing->in_turns);
    list_remove(&closing->in_guard);
    backlogs_leave(closing);
    timer_stop(&closing->deadline);
    string_deinit(&closing->principal);
    memory_free(closing);
}
