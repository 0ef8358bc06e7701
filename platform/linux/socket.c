#include "platform/linux/socket.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/uio.h>

#include "platform/linux/loop.h"

enum {
    /* Finds a peer that lost power, on a connection that is idle, after about a minute. */
    KEEPALIVE_IDLE_SECONDS = 30,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    KEEPALIVE_PROBES = 3,
};

enum socket_phase {
    PHASE_RESOLVING,
    PHASE_CONNECTING,
    PHASE_OPEN,
    PHASE_FAILED,
};

struct socket {
    struct watch watch;
    enum socket_phase phase;
    unsigned watched;
    socket_handler *handler;
    void *context;
    struct address peer;

    /* Until it is open. */
    struct endpoints endpoints;
    size_t tried;
    size_t refusals;
    struct timer failure; /* Stands in for the poll once there is no descriptor. */
};

void tcp_set_option(int fd, int level, int name, int value)
{
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

int tcp_open(const union endpoint *endpoint)
{
    const int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        tcp_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        tcp_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        tcp_set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
        tcp_set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
        tcp_set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    }
    return fd;
}

static void update_watch(struct socket *socket)
{
    switch (socket->phase) {
    case PHASE_RESOLVING:
        watch_want(&socket->watch, EV_READ);
        break;
    case PHASE_CONNECTING:
        watch_want(&socket->watch, EV_WRITE);
        break;
    case PHASE_OPEN:
        watch_want(&socket->watch, (short)((socket->watched & SOCKET_READABLE ? EV_READ : 0) |
                                           (socket->watched & SOCKET_WRITABLE ? EV_WRITE : 0)));
        break;
    case PHASE_FAILED:
        if (socket->watched == 0) {
            timer_stop(&socket->failure);
        } else if (!timer_is_running(&socket->failure)) {
            timer_start(&socket->failure, 0);
        }
        break;
    }
}

static void report_failure(void *context)
{
    struct socket *socket = context;
    update_watch(socket);
    socket->handler(socket->context, socket->watched);
}

static void try_next_endpoint(struct socket *socket)
{
    socket->phase = PHASE_FAILED;
    watch_close(&socket->watch);
    while (socket->tried < socket->endpoints.count) {
        const union endpoint *endpoint = &socket->endpoints.items[socket->tried++];
        socket->watch.fd = tcp_open(endpoint);
        if (socket->watch.fd >= 0 &&
            (connect(socket->watch.fd, &endpoint->any, sizeof *endpoint) == 0 ||
             errno == EINPROGRESS)) {
            socket->phase = PHASE_CONNECTING;
            break;
        }
        socket->refusals += errno == ECONNREFUSED;
        watch_close(&socket->watch);
    }
    update_watch(socket);
}

/* Returns 0 or the errno of the attempt. */
static int connection_outcome(int fd)
{
    int code = 0;
    socklen_t size = sizeof code;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size) != 0) {
        return errno;
    }
    return code;
}

static void finish_connecting(struct socket *socket)
{
    const int code = connection_outcome(socket->watch.fd);
    if (code != 0) {
        socket->refusals += code == ECONNREFUSED;
        try_next_endpoint(socket);
        return;
    }
    socket->phase = PHASE_OPEN;
    update_watch(socket);
    if (socket->watched & SOCKET_WRITABLE) {
        socket->handler(socket->context, SOCKET_WRITABLE);
    }
}

static void on_socket_event(struct watch *watch, short events)
{
    struct socket *socket = CONTAINER_OF(watch, struct socket, watch);
    switch (socket->phase) {
    case PHASE_RESOLVING:
        resolve_finish(watch->fd, &socket->endpoints);
        try_next_endpoint(socket);
        break;
    case PHASE_CONNECTING:
        finish_connecting(socket);
        break;
    case PHASE_OPEN:
        socket->handler(socket->context, (events & EV_READ ? SOCKET_READABLE : 0U) |
                                             (events & EV_WRITE ? SOCKET_WRITABLE : 0U));
        break;
    case PHASE_FAILED:
        UNREACHABLE();
    }
}

