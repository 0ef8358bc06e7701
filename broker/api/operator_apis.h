/* The APIs of `ballast partition`. They are not Kafka's, so their routes are ROUTE_UNLISTED. */
#pragma once

#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/internal/operator.h"

enum api_outcome api_explain_partition(struct cluster *cluster, struct request *request,
                                       const struct explain_partition_request *in,
                                       struct explain_partition_response *out);

enum api_outcome api_describe_replica(struct cluster *cluster, struct request *request,
                                      const struct describe_replica_request *in,
                                      struct describe_replica_response *out);

enum api_outcome api_recover_partition(struct cluster *cluster, struct request *request,
                                       const struct recover_partition_request *in,
                                       struct recover_partition_response *out);
