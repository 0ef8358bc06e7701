/*
 * Fetches patches for flawed logs from their other replicas, one at a time, and for as long as it
 * takes. It needs no leader, so replicas with different flaws mend each other. Loop thread only.
 */
#pragma once

#include "broker/partition/partitions.h"

struct mender;

/* Borrows its arguments. */
struct mender *mender_open(struct loop *loop, const struct cluster_view *view,
                           struct partitions *partitions);
void mender_close(struct mender **mender); /* Accepts NULL. */
