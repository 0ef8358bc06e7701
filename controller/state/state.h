/*
 * The store's entries, decoded and indexed. Zeroed is empty.
 *
 * Only state_apply changes it, so it never holds anything that is not committed. A
 * pointer into it lasts until the next change.
 */
#pragma once

#include "controller/state/changes.h"
#include "controller/state/holdings.h"
#include "controller/state/records.h"
#include "controller/store/multi_op.h"
#include "metadata/image.h"

struct state {
    int64_t revision;         /* Of the store, when it last held just this. */
    int64_t metadata_version; /* The last revision that brokers need to hear of. */
    int64_t deletion_version; /* A broker at this version has heard of every deletion. */

    struct image image;
    struct map removals; /* struct removal, by removal_key. */
    int64_t next_producer_id;

    struct changes changes;
    int32_t partition_count;
    struct holdings holdings;
    struct map folded_names; /* struct image_topic, by topic_name_fold. */
};

/*
 * A NULL `entry` deletes. `key` is set to what the name means. Fails on an entry that this program
 * cannot read, and the state is then fit only to be freed.
 */
bool state_apply(struct state *state, struct bytes name, const struct store_entry *entry,
                 int64_t revision, struct key *key, struct error *err);

/* The part of state_apply that makes a change news for the brokers, if it is of such a kind. */
void state_note_change(struct state *state, struct key key, bool is_put, int64_t revision);

void state_deinit(struct state *state);

/* These give NULL for what does not exist. */
const struct partition_record *state_partition(const struct state *state, struct key key);
const struct removal *state_removal(const struct state *state, struct key key);
