/*
 * WriteTxnMarkers, with which an operator aborts a transaction that hangs. Coordinators do not use
 * it.
 *
 * It names one partition of a transaction that may have others. So every coordinator is first made
 * to renounce the transaction: one that still runs it aborts all of it, and one that has decided to
 * commit it objects.
 */
#include "broker/api/log_apis.h"
#include "broker/partition/target.h"
#include "broker/partition/transactions.h"
#include "broker/txn/post/question.h"
#include "metadata/topic.h"

enum {
    ABORT_TIMEOUT_MS = 20000
};

enum abort_phase {
    ABORT_UNBEGUN,
    ABORT_ASKING,
    ABORT_COMMITTING,
};

struct abort_order {
    const struct write_txn_markers_request_marker *marker;
    struct bytes topic_name;
    struct txn_partition partition;
    enum kafka_error *error;
};

/* The aborts run one after another. */
struct write_txn_markers {
    struct log_access *access;
    const struct request *request;
    struct abort_order *aborts;
    size_t count;
    size_t settled_count;

    /* The abort in hand. */
    enum abort_phase phase;
    struct producer_standing producer;
    struct txn_question *questions; /* One for each partition of the coordinators' topic. */
    int32_t question_count;
    struct append_receipt receipt;
    struct waiter waiter;
};

static enum kafka_error check_marker(const struct write_txn_markers_request_marker *marker,
                                     const struct producer_standing *producer)
{
    if (producer->transaction_offset < 0) {
        return KAFKA_INVALID_TXN_STATE;
    }
    if (marker->producer_epoch != producer->epoch) {
        return KAFKA_INVALID_PRODUCER_EPOCH;
    }
    return marker->coordinator_epoch < producer->coordinator_epoch
               ? KAFKA_TRANSACTION_COORDINATOR_FENCED
               : KAFKA_NONE;
}

static enum kafka_error ask_coordinators(struct write_txn_markers *state, struct abort_order *order,
                                         const struct partition *partition)
{
    state->producer = partition_producer(partition, order->marker->producer_id);
    const enum kafka_error error = check_marker(order->marker, &state->producer);
    if (error != KAFKA_NONE) {
        return error;
    }
    if (state->phase == ABORT_UNBEGUN) {
        request_audit(
            state->request, KAFKA_NONE, "abort the transaction of producer %jd in %.*s-%d",
            (intmax_t)state->producer.id, BYTES_ARG(order->topic_name), order->partition.index);
    }
    const struct txn_claim claim = {
        .transactional_id = BYTES(""),
        .producer_id = state->producer.id,
        .producer_epoch = state->producer.epoch,
        .renounces = true,
        .partitions = {.items = &order->partition, .count = 1},
    };
    for (int32_t shard = 0; shard < state->question_count; shard++) {
        txn_question_ask_at(&state->questions[shard], state->access->post, shard, claim,
                            state->waiter.wake);
    }
    state->phase = ABORT_ASKING;
    return KAFKA_NONE;
}

static enum kafka_error take_answers(struct write_txn_markers *state, struct abort_order *order,
                                     struct partition *partition)
{
    for (int32_t shard = 0; shard < state->question_count; shard++) {
        const struct txn_question *question = &state->questions[shard];
        if (!question->is_answered) {
            return KAFKA_NONE;
        }
        if (question->error != KAFKA_NONE) {
            return question->error;
        }
    }
    const enum kafka_error error = partition_abort(partition, &state->producer, &state->receipt);
    if (error == KAFKA_CONCURRENT_TRANSACTIONS) {
        return ask_coordinators(state, order, partition);
    }
    state->phase = ABORT_COMMITTING;
    return error;
}

/* False if it must be called again, when the request is woken. */
static bool settle(struct write_txn_markers *state, struct abort_order *order)
{
    struct partition *partition =
        partitions_find(state->access->partitions,
                        (struct log_id){order->partition.topic_id, order->partition.index});
    if (partition == NULL || !partition_is_serving(partition)) {
        *order->error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    } else if (state->phase == ABORT_UNBEGUN) {
        *order->error = ask_coordinators(state, order, partition);
    } else if (state->phase == ABORT_ASKING) {
        *order->error = take_answers(state, order, partition);
    }
    if (*order->error != KAFKA_NONE || state->phase != ABORT_COMMITTING) {
        return *order->error != KAFKA_NONE;
    }
    const enum commit_status status = partition_commit_status(partition, &state->receipt);
    if (status == COMMIT_PENDING) {
        state->waiter.offset = state->receipt.end_offset;
        partition_await(partition, &state->waiter);
        return false;
    }
    *order->error = status == COMMIT_DONE ? KAFKA_NONE : KAFKA_NOT_LEADER_OR_FOLLOWER;
    return true;
}

