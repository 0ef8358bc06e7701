#include "common/arena.h"

#include <stdalign.h>

#include "common/assert.h"
#include "common/memory.h"

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) uint8_t data[];
};

static size_t spare_room(const struct arena *arena)
{
#ifdef __SANITIZE_ADDRESS__
    (void)arena;
    return 0;
#else
    /* The first block is small enough for malloc's fastest path; later ones grow with the use. */
    return MIN(MAX(arena->size, 768), 32 * KIB);
#endif
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t wanted = 0;
    ASSERT(!__builtin_mul_overflow(count, size, &wanted) && wanted < SIZE_MAX / 2);
    const size_t padded = roundup(MAX(wanted, 1), alignof(max_align_t));
    if (padded > arena->room) {
        const size_t room = MAX(padded, spare_room(arena));
        struct arena_block *block = memory_alloc(sizeof *block + room);
        block->next = arena->blocks;
        arena->blocks = block;
        arena->next = block->data;
        arena->room = room;
    }
    void *object = arena->next;
    arena->next += padded;
    arena->room -= padded;
    arena->size += padded;
    return memset(object, 0, wanted);
}

struct bytes arena_copy(struct arena *arena, struct bytes bytes)
{
    if (bytes_is_null(bytes)) {
        return bytes;
    }
    return bytes_at(memcpy(arena_alloc(arena, bytes.size + 1, 1), bytes.data, bytes.size),
                    bytes.size);
}

struct bytes arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct string text = string_format_list(format, arguments);
    va_end(arguments);
    const struct bytes copy = arena_copy(arena, string_bytes(text));
    string_deinit(&text);
    return copy;
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        memory_free(block);
    }
    *arena = (struct arena){0};
}
