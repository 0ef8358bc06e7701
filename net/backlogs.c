/*
 * Replies that their clients have not read, and those that are promised: records which a parked
 * request has gathered, or waits for the disk to bring.
 *
 * Together they may take as much memory as the listener's requests. Past that, handlers send as
 * little as they can, and whoever reads nothing is disconnected, the longest stalled first. Closer
 * to the end of their share, ROUTE_BULKY requests wait in line.
 *
 * A client that never reads keeps its memory for some seconds, and can come back at once. So a
 * connection's first bulky request has a line of its own, which stops sooner, and cannot hold up
 * the clients that have taken a reply before.
 */
#include "net/server_private.h"

enum {
    READER_PATIENCE_MS = 30000, /* A consumer may read nothing while it works on its records. */
    PRESSED_PATIENCE_MS = 3000,
    EVICTION_CHECK_MS = 100,

    /* This often a newcomer moves to the other line, which could otherwise starve its own. */
    PROMOTION_MS = 1000,
};

static size_t used(const struct backlogs *backlogs)
{
    return backlogs->unread.size + backlogs->promised;
}

static bool is_short(const struct server *server)
{
    return used(&server->backlogs) >= server->options.queued_max_bytes;
}

/* Half of what is left, so that a few consumers which pause cannot take it all. */
size_t backlogs_room(const struct connection *connection)
{
    const struct server *server = connection->server;
    const size_t limit = server->options.queued_max_bytes;
    const size_t of_others = used(&server->backlogs) - connection->backlog.promised;
    return (limit - MIN(of_others, limit)) / 2;
}

static bool may_move(const struct backlogs *backlogs, const struct list *line)
{
    return used(backlogs) < backlogs->share / 8 * (line == &backlogs->regulars ? 7 : 5);
}

static bool is_anybody_waiting(const struct backlogs *backlogs)
{
    return !list_is_empty(&backlogs->regulars) || !list_is_empty(&backlogs->newcomers);
}

/* Only the first, so that each reply is counted before the next request is let in. */
static void call_first(struct backlogs *backlogs, const struct list *line)
{
    if (!list_is_empty(line) && may_move(backlogs, line)) {
        task_schedule(LIST_FRONT(line, struct backlog, in_line)->wake);
    }
}

static void review_lines(struct backlogs *backlogs)
{
    call_first(backlogs, &backlogs->regulars);
    call_first(backlogs, &backlogs->newcomers);
}

static void promote(void *context)
{
    struct backlogs *backlogs = context;
    struct backlog *first = LIST_POP(&backlogs->newcomers, struct backlog, in_line);
    if (first != NULL) {
        first->is_regular = true;
        list_append(&backlogs->regulars, &first->in_line);
        review_lines(backlogs);
        timer_start(&backlogs->promotion, PROMOTION_MS);
    }
}

static void evict_stalled(void *context)
{
    struct server *server = context;
    struct backlogs *backlogs = &server->backlogs;
    const bool is_pressed =
        is_anybody_waiting(backlogs) || !may_move(backlogs, &backlogs->regulars);
    const struct instant now = loop_now(server->loop);
    LIST_EACH (stake, &backlogs->unread.stakes, struct stake, node) {
        struct connection *connection = stake->connection;
        if (!is_short(server) || instant_ms_between(connection->backlog.moved_at, now) <
                                     (is_pressed ? PRESSED_PATIENCE_MS : READER_PATIENCE_MS)) {
            break;
        }
        /* A loan's return tells whether the client is reading. */
        if (connection->stream.lent_output_size == 0) {
            connection_reject(connection, "it left replies unread while others needed memory "
                                          "(queued.max.request.bytes)");
            ledger_set(&backlogs->unread, stake, connection, 0);
        }
    }
    if (is_short(server)) {
        timer_start(&backlogs->eviction, EVICTION_CHECK_MS);
    }
}

static void review(struct server *server)
{
    if (is_short(server) && !timer_is_running(&server->backlogs.eviction)) {
        timer_start(&server->backlogs.eviction, 0);
    }
    review_lines(&server->backlogs);
}

bool backlogs_admit_bulk(struct connection *connection, struct task *wake)
{
    struct backlogs *backlogs = &connection->server->backlogs;
    struct backlog *backlog = &connection->backlog;
    struct list *line = backlog->is_regular ? &backlogs->regulars : &backlogs->newcomers;
    if (backlog->promised > 0) {
        return true;
    }
    if (may_move(backlogs, line) &&
        (list_is_empty(line) || LIST_FRONT(line, struct backlog, in_line) == backlog)) {
        backlog->is_regular = true;
        backlogs_leave_line(connection);
        return true;
    }
    backlog->wake = wake;
    list_include(line, &backlog->in_line);
    if (!backlog->is_regular && !timer_is_running(&backlogs->promotion)) {
        timer_start(&backlogs->promotion, PROMOTION_MS);
    }
    return false;
}

bool backlogs_hold_back(const struct connection *connection)
{
    return stream_backlog(&connection->stream) > 0 && is_short(connection->server) &&
           !list_is_linked(&connection->backlog.in_line);
}

void backlogs_leave_line(struct connection *connection)
{
    list_remove(&connection->backlog.in_line);
    review_lines(&connection->server->backlogs);
}

void backlogs_note_promise(struct connection *connection, size_t size)
{
    connection->server->backlogs.promised += size - connection->backlog.promised;
    connection->backlog.promised = size;
    review(connection->server);
}

void backlogs_note_growth(struct connection *connection)
{
    struct server *server = connection->server;
    struct ledger *unread = &server->backlogs.unread;
    if (connection->backlog.unread.size == 0) {
        connection->backlog.moved_at = loop_now(server->loop);
    }
    ledger_charge(unread, &connection->backlog.unread, connection,
                  stream_backlog(&connection->stream));
    review(server);
}

void backlogs_note_write(struct connection *connection)
{
    struct stake *stake = &connection->backlog.unread;
    const size_t left = stream_backlog(&connection->stream);
    socket_buffers_note_write(connection, stake->size - MIN(left, stake->size));
    ledger_set(&connection->server->backlogs.unread, stake, connection, 0);
    backlogs_note_growth(connection);
}

void backlogs_leave(struct connection *connection)
{
    ledger_set(&connection->server->backlogs.unread, &connection->backlog.unread, connection, 0);
    backlogs_leave_line(connection);
}

void backlogs_init(struct server *server)
{
    struct backlogs *backlogs = &server->backlogs;
    const struct server_options *options = &server->options;
    backlogs->share = options->budget != NULL
                          ? options->budget->replies_bytes
                          : 2 * MIN(options->queued_max_bytes, BUDGET_UNLIMITED);

    /* The last request that is let in may bring the largest batch there is. */
    backlogs->unread = (struct ledger){
        .ceiling = options->budget != NULL ? backlogs->share + options->request_max_bytes
                                           : BUDGET_UNLIMITED,
        .subject = "unread replies",
    };
    timer_init(&backlogs->eviction, server->loop, evict_stalled, server);
    timer_init(&backlogs->promotion, server->loop, promote, backlogs);
}

void backlogs_deinit(struct server *server)
{
    timer_stop(&server->backlogs.eviction);
    timer_stop(&server->backlogs.promotion);
}
