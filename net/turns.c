/*
 * Sharing the loop's time between connections.
 *
 * A turn that has run long starts no more of clients' requests, so that heartbeats and replication
 * wait for one costly request at most. Connections that are put off go next, in order.
 */
#include "net/server_private.h"

enum {
    REQUESTS_PER_TURN = 256
};

static bool is_out_of_time(const struct server *server)
{
    return !server_is_internal(server) && loop_turn_is_long(server->loop);
}

static void serve_postponed(void *context)
{
    struct turns *turns = context;
    for (size_t left = turns->postponed.count; left > 0; left--) {
        struct connection *connection = LIST_POP(&turns->postponed, struct connection, in_turns);
        turns->called = connection;
        turns_begin(connection);
        if (is_out_of_time(connection->server)) {
            break;
        }
    }
    turns->called = NULL;
    if (!list_is_empty(&turns->postponed)) {
        timer_start(&turns->next, 0);
    }
}

void turns_begin(struct connection *connection)
{
    connection->starts_left = REQUESTS_PER_TURN;
    connection_start_requests(connection);
}

bool turns_admit(struct connection *connection)
{
    struct turns *turns = &connection->server->turns;
    const bool is_called = turns->called == connection;

    /* Whoever is called gets one request in any case, or a busy loop could starve it. */
    const bool may_start = (is_called && connection->starts_left == REQUESTS_PER_TURN) ||
                           (connection->starts_left > 0 && !is_out_of_time(connection->server) &&
                            (is_called || list_is_empty(&turns->postponed)));
    if (may_start) {
        connection->starts_left--;
        return true;
    }
    list_include(&turns->postponed, &connection->in_turns);
    if (!timer_is_running(&turns->next)) {
        timer_start(&turns->next, 0);
    }
    return false;
}

void turns_init(struct server *server)
{
    timer_init(&server->turns.next, server->loop, serve_postponed, &server->turns);
}

void turns_deinit(struct server *server)
{
    timer_stop(&server->turns.next);
}
