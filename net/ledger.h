/*
 * One kind of memory that connections hold, and the ceiling on all of it. Loop thread only.
 *
 * The ceiling is the last resort, behind back-pressure. Past it, connections that hold more than an
 * equal part are disconnected, from the front of the list, until an eighth is free.
 */
#pragma once

#include "common/list.h"

struct connection;

struct ledger {
    struct list stakes; /* In the order in which they ceased to be empty. */
    size_t size;
    size_t ceiling;
    const char *subject; /* What holds the memory, in the plural, for the operator. */
};

/* One connection's part. Zeroed is empty. */
struct stake {
    struct list_node node;
    struct connection *connection;
    size_t size;
};

/* A connection that is about to close counts as holding nothing. */
void ledger_set(struct ledger *ledger, struct stake *stake, struct connection *connection,
                size_t size);

/* The same, and then enforces the ceiling. */
void ledger_charge(struct ledger *ledger, struct stake *stake, struct connection *connection,
                   size_t size);

/* Disconnects until `goal` is left. `is_spared` is optional, and can keep it from getting there. */
void ledger_evict(struct ledger *ledger, size_t goal,
                  bool (*is_spared)(const struct connection *connection));

/* What is left after the ceiling has been enforced. */
static inline size_t ledger_goal(const struct ledger *ledger)
{
    return ledger->ceiling - ledger->ceiling / 8;
}
