/* All of a cluster's nodes, each asked about the cluster's secret on its internal listener. */
#pragma once

#include "cli/controllers.h"
#include "net/handshake.h"

/* Zeroed is empty. The voters come first. */
struct muster {
    struct client client;
    struct bytes *names; /* Such as "broker-2": one for each of the client's peers. */
    struct arena arena;
    struct arena answers;
};

/*
 * Lists the nodes as the active controller knows them now, but for those that `left_out` names.
 * Call muster_deinit even if it fails.
 */
enum exit_status muster_init(struct muster *muster, struct controllers *controllers,
                             const struct words *left_out, struct error *err);
void muster_deinit(struct muster *muster);

/* Asks the first `count` nodes. Each peer then has a `rotate_secret_response`, or a failure. */
void muster_ask(struct muster *muster, size_t count, const struct rotate_secret_request *request);
