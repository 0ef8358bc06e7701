#include "broker/api/commit.h"
#include "broker/api/group_apis.h"

#define FIRST_VERSION_WITH_MEMBER_EPOCH 9
#define FIRST_VERSION_WITH_TOPIC_IDS 10

/* The write has a deadline of its own. */
#define PARKING_TIMEOUT_MS INT32_MAX

/* -1 unless an old version asks for a retention of its own. */
static int64_t expire_timestamp_ms(const struct offset_commit_request *in, int64_t wall_ms)
{
    if (in->retention_time_ms == -1) {
        return -1;
    }
    return wall_ms + MIN(MAX(in->retention_time_ms, 0), INT64_MAX - wall_ms);
}

static void take_topic(struct commit *commit, const struct offset_commit_request *in,
                       const struct offset_commit_request_topic *asked,
                       struct offset_commit_response_topic *answer)
{
    struct request *request = commit->request;
    const struct commit_topic topic = request_version(request) >= FIRST_VERSION_WITH_TOPIC_IDS
                                          ? commit_topic_by_id(commit, asked->topic_id)
                                          : commit_topic_named(commit, asked->name);
    const int64_t wall_ms = loop_wall_ms(request_loop(request));
    answer->name = asked->name;
    answer->topic_id = asked->topic_id;
    offset_commit_response_partition_array_alloc(&answer->partitions, request_arena(request),
                                                 asked->partitions.count);
    struct offset_commit_response_partition *result = answer->partitions.items;
    EACH (partition, asked->partitions) {
        const struct offset_value value = {
            .offset = partition->committed_offset,
            .leader_epoch = partition->committed_leader_epoch,
            .metadata = partition->committed_metadata,
            .commit_timestamp_ms =
                partition->commit_timestamp >= 0 ? partition->commit_timestamp : wall_ms,
            .expire_timestamp_ms = expire_timestamp_ms(in, wall_ms),
        };
        result->partition_index = partition->partition_index;
        commit_add(commit, &topic, partition->partition_index, value, &result->error_code);
        result++;
    }
}

static enum api_outcome finish(const struct commit *commit)
{
    const enum kafka_error error = commit->write.error;
    const bool is_unknown_to_client =
        error == KAFKA_GROUP_ID_NOT_FOUND && !commit->claim.knows_member_epochs;
    return commit_finish(commit, is_unknown_to_client ? KAFKA_ILLEGAL_GENERATION : error);
}

static enum api_outcome resume(void *state, struct request *request)
{
    const struct commit *commit = state;
    if (commit->write.is_done) {
        return finish(commit);
    }
    return request_expired(request) ? commit_finish(commit, KAFKA_COORDINATOR_NOT_AVAILABLE)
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
    const struct member_claim claim = {
        .group_id = in->group_id,
        .member_id = in->member_id,
        .instance_id = in->group_instance_id,
        .generation = in->generation_id_or_member_epoch,
        .knows_member_epochs = request_version(request) >= FIRST_VERSION_WITH_MEMBER_EPOCH,
    };
    size_t partition_count = 0;
    EACH (topic, in->topics) {
        partition_count += topic->partitions.count;
    }
    struct arena *arena = request_arena(request);
    struct commit *commit = ARENA_NEW(arena, struct commit);
    commit_init(commit, groups, request, claim, partition_count);
    EACH (topic, in->topics) {
        take_topic(commit, in, topic, offset_commit_response_topic_array_push(&out->topics, arena));
    }
    if (commit->count == 0) {
        return API_REPLY;
    }
    commit_submit(commit);
    if (commit->write.is_done) {
        return finish(commit);
    }
    request_let_pass(request);
    return request_park(request, (struct parking){resume, release, commit, PARKING_TIMEOUT_MS});
}
