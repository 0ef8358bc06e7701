#include "broker/partition/transactions.h"

#include "broker/partition/partition_private.h"

struct producer_standing partition_producer(const struct partition *partition, int64_t producer_id)
{
    return producers_find(log_producers(partition_log(partition)), producer_id);
}

static uint64_t forgotten_marker_count(const struct partition *partition)
{
    return log_producers(partition_log(partition))->forgotten_marker_count;
}

struct txn_consent partition_blank_consent(const struct partition *partition)
{
    return (struct txn_consent){.forgotten_marker_count = forgotten_marker_count(partition)};
}

enum kafka_error partition_check_consent(const struct partition *partition, int64_t producer_id,
                                         int16_t producer_epoch, struct txn_consent consent)
{
    if (!partition_is_serving(partition)) {
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    }
    const struct producer_standing producer = partition_producer(partition, producer_id);
    const bool is_open = producer.transaction_offset >= 0;
    if (producer_epoch < producer.epoch) {
        return KAFKA_INVALID_PRODUCER_EPOCH;
    }
    if (!is_open && log_open_transaction_count(partition->log) >= LOG_OPEN_TRANSACTIONS_MAX) {
        return KAFKA_POLICY_VIOLATION;
    }
    const bool may_have_forgotten = producer.marker_ms < 0 && consent.forgotten_marker_count !=
                                                                  forgotten_marker_count(partition);
    if (consent.is_given && !may_have_forgotten) {
        return producer.marker_ms <= consent.decision_ms ? KAFKA_NONE
                                                         : KAFKA_CONCURRENT_TRANSACTIONS;
    }
    return is_open && producer_epoch == producer.epoch ? KAFKA_NONE : KAFKA_CONCURRENT_TRANSACTIONS;
}

bool partition_needs_consent(const struct partition *partition, int64_t producer_id,
                             int16_t producer_epoch)
{
    return partition_check_consent(partition, producer_id, producer_epoch,
                                   (struct txn_consent){0}) == KAFKA_CONCURRENT_TRANSACTIONS;
}

static enum kafka_error append_marker(struct partition *partition, const struct marker *marker,
                                      struct append_receipt *receipt)
{
    uint8_t bytes[MARKER_SIZE];
    const struct batch batch = marker_make(marker, bytes);
    return leadership_append(partition, &batch, ACKS_ALL, receipt);
}

static struct append_receipt receipt_of_earlier_marker(const struct partition *partition,
                                                       int64_t end_offset)
{
    struct append_receipt receipt = leadership_receipt(partition);
    receipt.is_duplicate = true;
    receipt.base_offset = end_offset - 1;
    receipt.end_offset = end_offset;
    return receipt;
}

enum kafka_error partition_append_marker(struct partition *partition, const struct marker *marker,
                                         struct append_receipt *receipt)
{
    if (!partition_is_serving(partition)) {
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    }
    const struct marker_verdict verdict = log_check_marker(partition->log, marker);
    if (verdict.error != KAFKA_NONE) {
        return verdict.error;
    }
    if (verdict.is_repeat) {
        *receipt = receipt_of_earlier_marker(partition, verdict.end_offset);
        return KAFKA_NONE;
    }
    return append_marker(partition, marker, receipt);
}

enum kafka_error partition_abort(struct partition *partition, const struct producer_standing *seen,
                                 struct append_receipt *receipt)
{
    if (!partition_is_serving(partition)) {
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    }
    const struct producer_standing now = partition_producer(partition, seen->id);
    if (now.transaction_offset != seen->transaction_offset) {
        *receipt = receipt_of_earlier_marker(partition, log_end_offset(partition->log));
        return now.has_committed ? KAFKA_INVALID_TXN_STATE : KAFKA_NONE;
    }
    if (now.epoch != seen->epoch || now.last_sequence != seen->last_sequence ||
        now.last_timestamp_ms != seen->last_timestamp_ms) {
        return KAFKA_CONCURRENT_TRANSACTIONS;
    }
    /* With a later time or coordinator epoch, it could keep the coordinator's next marker out. */
    const struct marker marker = {
        .producer_id = now.id,
        .producer_epoch = now.epoch,
        .coordinator_epoch = MAX(now.coordinator_epoch, 0),
        .timestamp_ms = now.marker_ms,
    };
    return append_marker(partition, &marker, receipt);
}
