/*
 * Transactions, as a partition's leader takes part in them. Loop thread only.
 *
 * A transactional batch that lands after its transaction's marker would open a transaction that no
 * coordinator ends (KAFKA-14402). So the batch that opens one needs the coordinator's consent, and
 * that is checked against the log's markers at the moment of the append.
 */
#pragma once

#include "broker/partition/partition.h"
#include "protocol/marker.h"
#include "storage/log/producers.h"

/* A coordinator's word that the partition is in the open transaction. Zeroed is none. */
struct txn_consent {
    bool is_given;
    bool begins_epoch;   /* The transaction has an epoch to itself, so its sequences start at 0. */
    int64_t decision_ms; /* Of the one before. A marker with a later time has ended this one. */
    uint64_t forgotten_marker_count; /* The log's, before the coordinator was asked. */
};

/* Of a leader. Take it before asking, and fill in the rest from the coordinator's answer. */
struct txn_consent partition_blank_consent(const struct partition *partition);

/*
 * Whether the coordinator must be asked before that producer writes. Not if its transaction is open
 * here already, nor if the append is going to be refused whatever the answer.
 */
bool partition_needs_consent(const struct partition *partition, int64_t producer_id,
                             int16_t producer_epoch);

/*
 * Whether the producer may write now. The errors:
 *
 *   NOT_LEADER_OR_FOLLOWER   It does not serve.
 *   INVALID_PRODUCER_EPOCH   The log has seen a later epoch.
 *   CONCURRENT_TRANSACTIONS  It needs consent, or a newer one. The client should try again.
 *   POLICY_VIOLATION         The log has LOG_OPEN_TRANSACTIONS_MAX open.
 *
 * A consent that is older than the log's last marker is no proof of a late batch: a coordinator
 * that has been replaced gives such consents to a healthy producer. Only a coordinator can tell.
 */
enum kafka_error partition_check_consent(const struct partition *partition, int64_t producer_id,
                                         int16_t producer_epoch, struct txn_consent consent);

/*
 * As partition_append with ACKS_ALL, for a transactional batch, which must pass
 * partition_check_consent unless it is a duplicate. A base sequence of -1 is not checked.
 */
enum kafka_error partition_append_transactional(struct partition *partition,
                                                const struct batch *batch,
                                                struct txn_consent consent,
                                                struct append_receipt *receipt);

/*
 * Appends a coordinator's marker; wait for its receipt as for any other. One that the log has
 * already, by its producer epoch and time, is not appended again and gets a duplicate's receipt.
 * INVALID_PRODUCER_EPOCH and TRANSACTION_COORDINATOR_FENCED are final; any other error passes.
 */
enum kafka_error partition_append_marker(struct partition *partition, const struct marker *marker,
                                         struct append_receipt *receipt);

/* Of a leader or a follower. Its epoch is -1 if the log does not know that producer. */
struct producer_standing partition_producer(const struct partition *partition, int64_t producer_id);

/*
 * Aborts, for an operator, the transaction that was open in `seen`. Call it once every coordinator
 * has renounced that transaction since. The errors, besides those of any append:
 *
 *   INVALID_TXN_STATE        It has been committed.
 *   CONCURRENT_TRANSACTIONS  The producer has written since. Ask the coordinators again.
 */
enum kafka_error partition_abort(struct partition *partition, const struct producer_standing *seen,
                                 struct append_receipt *receipt);
