/*
 * A node's part in a rotation of the cluster's secret: it takes the steps that RotateSecret asks
 * for, each first on its disk and then in its keyring. Loop thread only.
 */
#pragma once

#include "common/cluster_key.h"
#include "common/settings/settings.h"
#include "net/handshake.h"
#include "net/server.h"

struct rotation;

/* Borrows its arguments, and adds a route to the internal `server`, which must be closed first. */
struct rotation *rotation_open(struct loop *loop, const struct settings *settings,
                               struct server *server);
void rotation_close(struct rotation **rotation); /* Accepts NULL. */

/* What brings a node that is one step behind `goal` to it. */
struct rotate_secret_request rotation_request(const struct cluster_key *goal, struct arena *arena);

/* Whether the node that answered is there. */
bool rotation_has_reached(const struct rotate_secret_response *response,
                          const struct cluster_key *goal);
