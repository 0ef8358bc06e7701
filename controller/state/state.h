/*
 * The store's entries, decoded and indexed. Zeroed is empty.
 *
 * Only state_load and state_apply change it, so it never holds anything that is not committed. A
 * pointer into it lasts until the next change.
 */
#pragma once

#include "controller/state/changes.h"
#include "controller/state/records.h"
#include "controller/store/multi_op.h"
#include "metadata/image.h"

struct broker_load {
    int64_t replica_count;
    int64_t preferred_count; /* Of partitions whose first replica it is. */
};

struct state {
    int64_t revision;         /* Of the store, when it last held just this. */
    int64_t metadata_version; /* The last revision that brokers need to hear of. */

    struct image image;
    struct map removals; /* struct removal, by removal_key. */
    int64_t next_producer_id;

    struct changes changes;
    int32_t partition_count;
    struct map loads;        /* struct broker_load, by broker_key. */
    struct map folded_names; /* struct image_topic, by topic_name_fold. */
};

/* These fail on an entry that this program cannot read. The state is then fit only to be freed. */
bool state_load(struct state *state, const struct map *entries, int64_t revision,
                struct error *err);

/* A NULL `entry` deletes. `key` is set to what the name means. */
bool state_apply(struct state *state, struct bytes name, const struct store_entry *entry,
                 int64_t revision, struct key *key, struct error *err);

void state_deinit(struct state *state);

/* These give NULL for what does not exist. */
const struct partition_record *state_partition(const struct state *state, struct key key);
const struct removal *state_removal(const struct state *state, struct key key);

struct broker_load state_broker_load(const struct state *state, int32_t broker_id);
