/* Values that are pieces of a file, one after another, so that they compress as real ones do. */
#pragma once

#include "protocol/batch.h"
#include "tests/client/writes.h"

/* Zeroed is closed. A copy shares the text, and has a position of its own. */
struct corpus {
    struct bytes text;
    size_t position;
};

/* Fails unless the file holds a value of `value_size`. */
bool corpus_init(struct corpus *corpus, const char *path, size_t value_size, struct error *err);
void corpus_deinit(struct corpus *corpus);

/* Starts over at the end. */
struct bytes corpus_next_value(struct corpus *corpus, size_t size);

/* It lives in `arena`, and has no producer id. */
struct bytes corpus_make_batch(struct corpus *corpus, struct batch_shape shape, enum codec codec,
                               struct arena *arena);
