/* DeleteRecords. All partitions begin at once, and the answer waits for their in-sync replicas. */
#include "broker/api/log_apis.h"
#include "broker/cluster/forward.h"
#include "broker/partition/partition_key.h"
#include "broker/partition/target.h"

enum {
    ASK_HIGH_WATERMARK = -1
};

struct deletion {
    struct bytes topic_name;
    struct log_id id;
    int32_t leader_epoch;
    int64_t offset;
    struct delete_records_response_partition *answer;
};

struct delete_records {
    struct partitions *partitions;
    struct deletion *deletions;
    size_t count;
    size_t settled_count;
    struct waiter waiter;
};

static enum kafka_error begin(struct partition *partition, int64_t asked, struct deletion *deletion)
{
    if ((partition_settings(partition)->cleanup_policy & CLEANUP_DELETE) == 0) {
        return KAFKA_POLICY_VIOLATION;
    }
    const int64_t watermark = partition_high_watermark(partition);
    const int64_t offset = asked == ASK_HIGH_WATERMARK ? watermark : asked;

    /* A new leader's watermark may be lower than one that the client has seen. It will retry. */
    if (watermark < partition_epoch_start(partition) &&
        (asked == ASK_HIGH_WATERMARK || offset > watermark)) {
        return KAFKA_LEADER_NOT_AVAILABLE;
    }
    if (offset < 0 || offset > watermark) {
        return KAFKA_OFFSET_OUT_OF_RANGE;
    }
    partition_delete_before(partition, offset);
    deletion->id = partition_id(partition);
    deletion->leader_epoch = partition_leader_epoch(partition);
    deletion->offset = offset;
    return KAFKA_NONE;
}

static void begin_topic(struct delete_records *state, const struct log_access *access,
                        struct request *request, const struct delete_records_request_topic *asked,
                        struct delete_records_response_topic *answers)
{
    const bool is_allowed = request_may(request, ACL_DELETE, acl_topic(asked->name));
    const struct image_topic *topic = image_topic_by_name(access->image, asked->name);
    answers->name = asked->name;
    delete_records_response_partition_array_alloc(&answers->partitions, request_arena(request),
                                                  asked->partitions.count);
    for (size_t i = 0; i < asked->partitions.count; i++) {
        const struct delete_records_request_partition *question = &asked->partitions.items[i];
        const struct target target =
            target_find(access->partitions, topic, question->partition_index, ANY_LEADER_EPOCH);
        struct deletion *deletion = &state->deletions[state->count];
        struct delete_records_response_partition *answer = &answers->partitions.items[i];
        answer->partition_index = question->partition_index;
        answer->low_watermark = -1;
        if (!is_allowed) {
            answer->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        } else if (topic != NULL && topic->record.is_internal) {
            answer->error_code = KAFKA_INVALID_TOPIC_EXCEPTION;
        } else if (target.error != KAFKA_NONE) {
            answer->error_code = target.error;
        } else {
            answer->error_code = begin(target.partition, question->offset, deletion);
        }
        deletion->topic_name = asked->name;
        deletion->answer = answer;
        state->count += answer->error_code == KAFKA_NONE;
    }
}

/* A partition that the request repeats gets one line, for its highest offset. */
static void audit(const struct delete_records *state, const struct request *request)
{
    struct map furthest = {0};
    for (size_t i = 0; i < state->count; i++) {
        struct deletion *deletion = &state->deletions[i];
        const struct deletion *earlier = map_get(&furthest, PARTITION_KEY(deletion->id));
        if (earlier == NULL || earlier->offset < deletion->offset) {
            map_put(&furthest, PARTITION_KEY(deletion->id), deletion);
        }
    }
    MAP_EACH (entry, &furthest) {
        const struct deletion *deletion = entry->value;
        request_audit(request, KAFKA_NONE, "delete the records of %.*s-%d before offset %jd",
                      BYTES_ARG(deletion->topic_name), deletion->id.index,
                      (intmax_t)deletion->offset);
    }
    map_deinit(&furthest);
}

/* True when every deletion has its answer. */
static bool settle(struct delete_records *state, bool is_out_of_time)
{
    for (; state->settled_count < state->count; state->settled_count++) {
        const struct deletion *deletion = &state->deletions[state->settled_count];
        struct partition *partition = partitions_find(state->partitions, deletion->id);
        if (partition == NULL || !partition_is_leader(partition) ||
            partition_leader_epoch(partition) != deletion->leader_epoch) {
            deletion->answer->error_code = KAFKA_NOT_LEADER_OR_FOLLOWER;
        } else if (partition_has_deleted(partition, deletion->offset, &state->waiter)) {
            deletion->answer->low_watermark = log_start_offset(partition_log(partition));
        } else if (is_out_of_time) {
            deletion->answer->error_code = KAFKA_REQUEST_TIMED_OUT;
        } else {
            return false;
        }
    }
    return true;
}

static enum api_outcome resume(void *state, struct request *request)
{
    return settle(state, request_expired(request)) ? API_REPLY : request_keep_waiting(request);
}

static void release(void *state)
{
    waiter_cancel(&((struct delete_records *)state)->waiter);
}

enum api_outcome api_delete_records(struct log_access *access, struct request *request,
                                    const struct delete_records_request *in,
                                    struct delete_records_response *out)
{
    struct arena *arena = request_arena(request);
    size_t count = 0;
    EACH (topic, in->topics) {
        count += topic->partitions.count;
    }
    struct delete_records *state = ARENA_NEW(arena, struct delete_records);
    state->partitions = access->partitions;
    state->deletions = arena_alloc(arena, count, sizeof *state->deletions);
    state->waiter.wake = request_wake_task(request);

    delete_records_response_topic_array_alloc(&out->topics, arena, in->topics.count);
    for (size_t i = 0; i < in->topics.count; i++) {
        begin_topic(state, access, request, &in->topics.items[i], &out->topics.items[i]);
    }
    audit(state, request);
    if (settle(state, false)) {
        return API_REPLY;
    }
    return request_park(
        request, (struct parking){resume, release, state, forward_timeout_ms(in->timeout_ms)});
}
