/* What OffsetCommit and TxnOffsetCommit share: checking a request's offsets, and storing them. */
#pragma once

#include "broker/group/groups.h"
#include "net/request.h"

/* In its request's arena. The offsets that pass their checks share one fate. */
struct commit {
    struct groups *groups;
    struct request *request;
    struct member_claim claim;
    enum kafka_error refusal; /* Of every partition. */

    struct offset_entry *entries;
    enum kafka_error **errors; /* Of each entry, in the response. */
    size_t count;
    struct shard_write write;
};

/* Refuses all unless the client may read the group, and this broker coordinates it. */
void commit_init(struct commit *commit, struct groups *groups, struct request *request,
                 struct member_claim claim, size_t partition_count);

/* One of the request's topics. It lasts until the end of the callback. */
struct commit_topic {
    const struct image_topic *found;
    struct bytes name;
    enum kafka_error refusal;
};

struct commit_topic commit_topic_named(const struct commit *commit, struct bytes name);
struct commit_topic commit_topic_by_id(const struct commit *commit, struct uuid topic_id);

/* Sets `*error`, which must not move: now if the offset is refused, and else in commit_finish. */
void commit_add(struct commit *commit, const struct commit_topic *topic, int32_t partition,
                struct offset_value value, enum kafka_error *error);

/* There is at least one entry. Unless `write` is done at once, it wakes the request. */
void commit_submit(struct commit *commit);

/* Gives each entry `error`. */
enum api_outcome commit_finish(const struct commit *commit, enum kafka_error error);
