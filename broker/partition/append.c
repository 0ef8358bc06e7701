/* A leader's append: who may write, which batches are repeats, and the stamping of the rest. */
#include "broker/partition/partition_private.h"
#include "metadata/topic.h"

static bool is_idempotent(const struct batch_header *header)
{
    return header->producer_id >= 0;
}

void partitions_note_stray(struct partitions *partitions, struct destination destination,
                           struct bytes batch)
{
    struct batch_header header;
    if (destination.topic.size <= TOPIC_NAME_MAX &&
        batch_parse_header(batch, &header) == BATCH_OK && is_idempotent(&header)) {
        refusals_note(&partitions->refusals, destination, &header, loop_now(partitions->loop));
    }
}

/* For reasons that pass, so that the producer will send the batch again. */
static enum kafka_error refuse_for_now(struct partition *partition,
                                       const struct batch_header *header, enum kafka_error error)
{
    const bool can_tell = partition->log != NULL && !log_is_busy(partition->log);
    if (is_idempotent(header) &&
        (!can_tell || log_check_sequence(partition->log, header).is_new_producer)) {
        refusals_note(&partition->owner->refusals, destination_of(partition), header,
                      loop_now(partition->owner->loop));
    }
    return error;
}

/* Any sequence may be the first that a log sees, unless an earlier batch is still on its way. */
static bool may_begin_with(struct partition *partition, const struct batch_header *header)
{
    /*
     * What an earlier leader took or refused is unknown, but a log that was never written has
     * forgotten nobody. The first leader lets producers carry on in a topic that was made again.
     */
    if (header->base_sequence != 0 && partition->role_epoch > 0 &&
        log_end_offset(partition->log) == 0) {
        return false;
    }
    struct refusals *refusals = &partition->owner->refusals;
    const struct instant now = loop_now(partition->owner->loop);
    const struct destination by_id = {uuid_bytes(&partition->record.topic_id),
                                      partition->record.index};
    return refusals_admit(refusals, by_id, header, now) &&
           refusals_admit(refusals, destination_of(partition), header, now);
}

static struct sequence_verdict check_sequence(struct partition *partition,
                                              const struct batch_header *header)
{
    if (!is_idempotent(header)) {
        return (struct sequence_verdict){0};
    }
    struct sequence_verdict verdict = log_check_sequence(partition->log, header);
    if (verdict.is_new_producer && !may_begin_with(partition, header)) {
        verdict.error = KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER;
    }
    return verdict;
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

/* The reserve is kept for offset commits, so that consumers can go on. */
static bool can_store(const struct partition *partition)
{
    const struct log_store *logs = log_store_of(partition->log);
    const enum space_level space = log_store_space(logs).level;
    const bool has_space =
        space == SPACE_AMPLE || (space == SPACE_RESERVE &&
                                 bytes_equal(partition_topic_name(partition), OFFSETS_TOPIC_NAME));
    return has_space && !log_store_has_failed(logs) && !log_is_flawed(partition->log);
}

enum kafka_error partition_append(struct partition *partition, const struct batch *batch,
                                  enum acks acks, struct append_receipt *receipt)
{
    const struct batch_header *header = &batch->header;
    if (!partition_is_serving(partition)) {
        return refuse_for_now(partition, header, KAFKA_NOT_LEADER_OR_FOLLOWER);
    }
    *receipt = (struct append_receipt){
        .id = partition_id(partition), .leader_epoch = partition->role_epoch, .timestamp_ms = -1};

    /* Repeats come first: the errors below tell a client that its batch is not in the log. */
    const struct sequence_verdict verdict = check_sequence(partition, header);
    if (verdict.error != KAFKA_NONE) {
        return verdict.error;
    }
    if (verdict.is_duplicate) {
        receipt->is_duplicate = true;
        receipt->base_offset = verdict.base_offset;
        receipt->end_offset = verdict.end_offset;
        receipt->timestamp_ms = verdict.max_timestamp_ms;
        return KAFKA_NONE;
    }

    const struct leader *rules = &partition->leadership.rules;
    if (!can_store(partition)) {
        return refuse_for_now(partition, header, KAFKA_STORAGE_ERROR);
    }
    if (acks == ACKS_ALL && leader_committed_isr_size(rules) < rules->min_isr) {
        return refuse_for_now(partition, header, KAFKA_NOT_ENOUGH_REPLICAS);
    }
    if (partition->settings.timestamp_type == TIMESTAMP_LOG_APPEND_TIME) {
        append_at_own_time(partition, batch, receipt);
    } else {
        append(partition, *batch, receipt);
    }
    return KAFKA_NONE;
}
