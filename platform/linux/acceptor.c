#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "platform/linux/loop.h"
#include "platform/linux/socket.h"

enum {
    ACCEPTS_PER_TURN = 64,
    ACCEPT_PAUSE_MS = 100,

    /* Kept from connections, since a log that cannot open a file takes its data folder down. */
    RESERVED_DESCRIPTORS = 1200,
};

struct acceptor {
    struct watch watch;
    struct timer pause;
    bool starved;
    bool *closed; /* Set while `accepted` runs, which may close the acceptor. */
    void (*accepted)(void *context, struct socket *socket);
    void *context;
};

static void resume_accepting(void *context)
{
    struct acceptor *acceptor = context;
    watch_want(&acceptor->watch, EV_READ);
}

/* The connection stays in the backlog, where it would wake the loop without end. */
static void pause_accepting(struct acceptor *acceptor, int code)
{
    if (!acceptor->starved) {
        diag_warn(loop_diag(acceptor->watch.loop), "new connections have to wait: %s",
                  strerrordesc_np(code));
    }
    acceptor->starved = true;
    watch_want(&acceptor->watch, 0);
    timer_start(&acceptor->pause, ACCEPT_PAUSE_MS);
}

/* The kernel hands out the lowest free number, so the reserve is the top of the range. */
static bool has_spare_descriptor(const struct acceptor *acceptor)
{
    const int lowest_free = fcntl(acceptor->watch.fd, F_DUPFD_CLOEXEC, 0);
    if (lowest_free < 0) {
        return false;
    }
    close(lowest_free);
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) != 0 ||
           (rlim_t)lowest_free < files.rlim_cur - MIN(RESERVED_DESCRIPTORS, files.rlim_cur / 2);
}

static void on_acceptor_event(struct watch *watch, short events)
{
    (void)events;
    struct acceptor *acceptor = CONTAINER_OF(watch, struct acceptor, watch);
    bool closed = false;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (!has_spare_descriptor(acceptor)) {
            pause_accepting(acceptor, EMFILE);
            return;
        }
        union endpoint endpoint = {0};
        socklen_t size = sizeof endpoint;
        const int fd = accept4(watch->fd, &endpoint.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                pause_accepting(acceptor, errno);
            } else if (errno == EAGAIN) {
                acceptor->starved = false;
            }
            return;
        }
        const struct address peer = endpoint_address(&endpoint);
        acceptor->closed = &closed;
        acceptor->accepted(acceptor->context, socket_adopt(watch->loop, fd, &peer));
        if (closed) {
            return;
        }
        acceptor->closed = NULL;
    }
}

/* Returns the descriptor, or -1 with errno set. */
static int listen_at(const union endpoint *endpoint)
{
    const int fd = tcp_open(endpoint);
    if (fd < 0) {
        return -1;
    }
    tcp_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (endpoint->any.sa_family == AF_INET6) {
        tcp_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    }
    if (bind(fd, &endpoint->any, sizeof *endpoint) != 0 || listen(fd, SOMAXCONN) != 0) {
        const int code = errno;
        close(fd);
        errno = code;
        return -1;
    }
    return fd;
}

/* The IPv6 wildcard covers both families. For a name, every client is sure to try IPv4. */
static int listen_on(const struct address *address, const struct endpoints *endpoints)
{
    const int families[] = {AF_INET6, AF_INET, AF_INET6};
    const size_t first = address->host[0] == '\0' ? 0 : 1;
    errno = EADDRNOTAVAIL;
    for (size_t i = first; i < first + 2; i++) {
        EACH (endpoint, *endpoints) {
            if (endpoint->any.sa_family != families[i]) {
                continue;
            }
            const int fd = listen_at(endpoint);
            if (fd >= 0 || (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL)) {
                return fd;
            }
        }
    }
    return -1;
}

struct acceptor *acceptor_open(struct loop *loop, const struct address *address,
                               void (*accepted)(void *context, struct socket *socket),
                               void *context, struct error *err)
{
    struct endpoints endpoints;
    if (!resolve_local(address, &endpoints, err)) {
        return NULL;
    }
    const int fd = listen_on(address, &endpoints);
    if (fd < 0) {
        const int code = errno;
        error_set_errno(err, code, "listening on %s", address_format(address).text);
        return NULL;
    }
    struct acceptor *acceptor = NEW(struct acceptor);
    acceptor->accepted = accepted;
    acceptor->context = context;
    timer_init(&acceptor->pause, loop, resume_accepting, acceptor);
    watch_init(&acceptor->watch, loop, fd, on_acceptor_event);
    resume_accepting(acceptor);
    return acceptor;
}

void acceptor_close(struct acceptor **acceptor)
{
    struct acceptor *closing = *acceptor;
    if (closing == NULL) {
        return;
    }
    *acceptor = NULL;
    if (closing->closed != NULL) {
        *closing->closed = true;
    }
    timer_stop(&closing->pause);
    watch_close(&closing->watch);
    memory_free(closing);
}
