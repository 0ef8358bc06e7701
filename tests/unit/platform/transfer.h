/* One connection that carries a message from a client, which then closes, to a server. */
#pragma once

#include "common/buffer.h"
#include "platform/socket.h"

struct transfer {
    struct acceptor *acceptor;
    struct socket *client;
    struct socket *server;
    struct bytes unsent;
    struct buffer received;
    enum socket_status client_status; /* Of the last write. */

    /* Optional. Called when the server has read to the end, or the client has failed. */
    void (*ended)(void *context);
    void *context;
    bool has_ended;
};

/* The server takes one connection and then stops listening. */
void transfer_listen(struct transfer *transfer, struct loop *loop, const struct address *address);
void transfer_send(struct transfer *transfer, struct loop *loop, const struct address *address,
                   struct bytes message);
void transfer_close_server(struct transfer *transfer);
void transfer_deinit(struct transfer *transfer);
