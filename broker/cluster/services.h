/* What the cluster offers to the handlers of broker/api/cluster_apis.h. Loop thread only. */
#pragma once

#include "broker/cluster/cluster.h"
#include "broker/cluster/doubts.h"
#include "broker/cluster/session.h"

const struct cluster_parts *cluster_parts(const struct cluster *cluster);
struct session *cluster_session(const struct cluster *cluster);
const struct doubts *cluster_doubts(const struct cluster *cluster);

/* Of the view's image; -1 until the first push, and after one that could not be read. */
int64_t cluster_metadata_version(const struct cluster *cluster);

/* Whether other brokers probably have a newer image. See isolation.h. */
bool cluster_is_cut_off(const struct cluster *cluster);

/* A live broker with that listener, at random, or -1. Clients are told it is the controller, since
 * any forwards. */
int32_t cluster_pick_admin_broker(const struct cluster *cluster, struct bytes listener);

/* False if none is left. Watch the cluster to learn of more. */
bool cluster_take_producer_id(struct cluster *cluster, int64_t *id);

/* Embedded in its owner, which takes `node` off its list with list_remove to stop watching. */
struct cluster_watcher {
    struct list_node node;
    struct task *wake;
};

/* Schedules `wake` whenever the image has changed, a doubt has ended or producer ids have come. */
void cluster_watch(struct cluster *cluster, struct cluster_watcher *watcher, struct task *wake);

/* Checks a push's header. Unless this gives no error, the push must have no effect. */
enum kafka_error cluster_admit_push(struct cluster *cluster, const struct push_header *header,
                                    uint64_t connection_id);

/* Admits the push, and applies it to the view. */
enum kafka_error cluster_update_metadata(struct cluster *cluster,
                                         const struct update_metadata_request *push,
                                         uint64_t connection_id);
