/* Record batches for the fuzzers: samples, and changes that get past the first checks. */
#pragma once

#include "protocol/record.h"
#include "tests/fuzz/fuzz.h"

/* Three records, with headers, a null key and a null value among them. */
struct bytes batch_sample(enum codec codec, struct producer_stamp producer, bool is_transactional,
                          struct arena *arena);

/* Gives each whole batch its right CRC. */
void batches_mend(struct buffer *batches);

/* A parser's `mutate`. It changes a field of one batch's header, or its records or their codec. */
bool batches_mutate(struct buffer *batches, struct arena *arena);

/* Replaces the big-endian number of `size` bytes at `at` by mutate_number's. */
void mutate_stored_number(uint8_t *at, size_t size);
