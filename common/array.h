/*
 * Growable arrays of any type. Zeroed is empty. Growing moves the items.
 * The macros evaluate the array more than once.
 *
 *     struct offsets { ARRAY_OF(int64_t); };
 *     ARRAY_PUSH(offsets, 7);
 *     EACH (offset, offsets) { sum += *offset; }
 */
#pragma once

#include <string.h>

#include "common/memory.h"

#define ARRAY_OF(type)                                                                             \
    __typeof__(type) *items;                                                                       \
    size_t count;                                                                                  \
    size_t capacity

/* For the macros below. */
void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);
void array_remove(void *items, size_t *count, size_t from, size_t to, size_t item_size);

#define ARRAY_RESERVE(array, needed)                                                               \
    ((array).items = array_reserve((array).items, &(array).capacity, needed,                       \
                                   sizeof(__typeof__(*(array).items))))

#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count] = (__VA_ARGS__),        \
     (void)(array).count++)

/* Removes the items in [from, to) and keeps the order of the rest. */
#define ARRAY_REMOVE(array, from, to)                                                              \
    array_remove((array).items, &(array).count, from, to, sizeof(__typeof__(*(array).items)))

#define ARRAY_LAST(array) ((array).items[(array).count - 1])

#define ARRAY_DEINIT(array) (memory_free((array).items), (void)memset(&(array), 0, sizeof(array)))

/* Points `item` at each item of anything that has `items` and `count`, messages' arrays too. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared. */
#define EACH(item, array)                                                                          \
    for (__typeof__((array).items[0]) *item = (array).items;                                       \
         item != NULL && item < (array).items + (array).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
