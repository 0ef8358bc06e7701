/* A leader's append: who may write, which batches are repeats, and the stamping of the rest. */
#include "broker/partition/partition_private.h"
#include "broker/partition/transactions.h"
#include "metadata/topic.h"
#include "storage/log/census.h"

static bool is_idempotent(const struct batch_header *header)
{
    return header->producer_id >= 0;
}

/* A coordinator writes for a producer without one. */
static bool has_sequence(const struct batch_header *header)
{
    return is_idempotent(header) && header->base_sequence >= 0;
}

void partitions_note_stray(struct partitions *partitions, struct destination destination,
                           struct bytes batch)
{
    struct batch_header header;
    if (destination.topic.size <= TOPIC_NAME_MAX &&
        batch_parse_header(batch, &header) == BATCH_OK && has_sequence(&header)) {
        refusals_note(&partitions->refusals, destination, &header, loop_now(partitions->loop));
    }
}

/* For reasons that pass, so that the producer will send the batch again. */
static enum kafka_error refuse_for_now(struct partition *partition,
                                       const struct batch_header *header, enum kafka_error error)
{
    const bool can_tell = partition->log != NULL && !log_is_busy(partition->log);
    if (has_sequence(header) &&
        (!can_tell || log_check_sequence(partition->log, header).is_new_producer)) {
        refusals_note(&partition->owner->refusals, destination_of(partition), header,
                      loop_now(partition->owner->loop));
    }
    return error;
}

/* Any sequence may be the first that a log sees, unless an earlier batch is still on its way. */
static bool may_begin_with(struct partition *partition, const struct batch_header *header,
                           bool begins_epoch)
{
    /*
     * What an earlier leader took or refused is unknown, but a log that was never written has
     * forgotten nobody. The first leader lets producers carry on in a topic that was made again.
     */
    const bool is_unwritten = partition->role_epoch > 0 && log_end_offset(partition->log) == 0;
    if (header->base_sequence != 0 && (begins_epoch || is_unwritten)) {
        return false;
    }
    struct refusals *refusals = &partition->owner->refusals;
    const struct instant now = loop_now(partition->owner->loop);
    const struct destination by_id = {uuid_bytes(&partition->record.topic_id),
                                      partition->record.index};
    return refusals_admit(refusals, by_id, header, now) &&
           refusals_admit(refusals, destination_of(partition), header, now);
}

static void append(struct partition *partition, struct batch batch, struct append_receipt *receipt)
{
    struct leadership *leadership = &partition->leadership;
    receipt->base_offset = leadership->rules.end_offset;
    receipt->end_offset =
        receipt->base_offset + (batch.header.end_offset - batch.header.base_offset);
    batch.header.base_offset = receipt->base_offset;
    batch.header.end_offset = receipt->end_offset;
    batch.header.leader_epoch = partition->role_epoch;
    log_append(partition->log, &batch);

    leader_on_append(&leadership->rules, receipt->end_offset, loop_now(partition->owner->loop));
    waitlist_advance(&leadership->on_append, receipt->end_offset);
    leadership_review(partition);
}

static void append_at_own_time(struct partition *partition, const struct batch *batch,
                               struct append_receipt *receipt)
{
    uint8_t *copy = memory_alloc(batch->bytes.size);
    receipt->timestamp_ms = loop_wall_ms(partition->owner->loop);
    append(partition, batch_with_append_time(batch, receipt->timestamp_ms, copy), receipt);
    memory_free(copy);
}

/* The reserve is kept for coordinators and their markers, so that consumers can go on. */
static bool may_use_reserve(const struct partition *partition, const struct batch_header *header)
{
    const struct bytes topic = partition_topic_name(partition);
    return header->is_control || bytes_equal(topic, OFFSETS_TOPIC_NAME) ||
           bytes_equal(topic, TRANSACTIONS_TOPIC_NAME);
}

