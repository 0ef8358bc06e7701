#include "common/chain.h"

#include "common/assert.h"

void chain_add(struct chain *chain, struct slice slice)
{
    if (slice.bytes.size == 0) {
        return;
    }
    chain->size += slice.bytes.size;
    struct slice *last = chain->count > 0 ? &ARRAY_LAST(*chain) : NULL;
    if (last != NULL && last->blob == slice.blob &&
        last->bytes.data + last->bytes.size == slice.bytes.data) {
        last->bytes.size += slice.bytes.size;
        return;
    }
    blob_retain(slice.blob);
    ARRAY_PUSH(*chain, slice);
}

void chain_take(struct chain *chain, struct chain *from)
{
    EACH (slice, *from) {
        ARRAY_PUSH(*chain, *slice);
    }
    chain->size += from->size;
    ARRAY_DEINIT(*from);
}

void chain_drop(struct chain *chain, size_t size)
{
    ASSERT(size <= chain->size);
    chain->size -= size;
    size_t whole = 0;
    while (whole < chain->count && chain->items[whole].bytes.size <= size) {
        size -= chain->items[whole].bytes.size;
        blob_release(&chain->items[whole++].blob);
    }
    ARRAY_REMOVE(*chain, 0, whole);
    if (size > 0) {
        struct bytes *first = &chain->items[0].bytes;
        *first = bytes_range(*first, size, first->size);
    }
}

void chain_copy_out(const struct chain *chain, uint8_t *out)
{
    EACH (slice, *chain) {
        out = mempcpy(out, slice->bytes.data, slice->bytes.size);
    }
}

void chain_deinit(struct chain *chain)
{
    chain_drop(chain, chain->size);
    ARRAY_DEINIT(*chain);
}
