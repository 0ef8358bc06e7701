#include "net/quota/quota.h"
#include "net/server_private.h"

/* Of a connection's parked requests. It is part of what every connection is reckoned to take. */
#define PARKED_ALLOWANCE (4 * KIB)

enum request_state {
    REQUEST_BLOCKING, /* Unfinished, and holding up the requests behind it. */
    REQUEST_PASSABLE, /* Unfinished, but only waiting. */
    REQUEST_FINISHED, /* Only its place in the order of replies is left. */
};

struct owned_chain {
    struct chain chain;
    struct owned_chain *next;
};

struct request {
    struct list_node in_pipeline; /* Before it starts, among the prepared. */
    struct connection *connection;
    enum request_state state;
    const struct api *api;
    struct request_header header;

    struct blob *frame; /* What the header and the decoded request borrow from. */
    size_t frame_size;
    struct arena arena;
    void *in;
    struct error *malformed; /* Why `in` is NULL. */
    const void *preparation;
    struct owned_chain *chains;
    void *out;
    struct chain reply;

    struct parking parking;
    struct task wake;
    struct timer deadline;
    bool has_expired;

    struct bill *bill; /* NULL without quotas. */
    bool is_bulky;
    size_t weight;
    size_t charge; /* Its part of the pipeline's parked bytes. */
};

void requests_init(struct server *server)
{
    const struct budget *budget = server->options.budget;
    server->parked = (struct ledger){
        .ceiling = budget != NULL ? budget->parked_bytes : BUDGET_UNLIMITED,
        .subject = "waiting requests",
    };
}

static void charge(struct request *request, size_t size)
{
    struct connection *connection = request->connection;
    struct pipeline *pipeline = &connection->pipeline;
    if (size != request->charge) {
        pipeline->parked_bytes += size - request->charge;
        request->charge = size;
        ledger_charge(&connection->server->parked, &pipeline->parked, connection,
                      pipeline->parked_bytes - MIN(pipeline->parked_bytes, PARKED_ALLOWANCE));
    }
}

void request_release_frame(struct request *request)
{
    if (request->frame != NULL) {
        struct server *server = request->connection->server;
        blob_release(&request->frame);
        request->header.client_id = BYTES_NULL;
        server->request_bytes -= request->frame_size;
        shortage_review(server);
    }
}

/* Every request comes through here once, however it ends. */
static void finish(struct request *request)
{
    if (request->parking.release != NULL) {
        request->parking.release(request->parking.state);
    }
    bill_close(&request->bill);
    task_cancel(&request->wake);
    timer_stop(&request->deadline);
    for (struct owned_chain *owned = request->chains; owned != NULL; owned = owned->next) {
        chain_deinit(&owned->chain);
    }
    arena_deinit(&request->arena);
    request_release_frame(request);
    charge(request, 0);
    if (request->is_bulky) {
        backlogs_leave_line(request->connection);
        request_promise(request, 0);
    }

    struct pipeline *pipeline = &request->connection->pipeline;
    pipeline->blocking -= request->state == REQUEST_BLOCKING;
    pipeline->unfinished--;
    request->state = REQUEST_FINISHED;
}

static void remove_from_pipeline(struct request *request)
{
    request->connection->pipeline.bytes -= request->frame_size;
    list_remove(&request->in_pipeline);
    chain_deinit(&request->reply);
    memory_free(request);
}

static void send_reply(struct request *request)
{
    if (request->reply.size > 0) {
        stream_send(&request->connection->stream, &request->reply);
        backlogs_note_growth(request->connection);
    }
    remove_from_pipeline(request);
}

void requests_send_replies(struct connection *connection)
{
    if (connection->state != CONNECTION_OPEN || restraint_withholds_replies(connection)) {
        return;
    }
    LIST_EACH (request, &connection->pipeline.requests, struct request, in_pipeline) {
        if (request->state != REQUEST_FINISHED) {
            return;
        }
        send_reply(request);
    }
}

