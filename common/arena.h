/*
 * Memory that is all freed at once, such as a request's. Zeroed is empty.
 * Under ASan each object is its own allocation, so that overruns and late uses are seen.
 */
#pragma once

#include "common/bytes.h"

struct arena {
    struct arena_block *blocks;
    uint8_t *next;
    size_t room;
    size_t size; /* All that has been handed out. */
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))

/* Null stays null. These two put a NUL after the bytes. */
struct bytes arena_copy(struct arena *arena, struct bytes bytes);
struct bytes arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Leaves the arena empty and usable. */
void arena_deinit(struct arena *arena);
