/*
 * Produce. A request appends its batches, in the order of its connection, and then lets the next
 * one pass while it waits for them to commit.
 */
#include "broker/api/appraisal.h"
#include "broker/api/enlistment.h"
#include "broker/api/log_apis.h"
#include "broker/api/txn_request.h"
#include "broker/partition/target.h"

enum {
    FIRST_VERSION_WITH_BATCHES = 3,
    FIRST_VERSION_WITH_TOPIC_IDS = 13,
};

/* An appended batch that has yet to commit, or a refused one whose probe has. */
struct pending_batch {
    struct append_receipt receipt;
    struct produce_response_partition *answer;
};

struct produce {
    struct log_access *access;
    const struct produce_request *in;
    struct produce_response *out;

    bool uses_topic_ids;

    struct enlistment *enlistment; /* NULL without a transactional id that the client may use. */
    struct log_store_waiter room;

    /* The batch in hand. */
    size_t topic;
    size_t partition;
    struct appraisal appraisal;

    bool is_appended;
    bool has_refusal;

    struct pending_batch *pending;
    size_t pending_count;
    size_t settled_count;
    struct waiter waiter;
};

static void refuse(struct produce *produce, struct request *request,
                   const struct image_topic *topic, struct produce_response_partition *answer,
                   enum kafka_error error)
{
    produce->has_refusal = true;
    answer->error_code = error;
    answer->base_offset = -1;
    answer->log_append_time_ms = NO_TIMESTAMP;
    const struct leader_hint hint =
        target_hint(produce->access->image, topic, answer->index, error, request_listener(request));
    if (hint.leader != NULL) {
        answer->current_leader.leader_id = hint.leader->broker_id;
        answer->current_leader.leader_epoch = hint.leader_epoch;
        ADD_HINTED_ENDPOINT(produce_response_endpoint, produce->out->node_endpoints, hint,
                            request_arena(request));
    }
}

/*
 * These end a producer, and say that the log lacks its earlier batch or marker, which a successor
 * may have. So they stand only once the followers have shown that there is none.
 */
static enum kafka_error confirm_refusal(struct produce *produce, struct partition *partition,
                                        enum kafka_error refusal, bool is_transactional,
                                        struct produce_response_partition *answer)
{
    if (refusal != KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER &&
        (refusal != KAFKA_INVALID_TXN_STATE || is_transactional)) {
        return refusal;
    }
    struct pending_batch *pending = &produce->pending[produce->pending_count];
    const enum kafka_error error = partition_probe(partition, &pending->receipt);
    if (error != KAFKA_NONE) {
        return error;
    }
    pending->answer = answer;
    produce->pending_count++;
    return refusal;
}

static enum kafka_error append_batch(struct produce *produce, struct partition *partition,
                                     const struct finding *finding,
                                     struct produce_response_partition *answer)
{
    if (finding->verdict.error != KAFKA_NONE) {
        answer->error_message = bytes_of(finding->verdict.reason);
        return finding->verdict.error;
    }
    struct pending_batch *pending = &produce->pending[produce->pending_count];
    const bool is_transactional = finding->batch.header.is_transactional;
    const enum kafka_error error =
        is_transactional
            ? enlistment_append(produce->enlistment, partition, &finding->batch, &pending->receipt,
                                &answer->error_message)
            : partition_append(partition, &finding->batch, produce->in->acks, &pending->receipt);
    if (partition_is_leader(partition)) {
        answer->log_start_offset = log_start_offset(partition_log(partition));
    }
    if (error != KAFKA_NONE) {
        return confirm_refusal(produce, partition, error, is_transactional, answer);
    }
    answer->base_offset = pending->receipt.base_offset;
    answer->log_append_time_ms = pending->receipt.timestamp_ms;
    /* A producer goes on to commit what was acknowledged, so none of that may be lost. */
    if (produce->in->acks == ACKS_ALL || pending->receipt.is_duplicate || is_transactional) {
        pending->answer = answer;
        produce->pending_count++;
    }
    return KAFKA_NONE;
}

/* False if it must be called again, when the request is woken. */
static bool take_batch(struct produce *produce, struct request *request, struct bytes name,
                       const struct image_topic *topic,
                       const struct produce_request_partition *data,
                       struct produce_response_partition *answer)
{
    struct partitions *partitions = produce->access->partitions;
    const struct target target = target_find(partitions, topic, data->index, ANY_LEADER_EPOCH);
    enum kafka_error error = target.error;
    struct finding finding = {0};

    /* A replica that does not lead is asked too, since it must remember whom it refused. */
    if (target.partition == NULL) {
        partitions_note_stray(partitions, (struct destination){name, data->index},
                              data->records.bytes);
    } else if (appraisal_check(&produce->appraisal, target.partition, data->records.bytes,
                               &finding)) {
        error = append_batch(produce, target.partition, &finding, answer);
    } else {
        return false;
    }
    EACH (culprit, finding.culprits) {
        *produce_response_record_error_array_push(&answer->record_errors, request_arena(request)) =
            (struct produce_response_record_error){*culprit, answer->error_message};
    }
    if (error != KAFKA_NONE) {
        refuse(produce, request, topic, answer, error);
    }
    return true;
}

