/* Keeps each partition that follows in the fetcher for its leader. Loop thread only. */
#pragma once

#include "broker/partition/partitions.h"
#include "broker/replication/fetcher.h"

struct fetchers;

/* Copies `parts`. Open it before `partitions` takes any role, and close it first. */
struct fetchers *fetchers_open(const struct fetcher_parts *parts, struct partitions *partitions);
void fetchers_close(struct fetchers **fetchers); /* Accepts NULL. */
