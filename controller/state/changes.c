#include "controller/state/changes.h"

#include "common/assert.h"

void changes_add(struct changes *changes, struct change change)
{
    if (change.version <= changes->horizon) {
        return;
    }
    ARRAY_PUSH(*changes, change);
    if (changes->count == CHANGES_MAX_COUNT) {
        changes->horizon = changes->items[CHANGES_MAX_COUNT / 2 - 1].version;
        ARRAY_REMOVE(*changes, 0, CHANGES_MAX_COUNT / 2);
    }
}

struct change_range changes_since(const struct changes *changes, int64_t version)
{
    ASSERT(version >= changes->horizon);
    size_t first = changes->count;
    while (first > 0 && changes->items[first - 1].version > version) {
        first--;
    }
    return (struct change_range){first < changes->count ? &changes->items[first] : NULL,
                                 changes->count - first};
}
