/* The kernels' side of TCP: connections, and the packets between their two ends. */
#pragma once

#include "platform/socket.h"
#include "tests/sim/world/world.h"

enum packet_kind {
    PACKET_CONNECT,
    PACKET_ACCEPT,
    PACKET_REFUSE,
    PACKET_DATA,
    PACKET_FINISH,
    PACKET_RESET,
};

struct packet {
    struct list_node node;
    enum packet_kind kind;
    size_t size;
    size_t consumed;
    uint8_t data[];
};

enum end_state {
    END_UNBORN, /* A server's end, before the first packet. */
    END_CONNECTING,
    END_OPEN,
    END_FINISHED, /* The peer will send no more. */
    END_RESET,
    END_REFUSED,
    END_GONE, /* Its kernel has forgotten it. */
};

/* All that one node sends to another on connections to one port. */
struct flow {
    struct list_node node;
    const struct sim_node *to;
    uint16_t port;
    uint64_t carried;
    uint64_t held_from; /* The value of `carried` at which it stops; UINT64_MAX if it does not. */
};

/* One end of a connection. */
struct socket {
    struct connection *connection;
    struct sim_node *node;
    struct socket *other;
    struct address peer;
    enum end_state state;

    struct flow *flow;
    struct list sent; /* Packets on their way to `other`. */
    struct timer landing;
    struct timer keepalive; /* Runs only once the other end has vanished. */
    struct list received;
    size_t unread;     /* Bytes that this end wrote and the other has not read. */
    size_t buffer_max; /* For those, if not 0. */
    bool resets_on_close;

    bool held; /* By a process, which has yet to call socket_close. */
    unsigned watched;
    socket_handler *handler;
    void *context;
    struct list_node waiting; /* In an acceptor's backlog, or among the ready sockets. */
};

struct connection {
    struct list_node node;
    struct socket client;
    struct socket server;
    const struct socket *stalled; /* The end whose packets sim_stall holds, or NULL. */
};

struct acceptor {
    struct list_node in_process;
    struct sim_node *node;
    uint16_t port;
    void (*accepted)(void *context, struct socket *socket);
    void *context;
    struct list backlog;
};

/* network.c */

/* NULL if no machine is called that. */
struct sim_node *network_resolve(struct sim_node *asker, const char *host);

/* Returns the client's end. */
struct socket *network_connect(struct sim_node *node, const struct address *address);

/* The caller fills in the `size` bytes of data. */
struct packet *network_send(struct socket *from, enum packet_kind kind, size_t size);

/* Tells the peer, and frees the connection once neither side has a use for it. */
void network_hang_up(struct socket *end);

/* Sends again what was held back by a cut or a machine without power. */
void network_retransmit(struct sim *sim);

/* Drops the node's ends of all connections, without a word to their peers. */
void network_forget_node(struct sim_node *node);
void network_deinit(struct sim *sim);

/* socket.c */

/* Called whenever the events that hold for `socket` may have changed. */
void socket_review(struct socket *socket);
struct acceptor *acceptor_find(const struct sim_node *node, uint16_t port);
