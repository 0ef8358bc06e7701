#include "platform/linux/resolve.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "platform/linux/loop.h"

struct lookup {
    struct address address;
    int answer_fd;
};

/* Returns getaddrinfo's code. */
static int look_up(const struct address *address, int flags, struct endpoints *endpoints)
{
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", address->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    memset(endpoints, 0, sizeof *endpoints);
    const int code =
        getaddrinfo(address->host[0] != '\0' ? address->host : NULL, port, &hints, &found);
    if (code != 0) {
        return code;
    }
    for (const struct addrinfo *one = found; one != NULL; one = one->ai_next) {
        if (endpoints->count < ENDPOINTS_MAX && one->ai_addrlen <= sizeof(union endpoint)) {
            memcpy(&endpoints->items[endpoints->count++], one->ai_addr, one->ai_addrlen);
        }
    }
    freeaddrinfo(found);
    return 0;
}

bool resolve_numeric(const struct address *address, struct endpoints *endpoints)
{
    return look_up(address, AI_NUMERICHOST, endpoints) == 0;
}

bool resolve_local(const struct address *address, struct endpoints *endpoints, struct error *err)
{
    const int code = look_up(address, AI_PASSIVE, endpoints);
    return code == 0 || error_set(err, "looking up %s: %s", address->host, gai_strerror(code));
}

static void *answer(void *context)
{
    struct lookup *lookup = context;
    struct endpoints endpoints;
    (void)look_up(&lookup->address, 0, &endpoints);
    /* This fails only if the asker has lost interest. */
    (void)send(lookup->answer_fd, &endpoints, sizeof endpoints, MSG_NOSIGNAL);
    close(lookup->answer_fd);
    memory_free(lookup);
    return NULL;
}

int resolve_start(const struct address *address)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) != 0) {
        return -1;
    }
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){.address = *address, .answer_fd = pair[1]};
    pthread_t thread;
    if (thread_start(&thread, "lookup", answer, lookup) != 0) {
        memory_free(lookup);
        close(pair[0]);
        close(pair[1]);
        return -1;
    }
    pthread_detach(thread);
    return pair[0];
}

void resolve_finish(int fd, struct endpoints *endpoints)
{
    if (recv(fd, endpoints, sizeof *endpoints, 0) != sizeof *endpoints) {
        endpoints->count = 0;
    }
}

struct address endpoint_address(const union endpoint *endpoint)
{
    const bool v4 = endpoint->any.sa_family == AF_INET;
    const struct in6_addr *v6_host = &endpoint->v6.sin6_addr;
    struct address address = {.port = ntohs(v4 ? endpoint->v4.sin_port : endpoint->v6.sin6_port)};
    if (v4) {
        inet_ntop(AF_INET, &endpoint->v4.sin_addr, address.host, sizeof address.host);
    } else if (IN6_IS_ADDR_V4MAPPED(v6_host)) {
        inet_ntop(AF_INET, &v6_host->s6_addr32[3], address.host, sizeof address.host);
    } else {
        inet_ntop(AF_INET6, v6_host, address.host, sizeof address.host);
    }
    return address;
}
