/*
 * Produce. A request appends all its batches at once, in the order of its connection, and then lets
 * the next one pass while it waits for them to commit.
 */
#include "broker/api/log_apis.h"
#include "broker/partition/target.h"

enum {
    FIRST_VERSION_WITH_BATCHES = 3,
    FIRST_VERSION_WITH_ZSTD = 7,
};

/* An appended batch that has yet to commit. */
struct commit {
    struct append_receipt receipt;
    struct produce_response_partition *answer;
};

struct produce {
    struct log_access *access;
    const struct produce_request *in;
    struct produce_response *out;

    struct log_store_waiter room;
    bool is_appended;
    bool has_refusal;

    struct commit *commits;
    size_t commit_count;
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
    const struct leader_hint hint =
        target_hint(produce->access->image, topic, answer->index, error);
    if (hint.leader != NULL) {
        answer->current_leader.leader_id = hint.leader->broker_id;
        answer->current_leader.leader_epoch = hint.leader_epoch;
        ADD_HINTED_ENDPOINT(produce_response_endpoint, produce->out->node_endpoints, hint,
                            request_arena(request));
    }
}

static struct batch_verdict check_batch(struct log_access *access, struct request *request,
                                        const struct partition *partition, struct bytes produced,
                                        struct batch *batch)
{
    if (produced.size > (size_t)partition_settings(partition)->message_max_bytes) {
        return (struct batch_verdict){KAFKA_MESSAGE_TOO_LARGE,
                                      "the batch is larger than the topic's max.message.bytes"};
    }
    const struct batch_verdict verdict =
        batch_validate(produced, access->inflater, request_arena(request), batch);
    if (verdict.error == KAFKA_NONE && batch->header.codec == CODEC_ZSTD &&
        request_version(request) < FIRST_VERSION_WITH_ZSTD) {
        return (struct batch_verdict){KAFKA_UNSUPPORTED_COMPRESSION_TYPE,
                                      "zstd needs Produce version 7 or later"};
    }
    return verdict;
}

static enum kafka_error append_batch(struct produce *produce, struct request *request,
                                     struct bytes name, const struct image_topic *topic,
                                     const struct produce_request_partition *data,
                                     struct produce_response_partition *answer)
{
    /* A replica that does not lead is asked too, since it must remember whom it refused. */
    const struct target target =
        target_find(produce->access->partitions, topic, data->index, ANY_LEADER_EPOCH);
    if (target.partition == NULL) {
        partitions_note_stray(produce->access->partitions, (struct destination){name, data->index},
                              data->records.bytes);
        return target.error;
    }
    struct batch batch;
    const struct batch_verdict verdict =
        check_batch(produce->access, request, target.partition, data->records.bytes, &batch);
    if (verdict.error != KAFKA_NONE) {
        answer->error_message = bytes_of(verdict.reason);
        return verdict.error;
    }

    struct commit *commit = &produce->commits[produce->commit_count];
    const enum kafka_error error =
        partition_append(target.partition, &batch, produce->in->acks, &commit->receipt);
    if (partition_is_leader(target.partition)) {
        answer->log_start_offset = log_start_offset(partition_log(target.partition));
    }
    if (error != KAFKA_NONE) {
        return error;
    }
    answer->base_offset = commit->receipt.base_offset;
    if (produce->in->acks == ACKS_ALL || commit->receipt.is_duplicate) {
        commit->answer = answer;
        produce->commit_count++;
    }
    return KAFKA_NONE;
}

static enum kafka_error check_topic(const struct produce *produce, struct request *request,
                                    struct bytes name, const struct image_topic *topic)
{
    const int16_t acks = produce->in->acks;
    if (request_version(request) < FIRST_VERSION_WITH_BATCHES) {
        return KAFKA_UNSUPPORTED_VERSION;
    }
    if (!request_may(request, ACL_WRITE, acl_topic(name))) {
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (acks != ACKS_ALL && acks != ACKS_LEADER && acks != ACKS_NONE) {
        return KAFKA_INVALID_REQUIRED_ACKS;
    }
    return topic != NULL && topic->record.is_internal ? KAFKA_INVALID_TOPIC_EXCEPTION : KAFKA_NONE;
}

static void append_topic(struct produce *produce, struct request *request,
                         const struct produce_request_topic *data,
                         struct produce_response_topic *answers)
{
    struct arena *arena = request_arena(request);
    const struct image_topic *topic = image_topic_by_name(produce->access->image, data->name);
    const enum kafka_error topic_error = check_topic(produce, request, data->name, topic);

