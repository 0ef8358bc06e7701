/*
 * A connection's trip to a network thread: the one place in net/ where two threads meet.
 *
 * The loop lends the socket, the unsent replies and the room for input. The thread writes and
 * reads, through TLS if there is any, and prepares every whole request that it then has. All of it
 * comes back at once. Meanwhile the connection starts no request, and does not close.
 *
 * The thread sees only its `struct trip`, and the server's routes and options, which never change.
 * It decides nothing and refuses nothing: every limit is the loop's, and a frame that the thread
 * cannot use is left for the loop to find.
 */
#include "net/server_private.h"

/* With this much done, a trip prepares no further request, since other trips wait behind it. */
#define TRIP_INFLATED_BYTES_MAX (4 * MIB)
#define TRIP_ARENA_BYTES_MAX (256 * KIB)

enum {
    TLS_EFFORT_FACTOR = 4
};

struct trip {
    /* The loop's. */
    struct connection *connection;
    struct network_thread *thread;
    struct job job;
    struct instant began_at;

    /* The thread's, while the trip lasts. */
    const struct server *server;
    bool prepares;
    struct loan loan;
    struct workbench bench;
    struct list prepared;
};

/* Network thread. NULL unless the frame is a request that can be prepared. */
static const struct bound_route *route_of(const struct server *server, struct bytes frame)
{
    struct request_header header;
    const struct bound_route *bound =
        frame_peek_request(frame, &header) ? server_find_route(server, header.key) : NULL;
    return bound != NULL && route_prepares(bound, header.version) ? bound : NULL;
}

/* Network thread. */
static void prepare_requests(struct trip *trip)
{
    const size_t max_size = trip->server->options.request_max_bytes;
    struct bytes rest = trip->loan.input.bytes;
    size_t arena_bytes = 0;
    struct slice frame = {.blob = trip->loan.input.blob};
    struct error unused;
    while (arena_bytes < TRIP_ARENA_BYTES_MAX &&
           trip->bench.inflated_bytes < TRIP_INFLATED_BYTES_MAX &&
           stream_find_frame(rest, max_size, &frame.bytes, &unused) == FRAME_WHOLE) {
        const struct bound_route *route = route_of(trip->server, frame.bytes);
        if (route == NULL) {
            return;
        }
        arena_bytes += request_prepare(trip->server, route, frame, &trip->bench, &trip->prepared);
        rest = bytes_range(rest, FRAME_PREFIX_SIZE + frame.bytes.size, rest.size);
    }
}

/* Network thread. */
static void travel(void *context)
{
    struct trip *trip = context;
    loan_transfer(&trip->loan);
    if (trip->prepares) {
        prepare_requests(trip);
    }
}

/* Gives the connection back all that it lent, and what was made of it. */
static void unpack(void *context)
{
    struct trip *trip = context;
    struct connection *connection = trip->connection;
    stream_reclaim(&connection->stream, &trip->loan);
    while (!list_is_empty(&trip->prepared)) {
        list_append(&connection->prepared, list_pop(&trip->prepared));
    }
    trip->thread->job_count--;
    memory_free(trip);
}

static void arrive(void *context)
{
    struct trip *trip = context;
    struct connection *connection = trip->connection;
    const struct transfer transfer = trip->loan.transfer;
    shortage_excuse(connection, trip->began_at);
    unpack(trip);
    connection_come_back(connection, transfer);
}

/* As the number of bytes that could be copied meanwhile. */
static size_t effort_of_moving(const struct connection *connection, size_t size)
{
    return connection->stream.tls != NULL ? TLS_EFFORT_FACTOR * size : size;
}

bool trip_begin(struct connection *connection, enum trip_purpose purpose)
{
    struct server *server = connection->server;
    const bool is_for_input = purpose != TRIP_TO_WRITE;
    const size_t effort = is_for_input
                              ? connection->usual_effort
                              : effort_of_moving(connection, stream_backlog(&connection->stream));

    /* Prepared requests stand for the first frames of the input, so none may be made twice. */
    if (connection->state != CONNECTION_OPEN ||
        (is_for_input && !list_is_empty(&connection->prepared)) ||
        !network_threads_want(&server->threads, effort)) {
        return false;
    }
    struct network_thread *thread = network_threads_choose(&server->threads);
    if (thread == NULL) {
        return false;
    }
    struct trip *trip = NEW(struct trip);
    *trip = (struct trip){
        .connection = connection,
        .thread = thread,
        .job = {.work = travel, .done = arrive, .discard = unpack, .context = trip},
        .began_at = loop_now(server->loop),
        .server = server,
        .prepares = is_for_input && connection_is_unhindered(connection),
        .loan = stream_lend(&connection->stream, purpose == TRIP_TO_READ),
        .bench = {.inflater = thread->inflater},
    };
    thread->job_count++;
    lane_submit(thread->lane, &trip->job);
    return true;
}

/* A moving average over reads, in which the latest counts for a quarter. */
enum {
    EFFORT_SMOOTHING = 4
};

void trip_note_read(struct connection *connection, size_t size)
{
    connection->usual_effort -= connection->usual_effort / EFFORT_SMOOTHING;
    connection->usual_effort += effort_of_moving(connection, size) / EFFORT_SMOOTHING;
}

void trip_note_effort(struct connection *connection, size_t effort)
{
    connection->usual_effort += effort / EFFORT_SMOOTHING;
}
