/*
 * The arrays in messages. Their items live in an arena, and EACH() walks them. Zeroed is empty.
 *
 * NAME_array_alloc() replaces the content with `count` items, and NAME_array_push() adds one, which
 * may move the others. New items have their defaults. An array is encoded as null only if it has
 * `is_null` and no items.
 */
#pragma once

#include "common/arena.h"
#include "common/uuid.h"
#include "protocol/kafka_error.h"

/* For the macro below. Returns `items`, or a copy of them with room for more. */
void *message_array_grow(void *items, size_t count, size_t *capacity, size_t item_size,
                         struct arena *arena);

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define MESSAGE_ARRAY_WITH_INIT(name, type, init)                                                  \
    struct name##_array {                                                                          \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
        bool is_null;                                                                              \
    };                                                                                             \
    static inline void name##_array_alloc(struct name##_array *array, struct arena *arena,         \
                                          size_t count)                                            \
    {                                                                                              \
        type *items = count > 0 ? arena_alloc(arena, count, sizeof(type)) : NULL;                  \
        *array = (struct name##_array){items, count, count, false};                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            init(&items[i]);                                                                       \
        }                                                                                          \
    }                                                                                              \
    static inline type *name##_array_push(struct name##_array *array, struct arena *arena)         \
    {                                                                                              \
        array->items =                                                                             \
            message_array_grow(array->items, array->count, &array->capacity, sizeof(type), arena); \
        array->is_null = false;                                                                    \
        type *item = memset(&array->items[array->count++], 0, sizeof(type));                       \
        init(item);                                                                                \
        return item;                                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define MESSAGE_ARRAY(name, type) MESSAGE_ARRAY_WITH_INIT(name, type, name##_init)

MESSAGE_ARRAY_WITH_INIT(int8, int8_t, (void))
MESSAGE_ARRAY_WITH_INIT(int32, int32_t, (void))
MESSAGE_ARRAY_WITH_INIT(int64, int64_t, (void))
MESSAGE_ARRAY_WITH_INIT(error, enum kafka_error, (void))
MESSAGE_ARRAY_WITH_INIT(uuid, struct uuid, (void))
MESSAGE_ARRAY_WITH_INIT(string, struct bytes, (void))
MESSAGE_ARRAY_WITH_INIT(bytes, struct bytes, (void))

/* The same items in the same order. */
bool int32_arrays_equal(struct int32_array a, struct int32_array b);
