#include "broker/txn/transactions.h"

#include "broker/cluster/services.h"
#include "broker/coordinator/coordinator.h"
#include "broker/txn/txn.h"
#include "metadata/topic.h"

struct transactions {
    struct txn_commons commons;
    struct coordinator *coordinator;
};

/* What a shard keeps */

static void *open_table(void *commons, struct shard *shard)
{
    struct txn_table *table = NEW(struct txn_table);
    *table = (struct txn_table){.commons = commons, .shard = shard};
    return table;
}

static bool apply(void *table, const struct record *record, struct error *err)
{
    struct arena arena = {0};
    struct txn_record read;
    const bool is_sound = txn_record_read(record, &arena, &read, err);
    if (is_sound && !bytes_is_null(read.id)) {
        struct txn *txn = txn_obtain(table, read.id);
        txn_apply(txn, &read);

        /* One that wrote its own tombstone may have calls, and closes itself. */
        if (read.has_state && read.state.phase == TXN_DEAD && !txn->is_writing) {
            txn_close(&txn);
        }
    }
    arena_deinit(&arena);
    return is_sound;
}

static void activate(void *state)
{
    const struct txn_table *table = state;
    MAP_EACH (entry, &table->txns) {
        txn_activate(entry->value);
    }
}

static void close_table(void *state)
{
    struct txn_table *table = state;
    MAP_EACH (entry, &table->txns) {
        struct txn *txn = entry->value;
        txn_close(&txn);
    }
    memory_free(table);
}

static const struct shard_machine machine = {
    .open = open_table,
    .apply = apply,
    .activate = activate,
    .close = close_table,
};

struct transactions *transactions_open(struct cluster *cluster, struct post *post)
{
    const struct cluster_parts *broker = cluster_parts(cluster);
    struct transactions *transactions = NEW(struct transactions);
    transactions->commons = (struct txn_commons){
        .loop = broker->loop, .settings = broker->settings, .cluster = cluster, .post = post};
    const struct shard_parts parts = {
        .loop = broker->loop,
        .partitions = broker->partitions,
        .topic_name = TRANSACTIONS_TOPIC_NAME,
        .machine = &machine,
        .context = &transactions->commons,

        /* A record that is in the log will count, so its id must wait for it. Calls need not. */
        .write_timeout_ms = INT64_MAX,
        .batch_max_bytes = TXN_BATCH_MAX_BYTES,
    };
    transactions->coordinator = coordinator_open(&parts, broker->view);
    return transactions;
}

void transactions_close(struct transactions **transactions)
{
    if (*transactions != NULL) {
        coordinator_close(&(*transactions)->coordinator);
        memory_free(*transactions);
        *transactions = NULL;
    }
}

/* Asking */

const struct broker_record *transactions_locate(const struct transactions *transactions,
                                                struct bytes id)
{
    return coordinator_locate(transactions->coordinator, id);
}

static struct txn_answer screen(const struct settings *settings, struct bytes id,
                                const struct txn_ask *ask)
{
    if (id.size == 0) {
        return txn_refusal(KAFKA_INVALID_REQUEST, NULL);
    }
    if (id.size > TXN_ID_MAX_BYTES) {
        return txn_refusal(KAFKA_INVALID_REQUEST, "a transactional id is too long");
    }
    if (ask->verb == TXN_INIT &&
        (ask->timeout_ms <= 0 || ask->timeout_ms > settings->transaction_max_timeout_ms)) {
        return txn_refusal(KAFKA_INVALID_TRANSACTION_TIMEOUT, NULL);
    }
    if (ask->partitions.count > TXN_MAX_PARTITIONS) {
        return txn_refusal(KAFKA_POLICY_VIOLATION, "a transaction has too many partitions");
    }
    return (struct txn_answer){0};
}

void transactions_ask(struct transactions *transactions, struct bytes id, struct txn_call *call)
{
    void *table = NULL;
    struct txn_answer answer = screen(transactions->commons.settings, id, &call->ask);
    if (answer.error == KAFKA_NONE) {
        answer = txn_refusal(coordinator_find(transactions->coordinator, id, &table), NULL);
    }
    if (answer.error == KAFKA_NONE) {
        txn_take_call(txn_obtain(table, id), call);
    } else {
        txn_call_finish(call, answer);
    }
}

void transactions_renounce(struct transactions *transactions, int32_t shard, struct txn_call *call)
{
    void *state = NULL;
    const enum kafka_error error = coordinator_find_at(transactions->coordinator, shard, &state);
    if (error != KAFKA_NONE) {
        txn_call_finish(call, txn_refusal(error, NULL));
        return;
    }
    struct txn_table *table = state;
    MAP_EACH (entry, &table->txns) {
        if (txn_state(entry->value).producer.id == call->ask.producer.id) {
            txn_take_call(entry->value, call);
            return;
        }
    }
    txn_take_call(txn_obtain(table, BYTES("")), call); /* No producer has that id. */
}

/* Looking */

enum kafka_error transactions_describe(const struct transactions *transactions, struct bytes id,
                                       struct arena *arena, struct txn_description *description)
{
    void *state = NULL;
    const enum kafka_error error = id.size > 0
                                       ? coordinator_find(transactions->coordinator, id, &state)
                                       : KAFKA_INVALID_REQUEST;
    if (error != KAFKA_NONE) {
        return error;
    }
    const struct txn_table *table = state;
    const struct txn *txn = map_get(&table->txns, id);
    if (txn == NULL || txn->stored.phase == TXN_DEAD) {
        return KAFKA_TRANSACTIONAL_ID_NOT_FOUND;
    }
    *description = (struct txn_description){txn_state(txn), txn_unmarked_partitions(txn, arena)};
    return KAFKA_NONE;
}

static void visit_table(void *context, void *state)
{
    const struct txn_visitor *visitor = context;
    const struct txn_table *table = state;
    MAP_EACH (entry, &table->txns) {
        const struct txn_state current = txn_state(entry->value);
        if (current.phase != TXN_DEAD) {
            visitor->visit(visitor->context, entry->key, &current);
        }
    }
}

enum kafka_error transactions_visit(const struct transactions *transactions,
                                    struct txn_visitor visitor)
{
    return coordinator_visit(transactions->coordinator, visit_table, &visitor);
}
