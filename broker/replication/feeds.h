/* A feed for each connection on which a follower has fetched. Loop thread only. */
#pragma once

#include "broker/replication/feed.h"

struct feeds;

/* Borrows its arguments. */
struct feeds *feeds_open(struct loop *loop, const struct cluster_view *view,
                         struct partitions *partitions);
void feeds_close(struct feeds **feeds); /* Accepts NULL. */

/* Opens it if need be. Keep the id, never the pointer. */
struct feed *feeds_get(struct feeds *feeds, uint64_t connection_id);

/* The connection has ended. It need not have had a feed. */
void feeds_drop(struct feeds *feeds, uint64_t connection_id);