/* May free the request. */
static void act_on(struct request *request, enum api_outcome outcome)
{
    struct connection *connection = request->connection;
    if (outcome == API_PARKED) {
        ASSERT(request->parking.resume != NULL);
        bill_stop_clock(request->bill);
        charge(request,
               sizeof *request + request->arena.size + request->weight + bill_size(request->bill));
        return;
    }
    bill_sum_up(request->bill, request->out);
    if (outcome == API_REPLY &&
        !frame_encode_response(request->api, request->header.version,
                               request->header.correlation_id, request->out, &request->reply)) {
        connection_complain(connection, "the answer to its request would be over 2 GiB");
        outcome = API_DISCONNECT;
    }
    bill_settle(request->bill, request->reply.size);
    finish(request);
    if (outcome == API_DISCONNECT) {
        /* It keeps its place until the connection closes, so that no later reply is sent. */
        connection_end(connection, CONNECTION_LOST);
    } else if (server_is_internal(connection->server)) {
        send_reply(request);
    } else {
        requests_send_replies(connection);
    }
}

static void resume(void *context)
{
    struct request *request = context;
    struct connection *connection = request->connection;
    if (request->is_bulky && !backlogs_admit_bulk(connection, &request->wake)) {
        return;
    }
    bill_start_clock(request->bill);
    const enum api_outcome outcome = request->parking.resume(request->parking.state, request);
    act_on(request, outcome);
    if (outcome != API_PARKED &&
        (connection->stream.input.bytes.size > 0 || connection->has_hung_up)) {
        task_schedule(&connection->serve);
    }
}

static void expire(void *context)
{
    struct request *request = context;
    request->has_expired = true;
    task_schedule(&request->wake);
}

/* Any thread. Takes over `frame`. */
static struct request *open_request(const struct api *api, struct slice frame)
{
    struct request *request = memory_alloc(sizeof *request);
    *request = (struct request){.api = api, .frame = frame.blob, .frame_size = frame.bytes.size};
    const bool has_header = frame_peek_request(frame.bytes, &request->header);
    ASSERT(has_header); /* The route was chosen by it. */
    return request;
}

/* Any thread. */
static void decode(struct request *request, struct bytes frame, const struct server *server)
{
    const struct api *api = request->api;
    const struct request_header *header = &request->header;
    void *in = message_new(api->request, &request->arena);
    struct error err;
    const struct budget *budget = server->options.budget;
    const size_t items_max = budget != NULL ? budget->request_items_max : REQUEST_ITEMS_MAX;
    if (server_is_internal(server)
            ? frame_decode_peer_request(api, header->version, frame, &request->arena, in, &err)
            : frame_decode_request_up_to(items_max, api, header->version, frame, &request->arena,
                                         in, &err)) {
        request->in = in;
        return;
    }
    error_wrap(&err, "client \"%.*s\" sent a malformed %s version %d", BYTES_ARG(header->client_id),
               api->name, header->version);
    request->malformed = ARENA_NEW(&request->arena, struct error);
    *request->malformed = err;
}

size_t request_prepare(const struct server *server, const struct bound_route *route,
                       struct slice frame, struct workbench *bench, struct list *prepared)
{
    blob_retain(frame.blob);
    struct request *request = open_request(route->route.api, frame);
    decode(request, frame.bytes, server);
    if (request->in != NULL) {
        bench->arena = &request->arena;
        request->preparation = route->prepare(request->in, bench);
    }
    list_append(prepared, &request->in_pipeline);
    return sizeof *request + request->arena.size;
}

static struct request *take_request(struct connection *connection, const struct api *api,
                                    struct bytes frame)
{
    struct request *request = LIST_POP(&connection->prepared, struct request, in_pipeline);
    if (request != NULL) {
        ASSERT(request->api == api && request->frame_size == frame.size);
        stream_skip(&connection->stream, frame);
        return request;
    }
    const struct slice kept = stream_keep(&connection->stream, frame);
    request = open_request(api, kept);
    decode(request, kept.bytes, connection->server);
    return request;
}

static void add_to_pipeline(struct connection *connection, struct request *request)
{
    struct server *server = connection->server;
    request->connection = connection;
    task_init(&request->wake, server->loop, resume, request);
    timer_init(&request->deadline, server->loop, expire, request);

    struct pipeline *pipeline = &connection->pipeline;
    list_append(&pipeline->requests, &request->in_pipeline);
    pipeline->unfinished++;
    pipeline->blocking++;
    pipeline->bytes += request->frame_size;
    server->request_bytes += request->frame_size;
}

