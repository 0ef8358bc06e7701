#include "broker/api/group_apis.h"

#define FIRST_VERSION_WITH_MEMBER_EPOCH 9
#define FIRST_VERSION_WITH_TOPIC_IDS 10

/* The write has a deadline of its own. */
#define PARKING_TIMEOUT_MS INT32_MAX

struct commit {
    struct offset_commit_response *out;
    struct offset_entry *entries; /* Those of the partitions that have no error yet. */
    size_t entry_count;
    struct shard_write write;
};

static size_t count_partitions(const struct offset_commit_request *in)
{
    size_t count = 0;
    EACH (topic, in->topics) {
        count += topic->partitions.count;
    }
    return count;
}

/* -1 unless an old version asks for a retention of its own. */
static int64_t expire_timestamp_ms(const struct offset_commit_request *in, int64_t wall_ms)
{
    if (in->retention_time_ms == -1) {
        return -1;
    }
    return wall_ms + MIN(MAX(in->retention_time_ms, 0), INT64_MAX - wall_ms);
}

/* Adds the topic to the response, and its acceptable partitions to the entries. */
static void take_topic(const struct groups *groups, struct request *request,
                       const struct offset_commit_request *in,
                       const struct offset_commit_request_topic *asked, enum kafka_error refusal,
                       struct commit *commit)
{
    struct arena *arena = request_arena(request);
    const bool is_by_id = request_version(request) >= FIRST_VERSION_WITH_TOPIC_IDS;
    const struct image_topic *topic = is_by_id
                                          ? image_topic_by_id(groups_image(groups), asked->topic_id)
                                          : image_topic_by_name(groups_image(groups), asked->name);
    const struct bytes name = topic != NULL ? topic->record.name : asked->name;
    if (refusal == KAFKA_NONE && is_by_id && topic == NULL) {
        refusal = KAFKA_UNKNOWN_TOPIC_ID;
    } else if (refusal == KAFKA_NONE && !request_may(request, ACL_READ, acl_topic(name))) {
        refusal = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    const int64_t wall_ms = loop_wall_ms(request_loop(request));
    struct offset_commit_response_topic *answer =
        offset_commit_response_topic_array_push(&commit->out->topics, arena);
    answer->name = asked->name;
    answer->topic_id = asked->topic_id;

    EACH (partition, asked->partitions) {
        struct offset_entry entry = {
            .key = {in->group_id, name, partition->partition_index},
            .value =
                {
                    .offset = partition->committed_offset,
                    .leader_epoch = partition->committed_leader_epoch,
                    .metadata = partition->committed_metadata,
                    .commit_timestamp_ms =
                        partition->commit_timestamp >= 0 ? partition->commit_timestamp : wall_ms,
                    .expire_timestamp_ms = expire_timestamp_ms(in, wall_ms),
                },
        };
        const enum kafka_error error =
            refusal != KAFKA_NONE ? refusal : groups_check_offset(groups, topic, &entry);
        if (error == KAFKA_NONE) {
            commit->entries[commit->entry_count++] = entry;
        }
        *offset_commit_response_partition_array_push(&answer->partitions, arena) =
            (struct offset_commit_response_partition){partition->partition_index, error};
    }
}

/* The entries share one fate. */
static enum api_outcome finish(struct commit *commit, const struct request *request,
                               enum kafka_error error)
{
    if (error == KAFKA_MESSAGE_TOO_LARGE) {
        error = KAFKA_INVALID_COMMIT_OFFSET_SIZE;
    } else if (error == KAFKA_GROUP_ID_NOT_FOUND &&
               request_version(request) < FIRST_VERSION_WITH_MEMBER_EPOCH) {
        error = KAFKA_ILLEGAL_GENERATION;
    }
    EACH (topic, commit->out->topics) {
        EACH (partition, topic->partitions) {
            if (partition->error_code == KAFKA_NONE) {
                partition->error_code = error;
            }
        }
    }
    return API_REPLY;
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct commit *commit = state;
    if (commit->write.is_done) {
        return finish(commit, request, commit->write.error);
    }
    return request_expired(request) ? finish(commit, request, KAFKA_COORDINATOR_NOT_AVAILABLE)
                                    : request_keep_waiting(request);
}

static void release(void *state)
{
    shard_write_cancel(&((struct commit *)state)->write);
}

enum api_outcome api_offset_commit(struct groups *groups, struct request *request,
                                   const struct offset_commit_request *in,
                                   struct offset_commit_response *out)
{
    const size_t partition_count = count_partitions(in);
    struct arena *arena = request_arena(request);
    struct commit *commit = ARENA_NEW(arena, struct commit);
    commit->out = out;
    commit->entries = arena_alloc(arena, partition_count, sizeof(struct offset_entry));

    /* A broker that has just started knows no topics, yet must send the client elsewhere. */
    const struct group *group = NULL;
    const enum kafka_error refusal = request_may(request, ACL_READ, acl_group(in->group_id))
                                         ? groups_find(groups, in->group_id, &group)
                                         : KAFKA_GROUP_AUTHORIZATION_FAILED;
    EACH (topic, in->topics) {
        take_topic(groups, request, in, topic, refusal, commit);
    }
    if (commit->entry_count == 0) {
        return API_REPLY;
    }

    const struct member_claim claim = {
        .group_id = in->group_id,
        .member_id = in->member_id,
        .instance_id = in->group_instance_id,
        .generation = in->generation_id_or_member_epoch,
        .knows_member_epochs = request_version(request) >= FIRST_VERSION_WITH_MEMBER_EPOCH,
    };
    commit->write.wake = request_wake_task(request);
    const enum kafka_error error =
        groups_commit(groups, &claim, commit->entries, commit->entry_count, &commit->write);
    if (error != KAFKA_NONE) {
        return finish(commit, request, error);
    }
    request_let_pass(request);
    return request_park(request, (struct parking){resume, release, commit, PARKING_TIMEOUT_MS});
}
