/*
 * Reassignment. A move is nothing but the assignment in a partition's record, so whoever reads that
 * record can carry it on.
 *
 * Starting, overriding and cancelling only aim the move, and drop no replica. Replicas are dropped
 * by move_advance alone, and only where the rest are known to hold everything committed.
 */
#pragma once

#include "controller/decide/partition.h"

/* `target` has passed replicas_check. To cancel, aim at `former_order`. */
struct partition_change move_aim(const struct partition_record *record, struct int32_array target,
                                 struct arena *arena);

/* The next step that is safe now, if any. Ask whenever decide_leadership has nothing to change. */
struct partition_change move_advance(const struct partition_facts *facts, struct arena *arena);
