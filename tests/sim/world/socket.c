/* The processes' side of TCP: platform/socket.h over network.h. */
#include <errno.h>

#include "common/crc32c.h"
#include "tests/sim/world/network.h"

static size_t room_to_write(const struct socket *socket)
{
    const size_t usual = socket->node->sim->conditions.socket_buffer;
    const size_t buffer = socket->buffer_max > 0 ? MIN(socket->buffer_max, usual) : usual;
    return buffer - MIN(socket->unread, buffer);
}

/* What a write would meet. */
static enum socket_status status_of(const struct socket *socket)
{
    switch (socket->state) {
    case END_UNBORN:
    case END_CONNECTING:
        return SOCKET_AGAIN;
    case END_OPEN:
    case END_FINISHED:
        return room_to_write(socket) > 0 ? SOCKET_OK : SOCKET_AGAIN;
    case END_REFUSED:
        return SOCKET_REFUSED;
    case END_RESET:
    case END_GONE:
        break;
    }
    return SOCKET_CLOSED;
}

static bool may_receive_more(const struct socket *socket)
{
    return socket->state == END_CONNECTING || socket->state == END_OPEN;
}

static unsigned events_of(const struct socket *socket)
{
    const bool readable = !list_is_empty(&socket->received) || !may_receive_more(socket);
    const bool writable = status_of(socket) != SOCKET_AGAIN;
    return socket->watched &
           ((readable ? SOCKET_READABLE : 0U) | (writable ? SOCKET_WRITABLE : 0U));
}

void socket_review(struct socket *socket)
{
    if (!socket->held) {
        return;
    }
    if (events_of(socket) != 0) {
        list_include(&socket->node->process.ready_sockets, &socket->waiting);
    } else {
        list_remove(&socket->waiting);
    }
}

static struct socket *hand_over(struct socket *socket)
{
    socket->held = true;
    socket->node->process.open_sockets++;
    return socket;
}

struct socket *socket_connect(struct loop *loop, const struct address *address)
{
    ASSERT(loop->sim->activity != SIM_IN_JOB);
    return hand_over(network_connect(loop->node, address));
}

void socket_watch(struct socket *socket, unsigned events, socket_handler *handler, void *context)
{
    socket->watched = events;
    socket->handler = handler;
    socket->context = context;
    socket_review(socket);
}

static size_t maybe_shorten(const struct socket *socket, size_t size)
{
    struct sim *sim = socket->node->sim;
    ASSERT(size > 0 && (sim->activity != SIM_IN_JOB || socket->watched == 0));
    return world_chance(sim, sim->conditions.short_percent) ? 1 + sim_random_below(sim, size)
                                                            : size;
}

enum socket_status socket_read(struct socket *socket, void *out, size_t size, size_t *got)
{
    *got = 0;
    if (list_is_empty(&socket->received)) {
        if (may_receive_more(socket)) {
            return SOCKET_AGAIN;
        }
        return socket->state == END_REFUSED ? SOCKET_REFUSED : SOCKET_CLOSED;
    }
    const size_t wanted = maybe_shorten(socket, MIN(size, socket->other->unread));
    while (*got < wanted && !list_is_empty(&socket->received)) {
        struct packet *packet = LIST_FRONT(&socket->received, struct packet, node);
        const size_t piece = MIN(wanted - *got, packet->size - packet->consumed);
        memcpy((uint8_t *)out + *got, packet->data + packet->consumed, piece);
        *got += piece;
        packet->consumed += piece;
        if (packet->consumed == packet->size) {
            memory_free(LIST_POP(&socket->received, struct packet, node));
        }
    }
    socket->other->unread -= *got;
    socket_review(socket);
    socket_review(socket->other);
    return SOCKET_OK;
}

enum socket_status socket_write(struct socket *socket, const struct bytes *parts, size_t count,
                                size_t *sent)
{
    ASSERT(count <= SOCKET_MAX_PARTS);
    *sent = 0;
    const enum socket_status status = status_of(socket);
    if (status != SOCKET_OK) {
        return status;
    }
    size_t offered = 0;
    for (size_t i = 0; i < count; i++) {
        offered += parts[i].size;
    }
    struct sim *sim = socket->node->sim;
    const size_t size = maybe_shorten(socket, MIN(offered, room_to_write(socket)));
    struct packet *packet = network_send(socket, PACKET_DATA, size);
    for (const struct bytes *part = parts; *sent < size; part++) {
        const size_t piece = MIN(part->size, size - *sent);
        if (piece > 0) {
            memcpy(packet->data + *sent, part->data, piece);
        }
        *sent += piece;
    }
    world_trace(sim, crc32c(bytes_at(packet->data, size)));
    socket->unread += size;
    socket->node->bytes_sent += size;
    socket_review(socket);
    return SOCKET_OK;
}

