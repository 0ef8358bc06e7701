#include "broker/txn/post/delivery.h"

static void pack(const struct letter *letter, struct txn_post_request *message, struct arena *arena)
{
    const struct marker_delivery *delivery = letter->owner;
    const struct marker *marker = &delivery->marker;
    *txn_post_request_marker_array_push(&message->markers, arena) =
        (struct txn_post_request_marker){
            .ticket = letter->ticket,
            .partition = letter->address,
            .producer_id = marker->producer_id,
            .producer_epoch = marker->producer_epoch,
            .is_commit = marker->is_commit,
            .coordinator_epoch = marker->coordinator_epoch,
            .timestamp_ms = marker->timestamp_ms,
        };
}

/* Giving up on any other answer would leave a transaction open for good (KAFKA-9749). */
static bool is_final(enum kafka_error error)
{
    return error == KAFKA_NONE || error == KAFKA_INVALID_PRODUCER_EPOCH ||
           error == KAFKA_TRANSACTION_COORDINATOR_FENCED;
}

static void finish(struct marker_delivery *delivery)
{
    marker_delivery_cancel(delivery);
    delivery->is_done = true;
    task_schedule(delivery->wake);
}

static void take_answer(void *owner, const struct txn_post_answer *answer)
{
    struct marker_delivery *delivery = owner;
    delivery->is_fenced = answer->error_code == KAFKA_TRANSACTION_COORDINATOR_FENCED;
    if (--delivery->pending_count == 0 || delivery->is_fenced) {
        finish(delivery);
    }
}

static const struct letter_type marker_letter = {pack, is_final, take_answer};

void marker_delivery_start(struct marker_delivery *delivery, struct post *post,
                           const struct marker *marker, struct txn_partition_array partitions,
                           int64_t metadata_version, struct task *wake)
{
    marker_delivery_cancel(delivery);
    *delivery = (struct marker_delivery){.marker = *marker, .wake = wake};
    if (partitions.count == 0) {
        finish(delivery);
        return;
    }
    delivery->letters = memory_zeroed(partitions.count, sizeof *delivery->letters);
    delivery->count = partitions.count;
    delivery->pending_count = partitions.count;
    for (size_t i = 0; i < partitions.count; i++) {
        delivery->letters[i] = (struct letter){.type = &marker_letter,
                                               .owner = delivery,
                                               .address = partitions.items[i],
                                               .metadata_version = metadata_version};
        letter_send(&delivery->letters[i], post);
    }
}

bool marker_delivery_awaits(const struct marker_delivery *delivery, size_t index)
{
    return delivery->is_fenced ||
           (index < delivery->count && letter_is_under_way(&delivery->letters[index]));
}

void marker_delivery_cancel(struct marker_delivery *delivery)
{
    for (size_t i = 0; i < delivery->count; i++) {
        letter_cancel(&delivery->letters[i]);
    }
    memory_free(delivery->letters);
    delivery->letters = NULL;
    delivery->count = 0;
}
