/* They come from the heap, where the sanitizers watch them. */
#include "platform/pages.h"

#include "platform/file.h"

struct blob *pages_open(size_t size)
{
    return blob_adopt(memory_aligned(FILE_BLOCK_SIZE, size), size);
}
