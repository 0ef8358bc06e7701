#include "common/memory.h"

#include <stdlib.h>

#include "common/assert.h"

static void *checked(void *memory)
{
    if (memory == NULL) {
        assert_failed("out of memory", __FILE__, __LINE__);
    }
    return memory;
}

void *memory_alloc(size_t size)
{
    return checked(malloc(MAX(size, 1)));
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *memory_aligned(size_t alignment, size_t size)
{
    return checked(aligned_alloc(alignment, roundup(MAX(size, 1), alignment)));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

void memory_free(void *memory)
{
    free(memory);
}