    answers->name = arena_copy(arena, data->name);
    produce_response_partition_array_alloc(&answers->partitions, arena, data->partitions.count);
    for (size_t i = 0; i < data->partitions.count; i++) {
        struct produce_response_partition *answer = &answers->partitions.items[i];
        answer->index = data->partitions.items[i].index;
        const enum kafka_error error = topic_error != KAFKA_NONE
                                           ? topic_error
                                           : append_batch(produce, request, data->name, topic,
                                                          &data->partitions.items[i], answer);
        if (error != KAFKA_NONE) {
            refuse(produce, request, topic, answer, error);
        }
    }
}

static void append_all(struct produce *produce, struct request *request)
{
    const struct produce_request *in = produce->in;
    struct arena *arena = request_arena(request);
    size_t batch_count = 0;
    EACH (topic, in->topics) {
        batch_count += topic->partitions.count;
    }
    produce->commits = arena_alloc(arena, batch_count, sizeof *produce->commits);
    produce_response_topic_array_alloc(&produce->out->topics, arena, in->topics.count);
    for (size_t i = 0; i < in->topics.count; i++) {
        append_topic(produce, request, &in->topics.items[i], &produce->out->topics.items[i]);
    }
    produce->is_appended = true;
    request_release_frame(request);
    request_let_pass(request);
}

/* The answer needs every batch, so waiting for one at a time loses nothing. True when all are in.
 */
static bool settle_commits(struct produce *produce, struct request *request, bool is_out_of_time)
{
    for (; produce->settled_count < produce->commit_count; produce->settled_count++) {
        const struct commit *commit = &produce->commits[produce->settled_count];
        struct partition *partition =
            partitions_find(produce->access->partitions, commit->receipt.id);
        const enum commit_status status = partition_commit_status(partition, &commit->receipt);
        if (status == COMMIT_PENDING && !is_out_of_time) {
            produce->waiter.offset = commit->receipt.end_offset;
            partition_await(partition, &produce->waiter);
            return false;
        }
        if (status != COMMIT_DONE) {
            refuse(produce, request,
                   image_topic_by_id(produce->access->image, commit->receipt.id.topic_id),
                   commit->answer,
                   status == COMMIT_PENDING ? KAFKA_REQUEST_TIMED_OUT
                                            : KAFKA_NOT_LEADER_OR_FOLLOWER);
        }
    }
    return true;
}

/* Any partition of the request that this broker leads, or NULL. */
static struct partition *find_led_partition(const struct produce *produce)
{
    const struct log_access *access = produce->access;
    EACH (data, produce->in->topics) {
        const struct image_topic *topic = image_topic_by_name(access->image, data->name);
        EACH (partition, data->partitions) {
            const struct target target =
                target_find(access->partitions, topic, partition->index, ANY_LEADER_EPOCH);
            if (target.error == KAFKA_NONE) {
                return target.partition;
            }
        }
    }
    return NULL;
}

/* A request that can only be refused need not wait: the disk may be why its leader was deposed. */
static bool must_wait_for_room(struct produce *produce)
{
    struct log_store *logs = produce->access->logs;
    if (log_store_has_failed(logs) || log_store_has_room(logs, &produce->room)) {
        return false;
    }
    struct partition *led = find_led_partition(produce);
    if (led == NULL) {
        list_remove(&produce->room.node);
        return false;
    }
    produce->waiter.offset = INT64_MAX; /* So only the end of that leadership wakes it. */
    partition_await(led, &produce->waiter);
    return true;
}

/* True when the request is finished. */
static bool advance(struct produce *produce, struct request *request, bool is_out_of_time)
{
    if (!produce->is_appended) {
        if (must_wait_for_room(produce)) {
            return false;
        }
        append_all(produce, request);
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
    /* The disk has taken nothing for the whole timeout. Later requests must not overtake this. */
    return request_expired(request) ? API_DISCONNECT : request_keep_waiting(request);
}

static void release(void *state)
{
    struct produce *produce = state;
    list_remove(&produce->room.node);
    waiter_cancel(&produce->waiter);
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
    produce->room.wake = request_wake_task(request);
    produce->waiter.wake = request_wake_task(request);
    if (advance(produce, request, false)) {
        return conclude(produce);
    }
    /* A client's timeout is for replication, and may be 0 if it does not wait for that. */
    const int64_t timeout_ms =
        produce->is_appended ? in->timeout_ms : MAX(in->timeout_ms, ROOM_TIMEOUT_MS);
    return request_park(request, (struct parking){resume, release, produce, timeout_ms});
}