uint64_t sim_bytes_sent(const struct sim_node *node)
{
    return node->bytes_sent;
}

const struct address *socket_peer(const struct socket *socket)
{
    return &socket->peer;
}

struct socket_load socket_load(const struct socket *socket)
{
    struct socket_load load = {.output = socket->unread};
    LIST_EACH (packet, &socket->received, struct packet, node) {
        load.input += packet->size - packet->consumed;
    }
    return load;
}

void socket_limit_buffers(struct socket *socket, size_t bytes)
{
    socket->buffer_max = bytes;
}

void socket_give_up_output(struct socket *socket)
{
    socket->resets_on_close = true;
}

void socket_close(struct socket **socket)
{
    struct socket *closing = *socket;
    if (closing != NULL) {
        *socket = NULL;
        closing->held = false;
        closing->node->process.open_sockets--;
        network_hang_up(closing);
    }
}

struct acceptor *acceptor_find(const struct sim_node *node, uint16_t port)
{
    LIST_EACH (acceptor, &node->process.acceptors, struct acceptor, in_process) {
        if (acceptor->port == port && sim_is_running(node)) {
            return acceptor;
        }
    }
    return NULL;
}

struct acceptor *acceptor_open(struct loop *loop, const struct address *address,
                               void (*accepted)(void *context, struct socket *socket),
                               void *context, struct error *err)
{
    const bool is_ours = network_resolve(loop->node, address->host) == loop->node;
    if (!is_ours || acceptor_find(loop->node, address->port) != NULL) {
        error_set_errno(err, is_ours ? EADDRINUSE : EADDRNOTAVAIL, "listening on %s",
                        address_format(address).text);
        return NULL;
    }
    struct acceptor *acceptor = NEW(struct acceptor);
    *acceptor = (struct acceptor){
        .node = loop->node, .port = address->port, .accepted = accepted, .context = context};
    list_append(&loop->node->process.acceptors, &acceptor->in_process);
    return acceptor;
}

void acceptor_close(struct acceptor **acceptor)
{
    struct acceptor *closing = *acceptor;
    if (closing == NULL) {
        return;
    }
    *acceptor = NULL;
    LIST_EACH (socket, &closing->backlog, struct socket, waiting) {
        network_hang_up(socket);
    }
    list_remove(&closing->in_process);
    memory_free(closing);
}

static struct acceptor *acceptor_with_backlog(const struct sim_node *node)
{
    LIST_EACH (acceptor, &node->process.acceptors, struct acceptor, in_process) {
        if (!list_is_empty(&acceptor->backlog)) {
            return acceptor;
        }
    }
    return NULL;
}

bool sockets_have_events(const struct sim_node *node)
{
    return !list_is_empty(&node->process.ready_sockets) || acceptor_with_backlog(node) != NULL;
}

void sockets_dispatch(struct sim_node *node)
{
    /* As with epoll, a socket that turns ready during this turn waits for the next. */
    struct list polled = {0};
    LIST_EACH (socket, &node->process.ready_sockets, struct socket, waiting) {
        list_remove(&socket->waiting);
        list_append(&polled, &socket->waiting);
    }
    for (struct acceptor *acceptor; (acceptor = acceptor_with_backlog(node)) != NULL;) {
        struct socket *socket = LIST_POP(&acceptor->backlog, struct socket, waiting);
        acceptor->accepted(acceptor->context, hand_over(socket));
    }
    while (!list_is_empty(&polled)) {
        struct socket *socket = LIST_POP(&polled, struct socket, waiting);
        socket_review(socket);
        if (events_of(socket) != 0 && sim_is_running(node)) {
            socket->handler(socket->context, events_of(socket));
        }
    }
}

static bool is_alive_on(const struct socket *end, const struct sim_node *node)
{
    return end->node == node && end->state != END_UNBORN && end->state != END_GONE;
}

void sockets_end_process(struct sim_node *node)
{
    LIST_EACH (connection, &node->sim->connections, struct connection, node) {
        const bool client = is_alive_on(&connection->client, node);
        const bool server = is_alive_on(&connection->server, node);
        if (client) {
            network_hang_up(&connection->client);
        }
        if (server) {
            network_hang_up(&connection->server);
        }
    }
}
