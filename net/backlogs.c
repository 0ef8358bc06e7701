/*
 * Replies that their clients have not read. Together they may take as much memory as the listener's
 * requests. Past that, handlers send as little as they can, and whoever has read nothing for a
 * while is disconnected, the longest stalled first.
 */
#include "net/server_private.h"

enum {
    READER_PATIENCE_MS = 1000
};

void backlogs_leave(struct connection *connection)
{
    connection->server->backlogs.size -= connection->backlog.size;
    connection->backlog.size = 0;
    list_remove(&connection->backlog.node);
}

size_t backlogs_room(const struct server *server)
{
    const size_t limit = server->options.queued_max_bytes;
    return limit - MIN(server->backlogs.size, limit);
}

static void evict_stalled(void *context)
{
    struct server *server = context;
    LIST_EACH (connection, &server->backlogs.by_progress, struct connection, backlog.node) {
        if (backlogs_room(server) > 0) {
            return;
        }
        if (connection->stream.lent_output_size > 0) {
            continue; /* It has made room, and waits for a network thread to write. */
        }
        const struct instant due = instant_after(connection->backlog.moved_at, READER_PATIENCE_MS);
        if (instant_before(loop_now(server->loop), due)) {
            timer_start_at(&server->backlogs.eviction, due);
            return;
        }
        backlogs_leave(connection);
        connection_reject(connection, "it left replies unread while others waited for memory "
                                      "(queued.max.request.bytes)");
    }
}

void backlogs_note_growth(struct connection *connection)
{
    struct server *server = connection->server;
    struct backlogs *backlogs = &server->backlogs;
    if (!list_is_linked(&connection->backlog.node)) {
        return;
    }
    backlogs->size += stream_backlog(&connection->stream) - connection->backlog.size;
    connection->backlog.size = stream_backlog(&connection->stream);
    if (backlogs_room(server) == 0 && !timer_is_running(&backlogs->eviction)) {
        timer_start(&backlogs->eviction, 0);
    }
}

void backlogs_note_write(struct connection *connection)
{
    backlogs_leave(connection);
    if (stream_backlog(&connection->stream) > 0) {
        connection->backlog.moved_at = loop_now(connection->server->loop);
        list_append(&connection->server->backlogs.by_progress, &connection->backlog.node);
        backlogs_note_growth(connection);
    }
}

void backlogs_init(struct server *server)
{
    timer_init(&server->backlogs.eviction, server->loop, evict_stalled, server);
}

void backlogs_deinit(struct server *server)
{
    timer_stop(&server->backlogs.eviction);
}
