/*
 * What the kernel holds for clients' sockets, which a control group counts as the process's own.
 *
 * Only the kernel can tell, so it is asked about those that may hold much: the ones that have been
 * written to, and the ones that are not being read. Until then each counts at a guess. Past half
 * of their share, connections that stand still make way.
 */
#include "net/quota/quota.h"
#include "net/server_private.h"

/* Less than this is part of what every connection is reckoned to take. */
#define NEGLIGIBLE_SIZE (4 * KIB)

/* A new socket's receive buffer. */
#define UNREAD_GUESS (128 * KIB)

/* A closed socket keeps what it has not delivered for minutes, where nothing counts it. */
#define ORPHAN_SIZE_MAX (64 * KIB)

enum {
    AUDIT_MS = 250,
    PATIENCE_MS = 3000,
};

/* A producer whose batches wait for memory, replication or its quota is held up by us. */
static bool is_at_work(const struct connection *connection)
{
    const struct pipeline *pipeline = &connection->pipeline;
    const struct instant now = loop_now(connection->server->loop);
    return list_is_linked(&connection->in_shortage) || restraint_is_throttling(connection) ||
           (pipeline->last_is_pipelined && pipeline->unfinished > 0) ||
           instant_ms_between(connection->active_at, now) < PATIENCE_MS;
}

static void audit(void *context)
{
    struct socket_buffers *buffers = context;
    LIST_EACH (stake, &buffers->ledger.stakes, struct stake, node) {
        struct connection *connection = stake->connection;
        const struct socket_load load = socket_load(connection->stream.socket);
        const size_t size = load.input + load.output;
        const bool may_grow = !connection->stream.is_reading;
        connection->unaudited_size = 0;
        ledger_set(&buffers->ledger, stake, connection, may_grow ? MAX(size, 1) : size);
    }
    ledger_evict(&buffers->ledger, buffers->ledger.ceiling / 2, is_at_work);
    ledger_evict(&buffers->ledger, ledger_goal(&buffers->ledger), NULL);
    if (!list_is_empty(&buffers->ledger.stakes)) {
        timer_start(&buffers->next_audit, AUDIT_MS);
    }
}

static void guess(struct connection *connection, size_t size)
{
    struct socket_buffers *buffers = &connection->server->socket_buffers;
    if (connection->server->options.budget == NULL) {
        return;
    }
    ledger_set(&buffers->ledger, &connection->buffered, connection, size);
    if (buffers->ledger.size > buffers->ledger.ceiling) {
        task_schedule(&buffers->audit);
    } else if (!timer_is_running(&buffers->next_audit)) {
        timer_start(&buffers->next_audit, AUDIT_MS);
    }
}

void socket_buffers_note_write(struct connection *connection, size_t size)
{
    connection->unaudited_size += size;
    if (connection->unaudited_size >= NEGLIGIBLE_SIZE) {
        guess(connection, connection->buffered.size + connection->unaudited_size);
        connection->unaudited_size = 0;
    }
}

void socket_buffers_note_pause(struct connection *connection)
{
    if (connection->buffered.size == 0) {
        guess(connection, UNREAD_GUESS);
    }
}

void socket_buffers_join(struct connection *connection)
{
    const struct budget *budget = connection->server->options.budget;
    if (budget != NULL && budget->socket_buffer_bytes > 0) {
        socket_limit_buffers(connection->stream.socket, budget->socket_buffer_bytes);
    }
}

void socket_buffers_leave(struct connection *connection)
{
    struct server *server = connection->server;
    ledger_set(&server->socket_buffers.ledger, &connection->buffered, connection, 0);
    if (server->options.budget != NULL &&
        socket_load(connection->stream.socket).output > ORPHAN_SIZE_MAX) {
        socket_give_up_output(connection->stream.socket);
    }
}

void socket_buffers_init(struct server *server)
{
    struct socket_buffers *buffers = &server->socket_buffers;
    const struct budget *budget = server->options.budget;
    buffers->ledger = (struct ledger){
        .ceiling = budget != NULL ? budget->sockets_bytes : BUDGET_UNLIMITED,
        .subject = "sockets' buffers",
    };
    task_init(&buffers->audit, server->loop, audit, buffers);
    timer_init(&buffers->next_audit, server->loop, audit, buffers);
}

void socket_buffers_deinit(struct server *server)
{
    task_cancel(&server->socket_buffers.audit);
    timer_stop(&server->socket_buffers.next_audit);
}
