#include "common/blob.h"

#include "common/memory.h"

static void free_blob(struct blob *blob)
{
    memory_free(blob->data);
    memory_free(blob);
}

struct blob *blob_open(size_t size)
{
    return blob_adopt(memory_alloc(size), size);
}

struct blob *blob_adopt(uint8_t *data, size_t size)
{
    struct blob *blob = memory_alloc(sizeof *blob);
    blob->data = data;
    blob->size = size;
    blob->dispose = free_blob;
    atomic_init(&blob->references, 1);
    return blob;
}

struct blob *blob_retain(struct blob *blob)
{
    atomic_fetch_add_explicit(&blob->references, 1, memory_order_relaxed);
    return blob;
}

void blob_release(struct blob **blob)
{
    struct blob *released = *blob;
    *blob = NULL;
    if (released != NULL &&
        atomic_fetch_sub_explicit(&released->references, 1, memory_order_acq_rel) == 1) {
        released->dispose(released);
    }
}