struct socket *socket_adopt(struct loop *loop, int fd, const struct address *peer)
{
    struct socket *socket = NEW(struct socket);
    socket->phase = PHASE_OPEN;
    socket->peer = *peer;
    watch_init(&socket->watch, loop, fd, on_socket_event);
    timer_init(&socket->failure, loop, report_failure, socket);
    return socket;
}

struct socket *socket_connect(struct loop *loop, const struct address *address)
{
    struct socket *socket = socket_adopt(loop, -1, address);
    if (resolve_numeric(address, &socket->endpoints)) {
        try_next_endpoint(socket);
    } else {
        socket->watch.fd = resolve_start(address);
        socket->phase = socket->watch.fd >= 0 ? PHASE_RESOLVING : PHASE_FAILED;
        update_watch(socket);
    }
    return socket;
}

void socket_watch(struct socket *socket, unsigned events, socket_handler *handler, void *context)
{
    socket->watched = events;
    socket->handler = handler;
    socket->context = context;
    update_watch(socket);
}

static enum socket_status status_unless_open(const struct socket *socket)
{
    if (socket->phase != PHASE_FAILED) {
        return SOCKET_AGAIN;
    }
    return socket->refusals > 0 ? SOCKET_REFUSED : SOCKET_CLOSED;
}

static enum socket_status status_of_transfer(ssize_t result, size_t *moved)
{
    if (result > 0) {
        *moved = (size_t)result;
        return SOCKET_OK;
    }
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? SOCKET_AGAIN : SOCKET_CLOSED;
}

enum socket_status socket_read(struct socket *socket, void *out, size_t size, size_t *got)
{
    ASSERT(size > 0);
    *got = 0;
    if (socket->phase != PHASE_OPEN) {
        return status_unless_open(socket);
    }
    return status_of_transfer(recv(socket->watch.fd, out, size, 0), got);
}

enum socket_status socket_write(struct socket *socket, const struct bytes *parts, size_t count,
                                size_t *sent)
{
    ASSERT(count <= SOCKET_MAX_PARTS);
    *sent = 0;
    if (socket->phase != PHASE_OPEN) {
        return status_unless_open(socket);
    }
    struct iovec vectors[SOCKET_MAX_PARTS];
    for (size_t i = 0; i < count; i++) {
        vectors[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
    }
    const struct msghdr message = {.msg_iov = vectors, .msg_iovlen = count};
    return status_of_transfer(sendmsg(socket->watch.fd, &message, MSG_NOSIGNAL), sent);
}

const struct address *socket_peer(const struct socket *socket)
{
    return &socket->peer;
}

struct socket_load socket_load(const struct socket *socket)
{
    uint32_t figures[SK_MEMINFO_VARS] = {0};
    socklen_t size = sizeof figures;
    (void)getsockopt(socket->watch.fd, SOL_SOCKET, SO_MEMINFO, figures, &size);
    return (struct socket_load){figures[SK_MEMINFO_RMEM_ALLOC], figures[SK_MEMINFO_WMEM_QUEUED]};
}

void socket_limit_buffers(struct socket *socket, size_t bytes)
{
    const int half = (int)(bytes / 2); /* The kernel doubles it, for its own bookkeeping. */
    tcp_set_option(socket->watch.fd, SOL_SOCKET, SO_RCVBUF, half);
    tcp_set_option(socket->watch.fd, SOL_SOCKET, SO_SNDBUF, half);
}

void socket_give_up_output(struct socket *socket)
{
    const struct linger at_once = {.l_onoff = 1};
    (void)setsockopt(socket->watch.fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void socket_close(struct socket **socket)
{
    struct socket *closing = *socket;
    if (closing == NULL) {
        return;
    }
    *socket = NULL;
    if (closing->phase == PHASE_OPEN) {
        /* Closing over unread bytes sends a reset, which would drop what is not yet delivered. */
        (void)recv(closing->watch.fd, NULL, INT32_MAX, MSG_TRUNC);
    }
    watch_close(&closing->watch);
    timer_stop(&closing->failure);
    memory_free(closing);
}
