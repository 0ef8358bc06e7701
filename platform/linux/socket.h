/* What sockets and acceptors share. */
#pragma once

#include "platform/linux/resolve.h"
#include "platform/socket.h"

/* Returns a descriptor with the options that every connection has, or -1. Accepting copies them. */
int tcp_open(const union endpoint *endpoint);

/* For options that are not worth failing for. */
void tcp_set_option(int fd, int level, int name, int value);

/* Takes over `fd`. */
struct socket *socket_adopt(struct loop *loop, int fd, const struct address *peer);
