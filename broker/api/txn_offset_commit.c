/*
 * A commit that is part of a producer's transaction. Like its records in any other partition, the
 * first needs the consent of the transaction's coordinator. The member is checked after that, as
 * the offsets are appended, so that no rebalance can come in between.
 */
#include "broker/api/commit.h"
#include "broker/api/group_apis.h"
#include "broker/api/txn_request.h"
#include "broker/txn/post/question.h"

#define FIRST_VERSION_THAT_RETRIES_A_LOAD 2
#define FIRST_VERSION_WITH_ABORTABLE_ERROR 4
#define FIRST_VERSION_THAT_ADDS 5
#define FIRST_VERSION_WITH_TOPIC_IDS 6 /* And with the consumer protocol's errors. */

/* The question and the write have deadlines of their own. */
#define PARKING_TIMEOUT_MS INT32_MAX

struct txn_commit {
    struct commit commit;
    struct shard_producer producer;
    struct txn_partition partition; /* Of the offsets topic. */
    struct txn_question question;
    bool is_asking;
};

static enum kafka_error in_terms_of(int16_t version, enum kafka_error error)
{
    if (error == KAFKA_GROUP_ID_NOT_FOUND || error == KAFKA_STALE_MEMBER_EPOCH) {
        return version >= FIRST_VERSION_WITH_TOPIC_IDS ? error : KAFKA_ILLEGAL_GENERATION;
    }
    /* Older clients take the first of these for fatal, and the oldest both. */
    if ((error == KAFKA_CONCURRENT_TRANSACTIONS || error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS) &&
        version < FIRST_VERSION_THAT_ADDS) {
        return version >= FIRST_VERSION_THAT_RETRIES_A_LOAD ? KAFKA_COORDINATOR_LOAD_IN_PROGRESS
                                                            : KAFKA_COORDINATOR_NOT_AVAILABLE;
    }
    return txn_request_write_error(error, version >= FIRST_VERSION_WITH_ABORTABLE_ERROR);
}

static enum api_outcome finish(const struct commit *commit, enum kafka_error error)
{
    return commit_finish(commit, in_terms_of(request_version(commit->request), error));
}

static enum api_outcome resume(void *state, struct request *request)
{
    struct txn_commit *txn = state;
    struct commit *commit = &txn->commit;
    if (txn->is_asking && txn->question.is_answered) {
        txn->is_asking = false;
        if (txn->question.error != KAFKA_NONE) {
            return finish(commit, txn->question.error);
        }
        txn->producer.consent = txn_question_consent(&txn->question, txn->producer.consent);
        commit_submit(commit);
    }
    if (commit->write.is_done) {
        return finish(commit, commit->write.error);
    }
    return request_expired(request) ? finish(commit, KAFKA_COORDINATOR_NOT_AVAILABLE)
                                    : request_keep_waiting(request);
}

static void release(void *state)
{
    struct txn_commit *txn = state;
    txn_question_cancel(&txn->question);
    shard_write_cancel(&txn->commit.write);
}

static void take_topic(struct commit *commit, const struct txn_offset_commit_request_topic *asked,
                       struct txn_offset_commit_response_topic *answer)
{
    struct request *request = commit->request;
    const struct commit_topic topic = request_version(request) >= FIRST_VERSION_WITH_TOPIC_IDS
                                          ? commit_topic_by_id(commit, asked->topic_id)
                                          : commit_topic_named(commit, asked->name);
    answer->name = asked->name;
    answer->topic_id = asked->topic_id;
    txn_offset_commit_response_partition_array_alloc(&answer->partitions, request_arena(request),
                                                     asked->partitions.count);
    struct txn_offset_commit_response_partition *result = answer->partitions.items;
    EACH (partition, asked->partitions) {
        const struct offset_value value = {
            .offset = partition->committed_offset,
            .leader_epoch = partition->committed_leader_epoch,
            .metadata = partition->committed_metadata,
            .commit_timestamp_ms = loop_wall_ms(request_loop(request)),
            .expire_timestamp_ms = -1,
        };
        result->partition_index = partition->partition_index;
        commit_add(commit, &topic, partition->partition_index, value, &result->error_code);
        result++;
    }
}

static struct txn_commit *take_request(struct groups *groups, struct request *request,
                                       const struct txn_offset_commit_request *in,
                                       struct txn_offset_commit_response *out)
{
    struct arena *arena = request_arena(request);
    struct txn_commit *txn = ARENA_NEW(arena, struct txn_commit);
    txn->producer = (struct shard_producer){.id = in->producer_id, .epoch = in->producer_epoch};
    const struct member_claim claim = {
        .group_id = in->group_id,
        .member_id = in->member_id,
        .instance_id = in->group_instance_id,
        .generation = in->generation_id_or_member_epoch,
        .knows_member_epochs = true,
        .producer = &txn->producer,
    };
    size_t partition_count = 0;
    EACH (topic, in->topics) {
        partition_count += topic->partitions.count;
    }
    struct commit *commit = &txn->commit;
    commit_init(commit, groups, request, claim, partition_count);
    if (!txn_request_may_write(request, in->transactional_id)) {
        commit->refusal = KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    } else if (in->group_id.size == 0 && commit->refusal != KAFKA_GROUP_AUTHORIZATION_FAILED) {
        commit->refusal = KAFKA_INVALID_GROUP_ID;
    }
    commit->refusal = in_terms_of(request_version(request), commit->refusal);
    EACH (topic, in->topics) {
        take_topic(commit, topic, txn_offset_commit_response_topic_array_push(&out->topics, arena));
    }
    return txn;
}

static void ask(struct txn_commit *txn, struct post *post, struct bytes transactional_id,
                struct log_id log)
{
    struct request *request = txn->commit.request;
    txn->partition = (struct txn_partition){.topic_id = log.topic_id, .index = log.index};
    const struct txn_claim claim = {
        .transactional_id = transactional_id,
        .producer_id = txn->producer.id,
        .producer_epoch = txn->producer.epoch,
        .may_add = request_version(request) >= FIRST_VERSION_THAT_ADDS,
        .partitions = {.items = &txn->partition, .count = 1},
    };
    txn->is_asking = true;
    txn_question_ask(&txn->question, post, claim, request_wake_task(request));
}

enum api_outcome api_txn_offset_commit(const struct txn_offset_access *access,
                                       struct request *request,
                                       const struct txn_offset_commit_request *in,
                                       struct txn_offset_commit_response *out)
{
    struct txn_commit *txn = take_request(access->groups, request, in, out);
    struct commit *commit = &txn->commit;
    if (commit->count == 0) {
        return API_REPLY;
    }
    if (in->producer_id < 0 || in->producer_epoch < 0) {
        return finish(commit, in->producer_id < 0 ? KAFKA_INVALID_PRODUCER_ID_MAPPING
                                                  : KAFKA_INVALID_PRODUCER_EPOCH);
    }
    const struct shard *shard = groups_shard(access->groups, in->group_id);
    if (shard_prepare_consent(shard, &txn->producer)) {
        ask(txn, access->post, in->transactional_id, shard_log_id(shard));
    } else {
        commit_submit(commit);
    }
    if (commit->write.is_done) {
        return finish(commit, commit->write.error);
    }
    return request_park(request, (struct parking){resume, release, txn, PARKING_TIMEOUT_MS});
}
