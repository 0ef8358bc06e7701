/* Checks on the segment files of a cluster that has shut down. */
#pragma once

#include "tests/drills/failover/nodes.h"

/* Fails unless every broker holds the same bytes. Where segments begin may differ. */
bool replicas_check_identical(struct nodes *nodes, const struct topic *topic, struct error *err);

/* Fails unless broker 1 holds just the records 0 to `count` - 1, each at that offset. */
bool replicas_check_numbers(struct nodes *nodes, const struct topic *topic, int32_t partition,
                            int64_t count, struct error *err);
