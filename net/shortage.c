/*
 * What happens when a listener's frames have used up its memory.
 *
 * Small requests go on, one at a time for each connection. A larger frame waits until finished
 * requests have given memory back. Unfinished frames give none back, so two rules keep them from
 * blocking the listener: one at a time may grow past the limit, and while anybody waits, a sender
 * that stalls or trickles is disconnected.
 *
 * That clears one stalled sender a second. So frames of a usual size wait in a line of their own,
 * for a reserve beyond the limit, half of which is kept for senders that have finished one before.
 */
#include "net/server_private.h"

/* It holds the largest request that clients send by default. */
#define USUAL_FRAME_SIZE (2 * MIB)

enum {
    FRAME_PATIENCE_MS = 1000,
    SLOWEST_BYTES_PER_MS = 64, /* A sender that keeps this up may take longer. */
};

/* Passing the limit helps only if no request is about to free memory, and this one can start. */
static bool gains_by_passing(const struct connection *connection)
{
    const struct server *server = connection->server;
    return server->request_bytes < server->pool.limit / 2 &&
           list_is_empty(&connection->pipeline.requests) &&
           stream_backlog(&connection->stream) == 0;
}

/* Of the frame that it is sending, if that is of a usual size. Otherwise 0. */
static size_t usual_size(const struct connection *connection)
{
    const struct bytes input = connection->stream.input.bytes;
    const size_t size = input.size >= FRAME_PREFIX_SIZE ? (uint32_t)load_int32(input.data) : 0;
    return size <= MIN(USUAL_FRAME_SIZE, connection->server->pool.limit / 8) ? size : 0;
}

static bool reserve_has_room(const struct connection *connection)
{
    const struct server *server = connection->server;
    const size_t limit = server->pool.limit / (connection->has_sent_large_frame ? 2 : 4);
    return server->request_bytes < server->pool.limit / 2 &&
           server->shortage.reserved + usual_size(connection) <= limit;
}

static void take_reserve(struct connection *connection)
{
    connection->reserved = usual_size(connection);
    connection->server->shortage.reserved += connection->reserved;
}

static bool is_anybody_waiting(const struct shortage *shortage)
{
    return !list_is_empty(&shortage->waiting) || !list_is_empty(&shortage->waiting_for_reserve);
}

static void restart_patience(struct connection *connection)
{
    connection->frame_awaited_since = loop_now(connection->server->loop);
}

static void stop_waiting(struct connection *connection)
{
    list_remove(&connection->in_shortage);
    restart_patience(connection);
    task_schedule(&connection->serve);
}

static void relieve(void *context)
{
    struct server *server = context;
    struct shortage *shortage = &server->shortage;
    LIST_EACH (connection, &shortage->waiting_for_reserve, struct connection, in_shortage) {
        if (blob_pool_is_exhausted(&server->pool)) {
            if (!reserve_has_room(connection)) {
                break;
            }
            take_reserve(connection);
        }
        stop_waiting(connection);
    }
    LIST_EACH (connection, &shortage->waiting, struct connection, in_shortage) {
        if (!blob_pool_is_exhausted(&server->pool)) {
            stop_waiting(connection);
        } else if (shortage->favoured != NULL) {
            return;
        } else if (gains_by_passing(connection)) {
            shortage->favoured = connection;
            stop_waiting(connection);
        }
    }
}

/* Whether it has more than its allowance, or the turn that others wait for. */
static bool is_in_the_way(const struct connection *connection)
{
    return connection->stream.input.bytes.size >= STREAM_ALLOWANCE || connection->reserved > 0 ||
           connection->server->shortage.favoured == connection;
}

static bool is_stalling(const struct connection *connection, struct instant now)
{
    const struct stream *stream = &connection->stream;
    const bool is_moving = instant_ms_between(connection->active_at, now) < FRAME_PATIENCE_MS;
    const int64_t earned_ms =
        is_moving ? (int64_t)stream->input.bytes.size / SLOWEST_BYTES_PER_MS : 0;
    return stream->is_reading && !stream->is_lent && is_in_the_way(connection) &&
           instant_ms_between(connection->frame_awaited_since, now) >=
               FRAME_PATIENCE_MS + earned_ms;
}

static void evict_stallers(void *context)
{
    struct server *server = context;
    if (!is_anybody_waiting(&server->shortage)) {
        return;
    }
    MAP_EACH (entry, &server->connections) {
        if (is_stalling(entry->value, loop_now(server->loop))) {
            connection_reject(entry->value, "it left a frame unfinished while others waited for "
                                            "memory (queued.max.request.bytes)");
        }
    }
    shortage_review(server);
    timer_start(&server->shortage.eviction, FRAME_PATIENCE_MS / 4);
}

bool shortage_admit(struct connection *connection)
{
    struct server *server = connection->server;
    struct shortage *shortage = &server->shortage;
    if (!is_in_the_way(connection)) {
        restart_patience(connection);
    }
    if (!blob_pool_is_exhausted(&server->pool) || shortage->favoured == connection ||
        connection->reserved > 0 || !stream_needs_memory(&connection->stream)) {
        return true;
    }
    const bool is_usual = usual_size(connection) > 0;
    if (is_usual && connection->has_sent_large_frame && reserve_has_room(connection)) {
        take_reserve(connection);
        return true;
    }
    list_include(is_usual ? &shortage->waiting_for_reserve : &shortage->waiting,
                 &connection->in_shortage);
    task_schedule(&shortage->relief);
    if (!timer_is_running(&shortage->eviction)) {
        timer_start(&shortage->eviction, 0);
    }
    return false;
}

void shortage_leave(struct connection *connection)
{
    struct shortage *shortage = &connection->server->shortage;
    list_remove(&connection->in_shortage);
    restart_patience(connection);
    connection->has_sent_large_frame |= is_in_the_way(connection);
    shortage->reserved -= connection->reserved;
    connection->reserved = 0;
    if (shortage->favoured == connection) {
        shortage->favoured = NULL;
    }
}

void shortage_excuse(struct connection *connection, struct instant since)
{
    const struct instant now = loop_now(connection->server->loop);
    struct instant *awaited_since = &connection->frame_awaited_since;
    awaited_since->us += now.us - MAX(since.us, awaited_since->us);
}

void shortage_review(struct server *server)
{
    if (is_anybody_waiting(&server->shortage)) {
        task_schedule(&server->shortage.relief);
    }
}

void shortage_init(struct server *server)
{
    task_init(&server->shortage.relief, server->loop, relieve, server);
    timer_init(&server->shortage.eviction, server->loop, evict_stallers, server);
}

void shortage_deinit(struct server *server)
{
    task_cancel(&server->shortage.relief);
    timer_stop(&server->shortage.eviction);
}
