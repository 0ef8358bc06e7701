/*
 * The offsets that one group has committed, and those that open transactions hold. Zeroed is empty.
 *
 * Of a partition's records that are not aborted, the last wins, in whatever order transactions end.
 * Compaction keeps the same one, so a load gives the same offsets before it and after.
 */
#pragma once

#include "broker/group/records.h"
#include "common/list.h"
#include "common/map.h"
#include "metadata/image.h"

struct committed_offset {
    int32_t partition;
    int32_t leader_epoch;
    int64_t offset;
    struct string metadata;
    struct uuid topic_id; /* None while it only holds the place of a commit on its way. */
    int64_t commit_timestamp_ms;
    int64_t expire_timestamp_ms; /* -1 unless the commit chose its own retention. */
    size_t key_size;             /* Of its record, which its tombstone will need again. */
    size_t awaited_count;        /* Commits that were submitted and have not been applied. */
    struct list pending;         /* Later records than its own, of open transactions, in order. */
};

/* One partition's part of a commit. */
struct offset_entry {
    struct offset_key key;
    struct offset_value value;
};

struct offsets {
    struct map topics;    /* By name: a map of struct committed_offset, in order of partition. */
    size_t weight;        /* About the bytes that they take, and that deleting them would write. */
    size_t pending_count; /* Over all partitions. */
};

/* Notes a commit that is being submitted, so that a deletion made meanwhile can allow for it. */
void offsets_await(struct offsets *offsets, const struct offset_key *key);

/* Forgets those that were awaited. Call it only when none can come any more: they have failed. */
void offsets_stop_awaiting(struct offsets *offsets);

/* Takes a committed record. A NULL `value` is a tombstone. */
void offsets_apply(struct offsets *offsets, const struct offset_key *key,
                   const struct offset_value *value);

/* Takes a committed record of a transaction that is still open, and adds it to `transaction`. */
void offsets_add_pending(struct offsets *offsets, const struct offset_key *key,
                         const struct offset_value *value, struct list *transaction);

/*
 * Applies or drops the first offset that `transaction` holds, and returns whose it was. NULL if
 * none is left: one that a later record has outdone leaves the list by itself.
 */
struct offsets *offsets_resolve_next(struct list *transaction, bool is_commit);

/* What a tombstone would delete, now or once all that is awaited has come; or NULL. */
struct committed_offset *offsets_entry(const struct offsets *offsets, struct bytes topic_name,
                                       int32_t partition);

/* False if it was committed to an earlier topic of the same name. Accepts a NULL `topic`. */
bool offset_belongs_to(const struct committed_offset *offset, const struct image_topic *topic);

/* Whether an open transaction may yet change it in `topic`. Accepts NULL for either. */
bool offset_is_unstable(const struct committed_offset *offset, const struct image_topic *topic);

/* NULL if there is none that belongs to `topic`. */
const struct committed_offset *offsets_find(const struct offsets *offsets,
                                            const struct image_topic *topic, int32_t partition);

/* Visits all, topic by topic. `topic` is the one that has the name now, or NULL. */
void offsets_visit(const struct offsets *offsets, const struct image *image,
                   void (*visit)(void *context, struct bytes topic_name,
                                 const struct image_topic *topic,
                                 const struct committed_offset *offset),
                   void *context);

void offsets_deinit(struct offsets *offsets);
