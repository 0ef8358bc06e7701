/* The APIs about the cluster itself: its brokers, its topics, and what the controller pushes. */
#pragma once

#include "broker/cluster/cluster.h"
#include "net/request.h"
#include "protocol/internal/admin.h"
#include "protocol/internal/peer.h"
#include "protocol/internal/push.h"
#include "protocol/messages/alter_replica_log_dirs.h"
#include "protocol/messages/create_topics.h"
#include "protocol/messages/delete_topics.h"
#include "protocol/messages/describe_cluster.h"
#include "protocol/messages/describe_log_dirs.h"
#include "protocol/messages/metadata.h"

/* For the client listener. */

enum api_outcome api_metadata(struct cluster *cluster, struct request *request,
                              const struct metadata_request *in, struct metadata_response *out);

enum api_outcome api_describe_cluster(struct cluster *cluster, struct request *request,
                                      const struct describe_cluster_request *in,
                                      struct describe_cluster_response *out);

enum api_outcome api_create_topics(struct cluster *cluster, struct request *request,
                                   const struct create_topics_request *in,
                                   struct create_topics_response *out);

enum api_outcome api_delete_topics(struct cluster *cluster, struct request *request,
                                   const struct delete_topics_request *in,
                                   struct delete_topics_response *out);

enum api_outcome api_alter_replica_log_dirs(struct cluster *cluster, struct request *request,
                                            const struct alter_replica_log_dirs_request *in,
                                            struct alter_replica_log_dirs_response *out);

enum api_outcome api_describe_log_dirs(struct cluster *cluster, struct request *request,
                                       const struct describe_log_dirs_request *in,
                                       struct describe_log_dirs_response *out);

/* Not one of Kafka's, so its route is ROUTE_UNLISTED. */
enum api_outcome api_cluster_status(struct cluster *cluster, struct request *request,
                                    const struct cluster_status_request *in,
                                    struct cluster_status_response *out);

/* For the internal listener. */

enum api_outcome api_update_metadata(struct cluster *cluster, struct request *request,
                                     const struct update_metadata_request *in,
                                     struct update_metadata_response *out);

enum api_outcome api_leader_and_isr(struct cluster *cluster, struct request *request,
                                    const struct leader_and_isr_request *in,
                                    struct leader_and_isr_response *out);

enum api_outcome api_stop_replica(struct cluster *cluster, struct request *request,
                                  const struct stop_replica_request *in,
                                  struct stop_replica_response *out);

enum api_outcome api_replica_log_info(struct cluster *cluster, struct request *request,
                                      const struct replica_log_info_request *in,
                                      struct replica_log_info_response *out);

enum api_outcome api_peer_probe(struct cluster *cluster, struct request *request,
                                const struct peer_probe_request *in,
                                struct peer_probe_response *out);