static const struct image_topic *find_topic(const struct produce *produce,
                                            const struct produce_request_topic *data)
{
    const struct image *image = produce->access->image;
    return produce->uses_topic_ids ? image_topic_by_id(image, data->topic_id)
                                   : image_topic_by_name(image, data->name);
}

static enum kafka_error check_topic(const struct produce *produce, struct request *request,
                                    struct bytes name, const struct image_topic *topic)
{
    const int16_t acks = produce->in->acks;
    if (request_version(request) < FIRST_VERSION_WITH_BATCHES) {
        return KAFKA_UNSUPPORTED_VERSION;
    }
    if (topic == NULL && produce->uses_topic_ids) {
        return KAFKA_UNKNOWN_TOPIC_ID;
    }
    if (!request_may(request, ACL_WRITE, acl_topic(name))) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (acks != ACKS_ALL && acks != ACKS_LEADER && acks != ACKS_NONE) {
        return KAFKA_INVALID_REQUIRED_ACKS;
    }
    return topic != NULL && topic->record.is_internal ? KAFKA_INVALID_TOPIC_EXCEPTION : KAFKA_NONE;
}

static bool append_topic(struct produce *produce, struct request *request,
                         const struct produce_request_topic *data,
                         struct produce_response_topic *answers)
{
    const struct image_topic *topic = find_topic(produce, data);
    const struct bytes name = topic != NULL ? topic->record.name : data->name;
    const enum kafka_error error = check_topic(produce, request, name, topic);
    for (; produce->partition < data->partitions.count; produce->partition++) {
        const struct produce_request_partition *batch = &data->partitions.items[produce->partition];
        struct produce_response_partition *answer = &answers->partitions.items[produce->partition];
        answer->index = batch->index;
        if (error == KAFKA_UNKNOWN_TOPIC_ID) {
            partitions_note_stray(produce->access->partitions,
                                  (struct destination){uuid_bytes(&data->topic_id), batch->index},
                                  batch->records.bytes);
        }
        if (error != KAFKA_NONE) {
            refuse(produce, request, topic, answer, error);
        } else if (!take_batch(produce, request, name, topic, batch, answer)) {
            return false;
        }
        appraisal_move_on(&produce->appraisal);
    }
    return true;
}

/* False if it has stopped at a batch that needs an inspection. */
static bool append_all(struct produce *produce, struct request *request)
{
    for (; produce->topic < produce->in->topics.count; produce->topic++, produce->partition = 0) {
        if (!append_topic(produce, request, &produce->in->topics.items[produce->topic],
                          &produce->out->topics.items[produce->topic])) {
            return false;
        }
    }
    produce->is_appended = true;
    enlistment_close(&produce->enlistment);
    request_release_frame(request);
    request_let_pass(request);
    return true;
}

static void enlist(struct produce *produce, struct request *request)
{
    EACH (data, produce->in->topics) {
        const struct image_topic *topic = find_topic(produce, data);
        if (topic == NULL ||
            check_topic(produce, request, topic->record.name, topic) != KAFKA_NONE) {
            continue;
        }
        EACH (batch, data->partitions) {
            const struct target target =
                target_find(produce->access->partitions, topic, batch->index, ANY_LEADER_EPOCH);
            if (target.error == KAFKA_NONE) {
                enlistment_note(produce->enlistment, target.partition, batch->records.bytes);
            }
        }
    }
    enlistment_ask(produce->enlistment, produce->access->post);
}

static void lay_out_answers(struct produce *produce, struct arena *arena)
{
    size_t batch_count = 0;
    produce_response_topic_array_alloc(&produce->out->topics, arena, produce->in->topics.count);
    for (size_t i = 0; i < produce->in->topics.count; i++) {
        const struct produce_request_topic *data = &produce->in->topics.items[i];
        struct produce_response_topic *answers = &produce->out->topics.items[i];
        answers->name = arena_copy(arena, data->name);
        answers->topic_id = data->topic_id;
        produce_response_partition_array_alloc(&answers->partitions, arena, data->partitions.count);
        batch_count += data->partitions.count;
    }
    produce->pending = arena_alloc(arena, batch_count, sizeof *produce->pending);
}

