/* The moves that a `ballast reassign` command is given: by its operands, a plan file, or both. */
#pragma once

#include "cli/command.h"
#include "common/map.h"
#include "protocol/messages/alter_partition_reassignments.h"

/* Zeroed but for `arena` is empty. */
struct plan {
    struct arena *arena;
    struct alter_partition_reassignments_request_topic_array topics;
    struct map seen; /* By "TOPIC-N". */
};

/* Copies `topic`, and borrows `replicas`. Fails on an illegal name, or a second mention. */
bool plan_add(struct plan *plan, struct bytes topic, int64_t index, struct int32_array replicas,
              struct error *err);

/* Takes "TOPIC-N=BROKER,..." or, unless `has_replicas`, "TOPIC-N". */
bool plan_add_operand(struct plan *plan, const char *operand, bool has_replicas, struct error *err);

/*
 * Takes the JSON of kafka-reassign-partitions.sh, also as that tool prints it and as Windows saves
 * it. Of the two plans that its --generate prints, this takes the proposed one.
 */
bool plan_add_json(struct plan *plan, struct bytes text, struct error *err);

/* Leaves `topics`, which is in the arena. */
void plan_deinit(struct plan *plan);
