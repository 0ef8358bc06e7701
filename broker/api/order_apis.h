/* The APIs with which an operator moves partitions and their leaders. */
#pragma once

#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/messages/alter_partition_reassignments.h"
#include "protocol/messages/elect_leaders.h"
#include "protocol/messages/list_partition_reassignments.h"

enum api_outcome
api_alter_partition_reassignments(struct cluster *cluster, struct request *request,
                                  const struct alter_partition_reassignments_request *in,
                                  struct alter_partition_reassignments_response *out);

enum api_outcome api_elect_leaders(struct cluster *cluster, struct request *request,
                                   const struct elect_leaders_request *in,
                                   struct elect_leaders_response *out);

enum api_outcome
api_list_partition_reassignments(struct cluster *cluster, struct request *request,
                                 const struct list_partition_reassignments_request *in,
                                 struct list_partition_reassignments_response *out);
