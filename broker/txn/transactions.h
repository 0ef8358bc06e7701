/* The transactional ids that this broker coordinates. Loop thread only. */
#pragma once

#include "broker/cluster/cluster.h"
#include "broker/txn/call.h"
#include "broker/txn/rules.h"

#define TXN_ID_MAX_BYTES 1024

struct post;
struct transactions;

/*
 * Borrows its arguments, and the cluster's parts. Open it before the loop runs. Close it before
 * them, and after whatever makes calls.
 */
struct transactions *transactions_open(struct cluster *cluster, struct post *post);
void transactions_close(struct transactions **transactions); /* Accepts NULL. */

/* The broker that coordinates the id, or NULL if none does at present. */
const struct broker_record *transactions_locate(const struct transactions *transactions,
                                                struct bytes id);

/*
 * Answers `call`, now or within TXN_HOLD_MS. Borrows it, and its partitions, until it is answered
 * or cancelled. The errors are those of the newest versions of Kafka's APIs:
 *
 * - To ask again: NOT_COORDINATOR, COORDINATOR_LOAD_IN_PROGRESS, COORDINATOR_NOT_AVAILABLE,
 *   CONCURRENT_TRANSACTIONS.
 * - Final: PRODUCER_FENCED, INVALID_PRODUCER_ID_MAPPING, INVALID_TXN_STATE,
 *   INVALID_TRANSACTION_TIMEOUT, INVALID_REQUEST (the id is empty or too long), POLICY_VIOLATION
 *   (too many ids or partitions), TRANSACTION_ABORTABLE (TXN_VERIFY finds a partition outside the
 * transaction).
 */
void transactions_ask(struct transactions *transactions, struct bytes id, struct txn_call *call);

/*
 * Likewise for TXN_RENOUNCE, which names no id: it goes to the one in that partition of the
 * coordinators' topic that has the producer id, if any does. This looks at all of them.
 */
void transactions_renounce(struct transactions *transactions, int32_t shard, struct txn_call *call);

struct txn_description {
    struct txn_state state;
    struct txn_partition_array partitions; /* Those that have no marker yet. */
};

/* TRANSACTIONAL_ID_NOT_FOUND if there is no such id. */
enum kafka_error transactions_describe(const struct transactions *transactions, struct bytes id,
                                       struct arena *arena, struct txn_description *description);

struct txn_visitor {
    void (*visit)(void *context, struct bytes id, const struct txn_state *state);
    void *context;
};

/* Visits every id here, unless some are still being loaded. */
enum kafka_error transactions_visit(const struct transactions *transactions,
                                    struct txn_visitor visitor);
