/* The traps of transactions, and the windows that faults are aimed at. */
#include "broker/cluster/services.h"
#include "broker/partition/partition_private.h"
#include "broker/partition/transactions.h"
#include "broker/txn/post/post.h"
#include "broker/txn/post/question.h"
#include "broker/txn/txn.h"
#include "tests/sim/chaos/traps.h"
#include "tests/sim/chaos/wrap.h"

WRAP(marker_delivery_start);
WRAP(partition_append_marker);
WRAP(partition_append_transactional);
WRAP(txn_activate);
WRAP(txn_judge);
WRAP(txn_judge_overdue);
WRAP(txn_question_ask);

static int32_t broker_of(const struct post *post)
{
    return cluster_parts(post_cluster(post))->settings->node_id;
}

/* In a coordinator */

void wrap_marker_delivery_start(struct marker_delivery *delivery, struct post *post,
                                const struct marker *marker, struct txn_partition_array partitions,
                                int64_t metadata_version, struct task *wake)
{
    traps_open_window(WINDOW_DECISION, broker_of(post));
    real_marker_delivery_start(delivery, post, marker, partitions, metadata_version, wake);
}

void wrap_txn_activate(struct txn *txn)
{
    traps_note(txn->stored.phase == TXN_ONGOING, "an open transaction at a new coordinator");
    traps_note(txn_is_decided(&txn->stored), "a decision at a new coordinator");
    real_txn_activate(txn);
}

struct txn_ruling wrap_txn_judge(const struct txn_state *state, const struct txn_ask *ask,
                                 struct txn_facts facts)
{
    const struct txn_ruling ruling = real_txn_judge(state, ask, facts);
    traps_note(ruling.action == TXN_HOLD, "a request that waits for markers");
    traps_note(ask->verb == TXN_VERIFY && ruling.answer.error != KAFKA_NONE,
               "a write outside its transaction");
    return ruling;
}

struct txn_ruling wrap_txn_judge_overdue(const struct txn_state *state, struct txn_facts facts)
{
    traps_note(state->phase == TXN_ONGOING, "a transaction that times out");
    return real_txn_judge_overdue(state, facts);
}

/* In a partition's leader */

void wrap_txn_question_ask(struct txn_question *question, struct post *post, struct txn_claim claim,
                           struct task *wake)
{
    traps_open_window(WINDOW_QUESTION, broker_of(post));
    real_txn_question_ask(question, post, claim, wake);
}

enum kafka_error wrap_partition_append_transactional(struct partition *partition,
                                                     const struct batch *batch,
                                                     struct txn_consent consent,
                                                     struct append_receipt *receipt)
{
    const enum kafka_error error =
        real_partition_append_transactional(partition, batch, consent, receipt);
    traps_note(consent.is_given && (error == KAFKA_CONCURRENT_TRANSACTIONS ||
                                    error == KAFKA_INVALID_PRODUCER_EPOCH),
               "a marker between the consent and the append");
    traps_note(error == KAFKA_NONE && partition->settings.durability == DURABILITY_RELAXED,
               "a transaction on a relaxed topic");
    return error;
}

enum kafka_error wrap_partition_append_marker(struct partition *partition,
                                              const struct marker *marker,
                                              struct append_receipt *receipt)
{
    const enum kafka_error error = real_partition_append_marker(partition, marker, receipt);
    traps_note(error == KAFKA_TRANSACTION_COORDINATOR_FENCED, "a marker of an old coordinator");
    if (error == KAFKA_NONE && receipt->is_duplicate) {
        traps_note(true, "a repeated marker");
        traps_note(partition_producer(partition, marker->producer_id).transaction_offset >= 0,
                   "a marker that is repeated in the next transaction");
    } else if (error == KAFKA_NONE) {
        traps_open_window(WINDOW_MARKER, partition->record.leader);
    }
    return error;
}