static void stop_waiting(void *context)
{
    struct write_txn_markers *state = context;
    for (int32_t shard = 0; state->phase != ABORT_UNBEGUN && shard < state->question_count;
         shard++) {
        txn_question_cancel(&state->questions[shard]);
    }
    waiter_cancel(&state->waiter);
    state->phase = ABORT_UNBEGUN;
}

/* True when every abort has its answer. */
static bool advance(struct write_txn_markers *state, bool is_out_of_time)
{
    for (; state->settled_count < state->count; state->settled_count++) {
        struct abort_order *order = &state->aborts[state->settled_count];
        if (is_out_of_time) {
            *order->error = KAFKA_REQUEST_TIMED_OUT;
        } else if (!settle(state, order)) {
            return false;
        }
        stop_waiting(state);
    }
    return true;
}

static enum api_outcome resume(void *state, struct request *request)
{
    return advance(state, request_expired(request)) ? API_REPLY : request_keep_waiting(request);
}

static enum kafka_error check_request(const struct write_txn_markers *state,
                                      struct request *request,
                                      const struct write_txn_markers_request_marker *marker)
{
    if (!request_could(request, ACL_CLUSTER_ACTION, acl_cluster()) &&
        !request_may(request, ACL_ALTER, acl_cluster())) {
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    }
    if (marker->transaction_result) {
        request_complain(request, "WriteTxnMarkers can only abort: a commit is for the "
                                  "transaction's coordinator to decide");
        return KAFKA_INVALID_REQUEST;
    }
    return state->question_count > 0 ? KAFKA_NONE : KAFKA_COORDINATOR_NOT_AVAILABLE;
}

static void plan_aborts(struct write_txn_markers *state, struct request *request,
                        const struct write_txn_markers_request_marker *marker,
                        struct write_txn_markers_response_marker *out)
{
    struct arena *arena = request_arena(request);
    const enum kafka_error error = check_request(state, request, marker);
    out->producer_id = marker->producer_id;
    EACH (asked, marker->topics) {
        const struct image_topic *topic = image_topic_by_name(state->access->image, asked->name);
        struct write_txn_markers_response_topic *answers =
            write_txn_markers_response_topic_array_push(&out->topics, arena);
        answers->name = asked->name;
        write_txn_markers_response_partition_array_alloc(&answers->partitions, arena,
                                                         asked->partition_indexes.count);
        for (size_t i = 0; i < asked->partition_indexes.count; i++) {
            const int32_t index = asked->partition_indexes.items[i];
            const struct target target =
                target_find(state->access->partitions, topic, index, ANY_LEADER_EPOCH);
            struct write_txn_markers_response_partition *answer = &answers->partitions.items[i];
            answer->partition_index = index;
            answer->error_code = error != KAFKA_NONE ? error : target.error;
            if (answer->error_code == KAFKA_NONE) {
                state->aborts[state->count++] = (struct abort_order){
                    marker, asked->name, {topic->record.topic_id, index}, &answer->error_code};
            }
        }
    }
}

static size_t count_partitions(const struct write_txn_markers_request *in)
{
    size_t count = 0;
    EACH (marker, in->markers) {
        EACH (topic, marker->topics) {
            count += topic->partition_indexes.count;
        }
    }
    return count;
}

enum api_outcome api_write_txn_markers(struct log_access *access, struct request *request,
                                       const struct write_txn_markers_request *in,
                                       struct write_txn_markers_response *out)
{
    struct arena *arena = request_arena(request);
    const struct image_topic *shards = image_topic_by_name(access->image, TRANSACTIONS_TOPIC_NAME);
    struct write_txn_markers *state = ARENA_NEW(arena, struct write_txn_markers);
    state->access = access;
    state->request = request;
    state->aborts = arena_alloc(arena, count_partitions(in), sizeof *state->aborts);
    state->question_count = shards != NULL ? shards->record.partition_count : 0;
    state->questions = arena_alloc(arena, (size_t)state->question_count, sizeof *state->questions);
    state->waiter.wake = request_wake_task(request);
    EACH (marker, in->markers) {
        plan_aborts(state, request, marker,
                    write_txn_markers_response_marker_array_push(&out->markers, arena));
    }
    if (advance(state, false)) {
        return API_REPLY;
    }
    return request_park(request, (struct parking){resume, stop_waiting, state, ABORT_TIMEOUT_MS});
}
