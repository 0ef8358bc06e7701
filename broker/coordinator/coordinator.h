/*
 * State that is kept in a replicated internal topic and spread over its partitions by key. The
 * leader of a partition coordinates its keys. Loop thread only.
 */
#pragma once

#include "broker/coordinator/shard.h"

struct coordinator;

/* Copies `parts`, and borrows what they point to. Open it before any partition has a role. */
struct coordinator *coordinator_open(const struct shard_parts *parts,
                                     const struct cluster_view *view);
void coordinator_close(struct coordinator **coordinator);

/* The broker that coordinates `key`, or NULL if none does at present. */
const struct broker_record *coordinator_locate(const struct coordinator *coordinator,
                                               struct bytes key);

/*
 * Sets `*state` to that of the shard that holds `key`; it lasts until the end of this callback.
 * Fails with COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR or COORDINATOR_LOAD_IN_PROGRESS.
 */
enum kafka_error coordinator_find(const struct coordinator *coordinator, struct bytes key,
                                  void **state);

/* The same, for the shard of one partition of the topic. */
enum kafka_error coordinator_find_at(const struct coordinator *coordinator, int32_t index,
                                     void **state);

/* Visits the state of each shard that serves. COORDINATOR_LOAD_IN_PROGRESS if another soon will. */
enum kafka_error coordinator_visit(const struct coordinator *coordinator,
                                   void (*visit)(void *context, void *state), void *context);
