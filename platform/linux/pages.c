#include "platform/pages.h"

#include <sys/mman.h>

#include "common/assert.h"
#include "platform/file.h"

#define HUGE_PAGE_BYTES (2 * MIB)

/* From this size on, they are kept out of the heap, which they would fragment. */
#define MAPPED_MIN MIB

static uint8_t *map(size_t size)
{
    const size_t slack = size % HUGE_PAGE_BYTES == 0 ? HUGE_PAGE_BYTES : 0;
    void *mapped =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        assert_failed("out of memory", __FILE__, __LINE__);
    }
    uint8_t *memory = mapped;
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

static void unmap(struct blob *blob)
{
    (void)munmap(blob->data, blob->size);
    memory_free(blob);
}

struct blob *pages_open(size_t size)
{
    if (size < MAPPED_MIN) {
        return blob_adopt(memory_aligned(FILE_BLOCK_SIZE, size), size);
    }
    struct blob *blob = blob_adopt(map(size), size);
    blob->dispose = unmap;
    return blob;
}
