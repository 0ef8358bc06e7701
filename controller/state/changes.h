/*
 * Which keys have lately changed, oldest first. Zeroed is empty.
 *
 * It is the one queue of pushes: each broker has only a position in it. It is bounded, and a broker
 * whose position has fallen off the end is sent the whole state.
 */
#pragma once

#include "common/array.h"
#include "controller/state/keys.h"

#define CHANGES_MAX_COUNT 65536

struct change {
    int64_t version;
    struct key key;
    int32_t partition_epoch; /* Tells a partition's last change from its earlier ones. */
};

struct changes {
    ARRAY_OF(struct change);
    int64_t horizon; /* Every change with a later version is here. */
};

struct change_range {
    const struct change *items;
    size_t count;
};

void changes_add(struct changes *changes, struct change change);

/* `version` is at least the horizon. Valid until the next change. */
struct change_range changes_since(const struct changes *changes, int64_t version);
