/*
 * Gives a request to the rules of the protocol that its group has, or has once the request has
 * changed that. Settle the group after each of these. They answer as groups.h describes.
 */
#pragma once

#include "broker/group/group.h"

void dispatch_join(struct group *group, struct join_call *join, struct instant now);
void dispatch_sync(struct group *group, struct sync_call *sync, struct instant now);
void dispatch_consumer_heartbeat(struct group *group, struct heartbeat_call *heartbeat,
                                 struct instant now);

enum kafka_error dispatch_heartbeat(struct group *group, const struct member_claim *claim,
                                    struct instant now);
enum kafka_error dispatch_leave(struct group *group, struct bytes member_id,
                                struct bytes instance_id, struct instant now);
enum kafka_error dispatch_commit(struct group *group, const struct member_claim *claim,
                                 const struct offset_entry *entries, size_t count,
                                 struct shard_write *write);
