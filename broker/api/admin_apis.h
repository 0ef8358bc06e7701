/* The APIs that only administrators' tools use, and that concern neither settings nor moves. */
#pragma once

#include "broker/api/log_apis.h"
#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/messages/create_partitions.h"
#include "protocol/messages/describe_producers.h"
#include "protocol/messages/describe_quorum.h"
#include "protocol/messages/describe_topic_partitions.h"

enum api_outcome api_create_partitions(struct cluster *cluster, struct request *request,
                                       const struct create_partitions_request *in,
                                       struct create_partitions_response *out);

enum api_outcome api_describe_topic_partitions(struct cluster *cluster, struct request *request,
                                               const struct describe_topic_partitions_request *in,
                                               struct describe_topic_partitions_response *out);

enum api_outcome api_describe_quorum(struct cluster *cluster, struct request *request,
                                     const struct describe_quorum_request *in,
                                     struct describe_quorum_response *out);

enum api_outcome api_describe_producers(struct log_access *access, struct request *request,
                                        const struct describe_producers_request *in,
                                        struct describe_producers_response *out);
