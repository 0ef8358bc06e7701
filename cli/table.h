/* Text in aligned columns. Zeroed but for `columns` is empty. */
#pragma once

#include "common/buffer.h"

struct cell {
    struct string text; /* As it was given. Empty if it is not known. */
    bool is_number;
};

struct table {
    size_t columns;
    ARRAY_OF(struct cell); /* Row by row. */
};

/* Adds the next cell. */
void table_add(struct table *table, struct bytes text);
void table_add_number(struct table *table, int64_t number);
void table_add_real(struct table *table, double number);

/* A dash if it is negative. */
void table_add_known(struct table *table, int64_t number);

/* Adds a cell for each word, such as those of a heading. */
void table_add_words(struct table *table, const char *words);

/* Adds the rows to `out`, with their control characters escaped, and frees them. */
void table_finish(struct table *table, struct buffer *out);
void table_deinit(struct table *table);
