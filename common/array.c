#include "common/array.h"

#include "common/assert.h"

void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity) {
        return items;
    }
    *capacity = MAX(needed, 2 * *capacity);
    return memory_resize(items, *capacity, item_size);
}

void array_remove(void *items, size_t *count, size_t from, size_t to, size_t item_size)
{
    ASSERT(from <= to && to <= *count);
    if (from < to) {
        char *base = items;
        memmove(base + from * item_size, base + to * item_size, (*count - to) * item_size);
        *count -= to - from;
    }
}
