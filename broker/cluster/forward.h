/* A client's request on its way through the active controller. Loop thread only. */
#pragma once

#include "broker/cluster/services.h"

/*
 * The most that one forwarded request may take up once decoded. It travels on the session's
 * connection, which must not be closed or held up for one client's sake.
 */
#define FORWARD_MAX_BYTES (1 * MIB)

/* For a change whose request has no timeout of its own. Clients give up after 30 s. */
#define FORWARD_ALTER_TIMEOUT_MS 15000

/* Embedded in its owner, which cancels it before going away. Zeroed is idle. */
struct forward {
    struct cluster *cluster;
    struct errand errand;
    struct cluster_watcher watcher;
    bool is_answered;
    int64_t metadata_version; /* Of the answer. */
};

/* Starts an errand. `wake` is scheduled when it is answered, and whenever the image changes. */
void forward_start(struct forward *forward, struct cluster *cluster, const struct errand_type *type,
                   void *context, struct task *wake);

/* For the errand's `answered` to return, once it has an answer from the active controller. */
enum errand_verdict forward_finish(struct forward *forward, int64_t metadata_version);

/* Whether the image is at least as new as the answer. */
bool forward_is_overtaken(const struct forward *forward);

/* Safe to repeat. What was sent may still take effect. */
void forward_cancel(struct forward *forward);

/* How long to wait for a client that gave `timeout_ms`. */
int64_t forward_timeout_ms(int32_t timeout_ms);
