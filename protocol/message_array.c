#include "protocol/message_array.h"

void *message_array_grow(void *items, size_t count, size_t *capacity, size_t item_size,
                         struct arena *arena)
{
    if (count < *capacity) {
        return items;
    }
    *capacity = MAX(2 * count, 2);
    void *grown = arena_alloc(arena, *capacity, item_size);
    return count > 0 ? memcpy(grown, items, count * item_size) : grown;
}

bool int32_arrays_equal(struct int32_array a, struct int32_array b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}
