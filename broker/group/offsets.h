/* The offsets that one group has committed. Zeroed is empty. */
#pragma once

#include "broker/group/records.h"
#include "common/map.h"
#include "metadata/image.h"

struct committed_offset {
    int32_t partition;
    int32_t leader_epoch;
    int64_t offset;
    struct string metadata;
    struct uuid topic_id;
};

struct offsets {
    struct map topics; /* By name: a map of struct committed_offset, in order of partition. */
};

/* Takes a committed record. A NULL `value` is a tombstone. */
void offsets_apply(struct offsets *offsets, const struct offset_key *key,
                   const struct offset_value *value);

/* NULL if there is none, or if it was committed to an earlier topic of the same name. */
const struct committed_offset *offsets_find(const struct offsets *offsets,
                                            const struct image_topic *topic, int32_t partition);

enum offsets_kind {
    OFFSETS_CURRENT,  /* Those that offsets_find would give for a topic in the image. */
    OFFSETS_ORPHANED, /* The rest: their topics have been deleted. */
};

/* Topic by topic. */
void offsets_visit(const struct offsets *offsets, const struct image *image, enum offsets_kind kind,
                   void (*visit)(void *context, struct bytes topic_name,
                                 const struct committed_offset *offset),
                   void *context);

void offsets_deinit(struct offsets *offsets);