bool request_start(struct connection *connection, const struct bound_route *route,
                   struct bytes frame, struct error *err)
{
    const struct api *api = route->route.api;
    struct bill *bill = bill_open(connection, route, frame);
    struct request *request = take_request(connection, api, frame);
    request->bill = bill;
    add_to_pipeline(connection, request);
    connection->pipeline.last_is_pipelined = (route->route.flags & ROUTE_PIPELINED) != 0;
    request->is_bulky = (route->route.flags & ROUTE_BULKY) != 0;
    if (request->in == NULL) {
        *err = *request->malformed;
        finish(request);
        remove_from_pipeline(request);
        return false;
    }
    request->out = message_new(api->response, &request->arena);
    act_on(request, route->route.handle(route->context, request, request->in, request->out));
    return true;
}

void requests_drop_prepared(struct connection *connection)
{
    while (!list_is_empty(&connection->prepared)) {
        struct request *request = LIST_POP(&connection->prepared, struct request, in_pipeline);
        arena_deinit(&request->arena);
        blob_release(&request->frame);
        memory_free(request);
    }
}

void requests_abandon(struct connection *connection)
{
    requests_drop_prepared(connection);
    LIST_EACH (request, &connection->pipeline.requests, struct request, in_pipeline) {
        if (request->state != REQUEST_FINISHED) {
            finish(request);
        }
        remove_from_pipeline(request);
    }
}

enum api_outcome request_park(struct request *request, struct parking parking)
{
    ASSERT(request->parking.resume == NULL && parking.resume != NULL);
    request->parking = parking;
    timer_start(&request->deadline, MAX(parking.timeout_ms, 0));
    return API_PARKED;
}

enum api_outcome request_keep_waiting(struct request *request)
{
    ASSERT(request->parking.resume != NULL && !request->has_expired);
    return API_PARKED;
}

bool request_expired(const struct request *request)
{
    return request->has_expired;
}

struct task *request_wake_task(struct request *request)
{
    return &request->wake;
}

static void wake_on_timer(void *context)
{
    struct request *request = context;
    task_schedule(&request->wake);
}

void request_wake_after(struct request *request, struct timer *timer, int64_t delay_ms)
{
    timer_init(timer, request_loop(request), wake_on_timer, request);
    timer_start(timer, delay_ms);
}

void request_let_pass(struct request *request)
{
    if (request->state != REQUEST_BLOCKING) {
        return;
    }
    request->state = REQUEST_PASSABLE;
    request->connection->pipeline.blocking--;

    /* If it has not parked yet, the connection is being served and will go on by itself. */
    if (request->parking.resume != NULL) {
        task_schedule(&request->connection->serve);
    }
}

struct arena *request_arena(struct request *request)
{
    return &request->arena;
}

struct chain *request_chain(struct request *request)
{
    struct owned_chain *owned = ARENA_NEW(&request->arena, struct owned_chain);
    owned->next = request->chains;
    request->chains = owned;
    return &owned->chain;
}

const void *request_preparation(const struct request *request)
{
    return request->preparation;
}

void request_note_effort(struct request *request, size_t effort)
{
    trip_note_effort(request->connection, effort);
}

const struct api *request_api(const struct request *request)
{
    return request->api;
}

struct bill *request_bill(const struct request *request)
{
    return request->bill;
}

int16_t request_version(const struct request *request)
{
    return request->header.version;
}

struct bytes request_client_id(const struct request *request)
{
    return request->header.client_id;
}

struct bytes request_listener(const struct request *request)
{
    return request->connection->entrance->name;
}

struct bytes request_principal(const struct request *request)
{
    return connection_principal(request->connection);
}

const struct address *request_peer(const struct request *request)
{
    return socket_peer(request->connection->stream.socket);
}

struct loop *request_loop(const struct request *request)
{
    return request->connection->server->loop;
}

struct instant request_now(const struct request *request)
{
    return loop_now(request_loop(request));
}

struct connection *request_connection(const struct request *request)
{
    return request->connection;
}

size_t request_reply_room(const struct request *request)
{
    return backlogs_room(request->connection);
}

void request_promise(struct request *request, size_t size)
{
    ASSERT(request->is_bulky);
    backlogs_note_promise(request->connection, size);
}

void request_note_weight(struct request *request, size_t size)
{
    request->weight = size;
}

uint64_t request_connection_id(const struct request *request)
{
    return request->connection->id;
}

int64_t request_connection_age_ms(const struct request *request)
{
    return instant_ms_between(request->connection->opened_at, request_now(request));
}

void request_complain(struct request *request, const char *reason)
{
    connection_complain(request->connection, reason);
}
