/* The APIs of consumer groups. OffsetCommit may be ROUTE_PIPELINED. */
#pragma once

#include "broker/group/groups.h"
#include "net/request.h"
#include "protocol/messages/consumer_group_describe.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/describe_groups.h"
#include "protocol/messages/heartbeat.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/list_groups.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/offset_fetch.h"
#include "protocol/messages/sync_group.h"
#include "protocol/messages/txn_offset_commit.h"

struct txn_offset_access {
    struct groups *groups;
    struct post *post;
};

enum api_outcome api_join_group(struct groups *groups, struct request *request,
                                const struct join_group_request *in,
                                struct join_group_response *out);
enum api_outcome api_sync_group(struct groups *groups, struct request *request,
                                const struct sync_group_request *in,
                                struct sync_group_response *out);
enum api_outcome api_heartbeat(struct groups *groups, struct request *request,
                               const struct heartbeat_request *in, struct heartbeat_response *out);
enum api_outcome api_leave_group(struct groups *groups, struct request *request,
                                 const struct leave_group_request *in,
                                 struct leave_group_response *out);
enum api_outcome api_offset_commit(struct groups *groups, struct request *request,
                                   const struct offset_commit_request *in,
                                   struct offset_commit_response *out);
enum api_outcome api_txn_offset_commit(const struct txn_offset_access *access,
                                       struct request *request,
                                       const struct txn_offset_commit_request *in,
                                       struct txn_offset_commit_response *out);
enum api_outcome api_offset_fetch(struct groups *groups, struct request *request,
                                  const struct offset_fetch_request *in,
                                  struct offset_fetch_response *out);
enum api_outcome api_describe_groups(struct groups *groups, struct request *request,
                                     const struct describe_groups_request *in,
                                     struct describe_groups_response *out);
enum api_outcome api_list_groups(struct groups *groups, struct request *request,
                                 const struct list_groups_request *in,
                                 struct list_groups_response *out);
enum api_outcome api_delete_groups(struct groups *groups, struct request *request,
                                   const struct delete_groups_request *in,
                                   struct delete_groups_response *out);
enum api_outcome api_offset_delete(struct groups *groups, struct request *request,
                                   const struct offset_delete_request *in,
                                   struct offset_delete_response *out);
enum api_outcome api_consumer_group_heartbeat(struct groups *groups, struct request *request,
                                              const struct consumer_group_heartbeat_request *in,
                                              struct consumer_group_heartbeat_response *out);
enum api_outcome api_consumer_group_describe(struct groups *groups, struct request *request,
                                             const struct consumer_group_describe_request *in,
                                             struct consumer_group_describe_response *out);
