/* Text in aligned columns. Zeroed but for `columns` is empty. */
#pragma once

#include "common/buffer.h"

struct table {
    size_t columns;
    ARRAY_OF(struct string); /* The cells, row by row. */
};

/* Adds the next cell, with its control characters escaped. */
void table_add(struct table *table, struct bytes text);
void table_add_number(struct table *table, int64_t number);

/* A dash if it is negative. */
void table_add_known(struct table *table, int64_t number);

/* Adds a cell for each word, such as those of a heading. */
void table_add_words(struct table *table, const char *words);

/* Adds the rows to `out`, and frees them. */
void table_finish(struct table *table, struct buffer *out);
