/*
 * A transactional producer, which draws either protocol. It writes to the topics of the ledger,
 * sends offsets, commits and aborts. It also loses answers, sends copies of requests that arrive
 * late, and sometimes dawdles until its transaction has timed out.
 */
#pragma once

#include "tests/sim/checks/txn_ledger.h"
#include "tests/sim/clients/site.h"

struct transactor;

struct transactor_habits {
    int32_t pause_max_ms; /* Between steps. */
    int32_t timeout_ms;   /* Of its transactions. */
};

/* It fences whoever had that transactional id. The ledger must have a topic. */
struct transactor *transactor_open(struct site *site, struct txn_ledger *txns,
                                   struct txn_author *author, struct transactor_habits habits);

/* It abandons its transaction. Accepts NULL. */
void transactor_close(struct transactor **transactor);

/* Makes it a zombie: once it is fenced it goes on sending for a while, and never starts anew. */
void transactor_supersede(struct transactor *transactor);

/* From now on it behaves, and stops after one more transaction has committed. */
void transactor_finish(struct transactor *transactor);
bool transactor_is_done(const struct transactor *transactor);
