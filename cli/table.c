#include "cli/table.h"

#include <inttypes.h>

enum {
    GAP = 2
};

void table_add(struct table *table, struct bytes text)
{
    struct buffer escaped = {0};
    buffer_put_escaped(&escaped, text.size > 0 ? text : BYTES("-"));
    ARRAY_PUSH(*table, string_copy(buffer_bytes(&escaped)));
    buffer_deinit(&escaped);
}

void table_add_number(struct table *table, int64_t number)
{
    ARRAY_PUSH(*table, string_format("%" PRId64, number));
}

void table_add_known(struct table *table, int64_t number)
{
    if (number >= 0) {
        table_add_number(table, number);
    } else {
        table_add(table, BYTES_NULL);
    }
}

void table_add_words(struct table *table, const char *words)
{
    for (struct bytes rest = bytes_of(words); !bytes_is_null(rest);) {
        table_add(table, bytes_split(&rest, ' '));
    }
}

void table_finish(struct table *table, struct buffer *out)
{
    size_t *widths = memory_zeroed(table->columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++) {
        widths[i % table->columns] = MAX(widths[i % table->columns], table->items[i].size);
    }
    for (size_t i = 0; i < table->count; i++) {
        const size_t column = i % table->columns;
        if (column + 1 < table->columns) {
            buffer_format(out, "%-*s", (int)(widths[column] + GAP), table->items[i].data);
        } else {
            buffer_format(out, "%s\n", table->items[i].data);
        }
        string_deinit(&table->items[i]);
    }
    memory_free(widths);
    memory_free(table->items);
    *table = (struct table){.columns = table->columns};
}