static bool can_store(const struct partition *partition, const struct batch_header *header)
{
    const struct log_store *logs = log_store_of(partition->log);
    const enum space_level space = log_store_space(logs).level;
    const bool has_space =
        space == SPACE_AMPLE || (space == SPACE_RESERVE && may_use_reserve(partition, header));
    return has_space && !log_store_has_failed(logs) && !log_is_flawed(partition->log);
}

struct append_receipt leadership_receipt(const struct partition *partition)
{
    return (struct append_receipt){
        .id = partition_id(partition), .leader_epoch = partition->role_epoch, .timestamp_ms = -1};
}

enum kafka_error leadership_append(struct partition *partition, const struct batch *batch,
                                   enum acks acks, struct append_receipt *receipt)
{
    const struct leader *rules = &partition->leadership.rules;
    if (!can_store(partition, &batch->header)) {
        return KAFKA_STORAGE_ERROR;
    }
    if (acks == ACKS_ALL && leader_committed_isr_size(rules) < rules->min_isr) {
        return KAFKA_NOT_ENOUGH_REPLICAS;
    }
    *receipt = leadership_receipt(partition);

    /* A marker's time tells which decision it carries. */
    if (partition->settings.timestamp_type == TIMESTAMP_LOG_APPEND_TIME &&
        !batch->header.is_control) {
        append_at_own_time(partition, batch, receipt);
    } else {
        append(partition, *batch, receipt);
    }
    return KAFKA_NONE;
}

static enum kafka_error admit(struct partition *partition, const struct batch *batch,
                              enum acks acks, const struct txn_consent *consent,
                              struct append_receipt *receipt)
{
    const struct batch_header *header = &batch->header;
    if (!partition_is_serving(partition)) {
        return refuse_for_now(partition, header, KAFKA_NOT_LEADER_OR_FOLLOWER);
    }

    /* Repeats come first: the errors below tell a client that its batch is not in the log. */
    const struct sequence_verdict verdict = is_idempotent(header)
                                                ? log_check_sequence(partition->log, header)
                                                : (struct sequence_verdict){0};
    if (verdict.is_duplicate) {
        *receipt = leadership_receipt(partition);
        receipt->is_duplicate = true;
        receipt->base_offset = verdict.base_offset;
        receipt->end_offset = verdict.end_offset;
        receipt->timestamp_ms = verdict.max_timestamp_ms;
        return KAFKA_NONE;
    }
    if (consent != NULL) {
        const enum kafka_error error = partition_check_consent(partition, header->producer_id,
                                                               header->producer_epoch, *consent);
        if (error != KAFKA_NONE) {
            return refuse_for_now(partition, header, error);
        }
    }
    if (verdict.error != KAFKA_NONE) {
        return verdict.error;
    }
    if (verdict.is_new_producer && has_sequence(header) &&
        !may_begin_with(partition, header, consent != NULL && consent->begins_epoch)) {
        return KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER;
    }
    if (verdict.is_new_producer && has_sequence(header) && !log_admits_producer(partition->log)) {
        return refuse_for_now(partition, header, KAFKA_THROTTLING_QUOTA_EXCEEDED);
    }
    const enum kafka_error error = leadership_append(partition, batch, acks, receipt);
    return error == KAFKA_NONE ? error : refuse_for_now(partition, header, error);
}

enum kafka_error partition_append(struct partition *partition, const struct batch *batch,
                                  enum acks acks, struct append_receipt *receipt)
{
    ASSERT(!batch->header.is_transactional);
    return admit(partition, batch, acks, NULL, receipt);
}

enum kafka_error partition_append_transactional(struct partition *partition,
                                                const struct batch *batch,
                                                struct txn_consent consent,
                                                struct append_receipt *receipt)
{
    ASSERT(batch->header.is_transactional && is_idempotent(&batch->header));
    return admit(partition, batch, ACKS_ALL, &consent, receipt);
}
