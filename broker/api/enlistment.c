#include "broker/api/enlistment.h"

#include "broker/api/txn_request.h"
#include "broker/partition/partition_key.h"
#include "broker/partition/transactions.h"
#include "broker/txn/post/question.h"

enum {
    FIRST_VERSION_WITH_ABORTABLE = 11,
    FIRST_VERSION_THAT_ADDS = 12, /* Its client sends no AddPartitionsToTxn. */
};

struct enlistment {
    struct request *request;
    struct txn_claim claim; /* Its producer is that of the first transactional batch, or -1. */
    struct map claimed;     /* The blank consent of each of the claim's partitions. */
    struct txn_question question;
};

struct enlistment *enlistment_open(struct request *request, struct bytes transactional_id)
{
    struct enlistment *enlistment = ARENA_NEW(request_arena(request), struct enlistment);
    enlistment->request = request;
    enlistment->claim = (struct txn_claim){
        .transactional_id = transactional_id,
        .producer_id = -1,
        .may_add = request_version(request) >= FIRST_VERSION_THAT_ADDS,
    };
    return enlistment;
}

void enlistment_close(struct enlistment **enlistment)
{
    struct enlistment *closing = *enlistment;
    *enlistment = NULL;
    if (closing != NULL) {
        txn_question_cancel(&closing->question);
        map_deinit(&closing->claimed);
    }
}

static bool is_of_another_producer(const struct txn_claim *claim, const struct batch_header *header)
{
    return claim->producer_id >= 0 && (header->producer_id != claim->producer_id ||
                                       header->producer_epoch != claim->producer_epoch);
}

void enlistment_note(struct enlistment *enlistment, const struct partition *partition,
                     struct bytes batch)
{
    struct txn_claim *claim = &enlistment->claim;
    struct batch_header header;
    if (batch_parse_header(batch, &header) != BATCH_OK || !header.is_transactional ||
        header.producer_id < 0 || is_of_another_producer(claim, &header)) {
        return;
    }
    claim->producer_id = header.producer_id;
    claim->producer_epoch = header.producer_epoch;
    const struct log_id id = partition_id(partition);
    if (!partition_needs_consent(partition, header.producer_id, header.producer_epoch) ||
        log_check_sequence(partition_log(partition), &header).is_duplicate ||
        map_get(&enlistment->claimed, PARTITION_KEY(id)) != NULL) {
        return;
    }
    struct arena *arena = request_arena(enlistment->request);
    struct txn_consent *blank = ARENA_NEW(arena, struct txn_consent);
    *blank = partition_blank_consent(partition);
    map_put(&enlistment->claimed, PARTITION_KEY(id), blank);
    *txn_partition_array_push(&claim->partitions, arena) =
        (struct txn_partition){id.topic_id, id.index};
}

void enlistment_ask(struct enlistment *enlistment, struct post *post)
{
    if (enlistment->claimed.count > 0) {
        txn_question_ask(&enlistment->question, post, enlistment->claim,
                         request_wake_task(enlistment->request));
    }
}

bool enlistment_is_pending(const struct enlistment *enlistment)
{
    return enlistment->claimed.count > 0 && !enlistment->question.is_answered;
}

/* Every client retries NOT_ENOUGH_REPLICAS, and few expect a coordinator's errors from Produce. */
static enum kafka_error translate(enum kafka_error error, int16_t version, struct bytes *message)
{
    if (error == KAFKA_INVALID_TXN_STATE || error == KAFKA_TRANSACTION_ABORTABLE) {
        *message = BYTES("the partition is not in an open transaction of this producer");
    }
    if (error == KAFKA_CONCURRENT_TRANSACTIONS) {
        *message = BYTES("a transaction of this producer is just ending");
        return version >= FIRST_VERSION_THAT_ADDS ? error : KAFKA_NOT_ENOUGH_REPLICAS;
    }
    if (error == KAFKA_COORDINATOR_NOT_AVAILABLE) {
        *message = BYTES("the transaction's coordinator has not answered");
        return KAFKA_NOT_ENOUGH_REPLICAS;
    }
    if (error == KAFKA_POLICY_VIOLATION) {
        *message = BYTES("the partition has too many open transactions, or the transaction too "
                         "many partitions");
    }
    return txn_request_write_error(error, version >= FIRST_VERSION_WITH_ABORTABLE);
}

enum kafka_error enlistment_append(const struct enlistment *enlistment, struct partition *partition,
                                   const struct batch *batch, struct append_receipt *receipt,
                                   struct bytes *message)
{
    if (enlistment == NULL) {
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    if (is_of_another_producer(&enlistment->claim, &batch->header)) {
        *message = BYTES("the request has transactional batches of more than one producer");
        return KAFKA_INVALID_PRODUCER_ID_MAPPING;
    }
    const struct txn_question *question = &enlistment->question;
    const struct txn_consent *blank =
        map_get(&enlistment->claimed, PARTITION_KEY(partition_id(partition)));
    const enum kafka_error refusal = blank != NULL ? question->error : KAFKA_NONE;
    const struct txn_consent consent =
        blank != NULL ? txn_question_consent(question, *blank) : (struct txn_consent){0};

    /* Also without consent: the batch may be a repeat by now, and its refusal must be noted. */
    enum kafka_error error = partition_append_transactional(partition, batch, consent, receipt);
    if (error == KAFKA_CONCURRENT_TRANSACTIONS && refusal != KAFKA_NONE) {
        error = refusal;
    }
    return translate(error, request_version(enlistment->request), message);
}
