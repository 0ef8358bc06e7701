#include "common/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "common/assert.h"

#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

/* From this size on, memory for the disk is kept out of the heap, which it would fragment. */
#define MAPPED_MIN MIB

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

void *memory_for_disk(size_t size)
{
    if (size < MAPPED_MIN) {
        return memory_aligned(PAGE_BYTES, size);
    }
    const size_t slack = size % HUGE_PAGE_BYTES == 0 ? HUGE_PAGE_BYTES : 0;
    void *mapped =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *memory = checked(mapped != MAP_FAILED ? mapped : NULL);
    if (slack == 0) {
        return memory;
    }
    const size_t before = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (before > 0) {
        (void)munmap(memory, before);
    }
    (void)munmap(memory + before + size, slack - before);
    (void)madvise(memory + before, size, MADV_HUGEPAGE);
    return memory + before;
}

void memory_free_for_disk(void *memory, size_t size)
{
    if (size < MAPPED_MIN) {
        free(memory);
    } else {
        (void)munmap(memory, size);
    }
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

void memory_free(void *memory)
{
    free(memory);
}
