/*
 * The network between machines, each of which is a network namespace with only a loopback
 * interface.
 *
 * In every namespace the proxy listens on the other machines' addresses, and carries each
 * connection to the same address in the namespace of the machine that owns it. So it knows both
 * ends of every connection, and the daemons need no special settings. It has a thread of its own,
 * so that traffic flows while a drill blocks.
 */
#pragma once

#include "common/address.h"
#include "tests/drills/world/relay.h"

#define PROXY_MACHINE_LIMIT 16

enum presence {
    PRESENCE_IDLE,      /* Connections to it are refused. */
    PRESENCE_SERVING,   /* They are carried. */
    PRESENCE_POWERLESS, /* It is silent, and its connections are reset when it is back. */
};

struct proxy *proxy_open(void);
void proxy_close(struct proxy **proxy);

/* An eventfd that turns readable whenever the proxy may have delivered something. */
int proxy_news(const struct proxy *proxy);

struct address proxy_address(size_t machine, uint16_t port);

/* Stops the proxy's thread. The calls below need that, and have all taken effect on unlocking. */
void proxy_lock(struct proxy *proxy);
void proxy_unlock(struct proxy *proxy);

/* Borrows the namespace, and returns the machine's number. They count from 0. */
size_t proxy_add_machine(struct proxy *proxy, int network);
void proxy_set_presence(struct proxy *proxy, size_t machine, enum presence presence);

/* The caller may read and change it. `port` must be one of drill.h's. */
struct flow *proxy_flow(struct proxy *proxy, size_t from, size_t to, uint16_t port);

/* The same, for each port in turn. NULL after the last. */
struct flow *proxy_nth_flow(struct proxy *proxy, size_t from, size_t to, size_t n);

void proxy_reset_connections(struct proxy *proxy, size_t a, size_t b);
