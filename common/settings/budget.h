/* A broker's one memory budget, and the shares that follow from it. See docs/limits.md. */
#pragma once

#include "common/diag.h"

struct settings;

/* The limits that have no setting of their own. Those that do are lowered in `struct settings`. */
struct budget {
    size_t bytes;

    size_t connections_bytes;
    size_t strangers_max; /* Connections that have yet to log in. They are in no share. */
    size_t request_items_max;
    size_t parked_bytes;
    size_t replies_bytes;
    size_t sockets_bytes;
    size_t socket_buffer_bytes; /* For each direction of one socket. 0: the kernel's choice. */
    size_t screening_bytes;     /* What each network thread may inflate. */
    size_t fetch_sessions_bytes;
    size_t meters_bytes;  /* Of clients' quotas. */
    size_t producers_max; /* One counts in each log that it has written to. */

    /* A batch that is stored already may have been taken by a broker with more memory. */
    size_t stored_decompressed_bytes;
};

/* A process with less memory than this is given the shares of this. */
#define BUDGET_MIN (128 * MIB)

/* Too large to bind anything. */
#define BUDGET_UNLIMITED ((size_t)1 << 56)

/* Sets every share that the file does not. May be repeated with another budget. */
void budget_divide(struct settings *settings, size_t bytes);

/* States the budget, and warns if the shares pass it, or it passes the process's memory. */
void budget_report(const struct settings *settings, size_t memory_bytes, struct diag *diag);
