/*
 * The consumer groups that this broker coordinates. Loop thread only.
 *
 * Whatever names a group can fail with NOT_COORDINATOR, COORDINATOR_LOAD_IN_PROGRESS or
 * COORDINATOR_NOT_AVAILABLE. A group that is lent out lasts until the end of the callback.
 */
#pragma once

#include "broker/group/deletion.h"
#include "broker/partition/partitions.h"
#include "protocol/messages/leave_group.h"

struct groups;

/* Borrows its arguments. Close it before them, and after the servers. */
struct groups *groups_open(struct loop *loop, const struct settings *settings,
                           const struct cluster_view *view, struct partitions *partitions);
void groups_close(struct groups **groups); /* Accepts NULL. */

/* The topics that offsets are committed to. */
const struct image *groups_image(const struct groups *groups);

bool groups_offer_consumer_protocol(const struct groups *groups);

/* The broker that coordinates the group, or NULL if none does at present. */
const struct broker_record *groups_locate(const struct groups *groups, struct bytes group_id);

/* Sets `*group`, to NULL if there is no such group. */
enum kafka_error groups_find(const struct groups *groups, struct bytes group_id,
                             const struct group **group);

/* The one that holds the id, for which groups_find has just succeeded. */
const struct shard *groups_shard(const struct groups *groups, struct bytes group_id);

/* Answers `call` once the group, which groups_find has just given, is stored as it is now. */
void groups_await_store(struct groups *groups, struct bytes group_id, struct group_call *call);

/* Likewise, wakes `waiter` when a transaction with offsets of the group ends, or the group goes. */
void groups_await_marker(struct groups *groups, struct bytes group_id, struct waiter *waiter);

/* Visits every group here, unless some are still being loaded. */
enum kafka_error groups_visit(const struct groups *groups,
                              void (*visit)(void *context, const struct group *group),
                              void *context);

/* Without an error, these three have answered the call or will. */
enum kafka_error groups_join(struct groups *groups, struct join_call *join, struct instant now);
enum kafka_error groups_sync(struct groups *groups, struct sync_call *sync, struct instant now);
enum kafka_error groups_consumer_heartbeat(struct groups *groups, struct heartbeat_call *heartbeat,
                                           struct instant now);

enum kafka_error groups_heartbeat(struct groups *groups, const struct member_claim *claim,
                                  struct instant now);

/* Whether a client gives up on this answer, which a successor of this broker might not give. */
bool groups_refusal_is_fatal(enum kafka_error error);

/* As shard_confirm_refusal. Without an error, `write` tells what to answer. */
enum kafka_error groups_confirm_refusal(struct groups *groups, struct bytes group_id,
                                        enum kafka_error refusal, struct shard_write *write);

/* Removes each of `members`, and sets its `error_code`. */
enum kafka_error groups_leave(struct groups *groups, struct bytes group_id,
                              struct leave_group_response_member_array members, struct instant now);

/* Whether the entry can be committed to `topic`, which may be NULL. If so, gives it the id. */
enum kafka_error groups_check_offset(const struct groups *groups, const struct image_topic *topic,
                                     struct offset_entry *entry);

/*
 * Stores all of the checked `entries` or none; there is at least one. Without an error, `write`
 * tells how that went. GROUP_ID_NOT_FOUND if a member's claim names no group. A producer's claim
 * can also fail as shard_submit_pending does.
 */
enum kafka_error groups_commit(struct groups *groups, const struct member_claim *claim,
                               const struct offset_entry *entries, size_t count,
                               struct shard_write *write);

/* Without an error, these two have started `deletion`. See deletion.h. */
enum kafka_error groups_delete(struct groups *groups, struct bytes group_id,
                               struct deletion *deletion);
enum kafka_error groups_delete_offsets(struct groups *groups, struct bytes group_id,
                                       struct offset_delete_response_topic_array topics,
                                       struct deletion *deletion);
