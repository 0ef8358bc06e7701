/*
 * How offsets and groups go away: on request, or by expiry. Each becomes a tombstone, and is gone
 * when that has been committed. Settle the group after each of these.
 */
#pragma once

#include "broker/group/group.h"
#include "protocol/messages/offset_delete.h"

/* Embedded in a request, which gives it to deletion_cancel when it ends. */
struct deletion {
    struct shard_write offsets;
    struct group_call members; /* Its `error` points into the response. */
};

/* It starts out done. */
void deletion_init(struct deletion *deletion, struct task *wake, enum kafka_error *error);

/* Once it is done, any failure is in its `error`. */
bool deletion_is_done(struct deletion *deletion);
void deletion_cancel(struct deletion *deletion);

/* Gives NON_EMPTY_GROUP, or starts `deletion`. */
enum kafka_error deletion_of_group(struct group *group, struct deletion *deletion);

/*
 * Starts `deletion` for the partitions that have no error, and gives one to those that members are
 * subscribed to. NON_EMPTY_GROUP if its members are not consumers.
 */
enum kafka_error deletion_of_offsets(struct group *group,
                                     struct offset_delete_response_topic_array topics,
                                     struct deletion *deletion);

/* Deletes offsets that have expired or outlived their topics, and a group that has nothing else. */
void deletion_sweep(struct group *group);
