/*
 * The door to TCP, cut at bytes. Nothing here blocks.
 *
 * Loop thread only, with one exception: an accepted socket that watches for no event may be lent to
 * a job, which may read and write it.
 */
#pragma once

#include "common/address.h"
#include "common/error.h"
#include "platform/loop.h"

struct socket;
struct acceptor;

enum socket_event {
    SOCKET_READABLE = 1 << 0,
    SOCKET_WRITABLE = 1 << 1
};

/* `events` is a union of `enum socket_event`. The handler may close the socket. */
typedef void socket_handler(void *context, unsigned events);

enum socket_status {
    SOCKET_OK,      /* At least one byte moved. */
    SOCKET_AGAIN,   /* Wait for the event. */
    SOCKET_CLOSED,  /* The peer closed or reset, or could not be reached. */
    SOCKET_REFUSED, /* The peer's host says that nothing listens there. */
};

/*
 * Never fails at once. The socket turns writable when it is connected or has failed, and the first
 * read or write says which. A host's name is looked up off the loop.
 */
struct socket *socket_connect(struct loop *loop, const struct address *address);

/* Calls `handler` in each turn in which one of `events` holds. Cheap when nothing changes. */
void socket_watch(struct socket *socket, unsigned events, socket_handler *handler, void *context);

enum socket_status socket_read(struct socket *socket, void *out, size_t size, size_t *got);

#define SOCKET_MAX_PARTS 256
enum socket_status socket_write(struct socket *socket, const struct bytes *parts, size_t count,
                                size_t *sent);

const struct address *socket_peer(const struct socket *socket);

/* The memory that the kernel holds for a socket. */
struct socket_load {
    size_t input;
    size_t output;
};

/* These three are for an accepted socket. The first may be asked while it is lent. */
struct socket_load socket_load(const struct socket *socket);
void socket_limit_buffers(struct socket *socket, size_t bytes); /* For each direction. */
void socket_give_up_output(struct socket *socket);              /* Closing then resets it. */

/* What was written is still delivered. Accepts NULL. */
void socket_close(struct socket **socket);

/*
 * `accepted` owns the socket. Accepting pauses, and resumes by itself, while the only descriptors
 * left are those kept for files and outgoing connections.
 */
struct acceptor *acceptor_open(struct loop *loop, const struct address *address,
                               void (*accepted)(void *context, struct socket *socket),
                               void *context, struct error *err);
void acceptor_close(struct acceptor **acceptor); /* Accepts NULL. */
