/* Bytes in several shared pieces: a frame on its way out, or a stretch of log. Zeroed is empty. */
#pragma once

#include "common/array.h"
#include "common/blob.h"

struct chain {
    ARRAY_OF(struct slice);
    size_t size; /* In bytes. */
};

/* Retains the slice's blob. */
void chain_add(struct chain *chain, struct slice slice);

/* Moves all of `from` to the end of `chain`, and leaves it empty. */
void chain_take(struct chain *chain, struct chain *from);

/* Lets go of the first `size` bytes. */
void chain_drop(struct chain *chain, size_t size);

/* `out` has room for `chain->size` bytes. */
void chain_copy_out(const struct chain *chain, uint8_t *out);

void chain_deinit(struct chain *chain);