/* True when all are in. The answer needs every batch, so it waits for one at a time. */
static bool settle_commits(struct produce *produce, struct request *request, bool is_out_of_time)
{
    for (; produce->settled_count < produce->pending_count; produce->settled_count++) {
        const struct pending_batch *pending = &produce->pending[produce->settled_count];
        struct partition *partition =
            partitions_find(produce->access->partitions, pending->receipt.id);
        const enum commit_status status = partition_commit_status(partition, &pending->receipt);
        if (status == COMMIT_PENDING && !is_out_of_time) {
            partition_await_commit(partition, &pending->receipt, &produce->waiter);
            return false;
        }
        if (status != COMMIT_DONE) {
            refuse(produce, request,
                   image_topic_by_id(produce->access->image, pending->receipt.id.topic_id),
                   pending->answer,
                   status == COMMIT_PENDING ? KAFKA_REQUEST_TIMED_OUT
                                            : KAFKA_NOT_LEADER_OR_FOLLOWER);
        }
    }
    return true;
}

/* Any partition of the request that this broker leads, in a store that is crowded; or NULL. */
static struct partition *find_crowded_partition(const struct produce *produce)
{
    const struct log_access *access = produce->access;
    EACH (data, produce->in->topics) {
        const struct image_topic *topic = find_topic(produce, data);
        EACH (partition, data->partitions) {
            const struct target target =
                target_find(access->partitions, topic, partition->index, ANY_LEADER_EPOCH);
            if (target.error == KAFKA_NONE &&
                log_store_is_crowded(log_store_of(partition_log(target.partition)))) {
                return target.partition;
            }
        }
    }
    return NULL;
}

/* A request that can only be refused need not wait: the disk may be why its leader was deposed. */
static bool must_wait_for_room(struct produce *produce)
{
    list_remove(&produce->room.node);
    struct partition *led =
        log_dirs_are_crowded(produce->access->logs) ? find_crowded_partition(produce) : NULL;
    if (led == NULL || log_store_has_room(log_store_of(partition_log(led)), &produce->room)) {
        return false;
    }
    produce->waiter.offset = INT64_MAX; /* So only the end of that leadership wakes it. */
    partition_await(led, &produce->waiter);
    return true;
}

/* An inspection can make a batch far larger than it came, so room is asked for after each. */
static bool must_wait_to_append(struct produce *produce)
{
    return (produce->enlistment != NULL && enlistment_is_pending(produce->enlistment)) ||
           appraisal_is_pending(&produce->appraisal) || must_wait_for_room(produce);
}

/* True when the request is finished. */
static bool advance(struct produce *produce, struct request *request, bool is_out_of_time)
{
    if (!produce->is_appended && (must_wait_to_append(produce) || !append_all(produce, request))) {
        return false;
    }
    return produce->in->acks == ACKS_NONE || settle_commits(produce, request, is_out_of_time);
}

static enum api_outcome conclude(const struct produce *produce)
{
    if (produce->in->acks != ACKS_NONE) {
        return API_REPLY;
    }
    /* Losing its connection is how a client that reads no answers learns to look for the leader. */
    return produce->has_refusal ? API_DISCONNECT : API_SILENT;
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct produce *produce = state;
    if (advance(produce, request, request_expired(request))) {
        return conclude(produce);
    }
    /* It could not be appended in all that time, and later requests must not overtake this. */
    return request_expired(request) ? API_DISCONNECT : request_keep_waiting(request);
}

static void release(void *state)
{
    struct produce *produce = state;
    list_remove(&produce->room.node);
    waiter_cancel(&produce->waiter);
    enlistment_close(&produce->enlistment);
    appraisal_deinit(&produce->appraisal);
}

enum api_outcome api_produce(struct log_access *access, struct request *request,
                             const struct produce_request *in, struct produce_response *out)
{
    enum {
        ROOM_TIMEOUT_MS = 30000
    };
    if (request_version(request) < FIRST_VERSION_WITH_BATCHES) {
        request_complain(request, "Produce versions 0 to 2 carry message formats that Ballast does "
                                  "not store; the client must speak Kafka 0.11 or later");
    }
    struct produce *produce = ARENA_NEW(request_arena(request), struct produce);
    produce->access = access;
    produce->in = in;
    produce->out = out;
    appraisal_init(&produce->appraisal, access->inspector, request);
    produce->uses_topic_ids = request_version(request) >= FIRST_VERSION_WITH_TOPIC_IDS;
    produce->room.wake = request_wake_task(request);
    produce->waiter.wake = request_wake_task(request);
    lay_out_answers(produce, request_arena(request));
    if (in->transactional_id.size > 0 && txn_request_may_write(request, in->transactional_id)) {
        produce->enlistment = enlistment_open(request, in->transactional_id);
        enlist(produce, request);
    }
    if (advance(produce, request, false)) {
        return conclude(produce);
    }
    /* A client's timeout is for replication, and may be 0 if it does not wait for that. */
    const int64_t timeout_ms =
        produce->is_appended ? in->timeout_ms : MAX(in->timeout_ms, ROOM_TIMEOUT_MS);
    return request_park(request, (struct parking){resume, release, produce, timeout_ms});
}
