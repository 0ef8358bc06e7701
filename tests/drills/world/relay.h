/* One connection through the proxy: two sockets, and the bytes on their way between them. */
#pragma once

#include <poll.h>

#include "common/list.h"

#define FLOW_NOT_HELD UINT64_MAX

/* All that one machine sends to another on connections to one port. */
struct flow {
    bool is_cut;
    bool drops_handshakes;    /* Only while it is cut. */
    _Atomic uint64_t carried; /* May be read without the proxy's lock. */
    uint64_t held_from;       /* The value of `carried` at which it stops. */
};

static inline bool flow_is_clear(const struct flow *flow)
{
    return !flow->is_cut && flow->carried < flow->held_from;
}

/* One machine's side of a connection, and what that machine has sent. */
struct relay_end {
    size_t machine;
    int socket;
    struct flow *flow;
    uint8_t bytes[64 * KIB];
    size_t start;
    size_t end;
    bool has_hung_up;
    bool is_hang_up_delivered;
    bool is_deaf; /* What is sent to it is dropped. */
};

struct relay {
    struct list_node node;
    struct relay_end ends[2];
    bool is_stranded; /* A machine has lost power, and nothing moves. */
};

/* Fills one entry for each end. */
void relay_watch(const struct relay *relay, struct pollfd watches[2]);

/* Moves what can be moved. False when the connection is over. */
bool relay_pump(struct relay *relay, const struct pollfd watches[2]);

/* Unlinks and frees it. With `resets`, both machines see a reset and not an orderly end. */
void relay_close(struct relay *relay, bool resets);
