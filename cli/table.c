#include "cli/table.h"

#include <inttypes.h>

enum {
    GAP = 2
};

void table_add(struct table *table, struct bytes text)
{
    ARRAY_PUSH(*table, (struct cell){.text = string_copy(text)});
}

void table_add_number(struct table *table, int64_t number)
{
    ARRAY_PUSH(*table, (struct cell){string_format("%" PRId64, number), .is_number = true});
}

void table_add_real(struct table *table, double number)
{
    ARRAY_PUSH(*table, (struct cell){string_format("%.15g", number), .is_number = true});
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

static void escape(struct string *text)
{
    struct buffer escaped = {0};
    buffer_put_escaped(&escaped, text->size > 0 ? string_bytes(*text) : BYTES("-"));
    string_set(text, buffer_bytes(&escaped));
    buffer_deinit(&escaped);
}

void table_finish(struct table *table, struct buffer *out)
{
    size_t *widths = memory_zeroed(table->columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++) {
        escape(&table->items[i].text);
        widths[i % table->columns] = MAX(widths[i % table->columns], table->items[i].text.size);
    }
    for (size_t i = 0; i < table->count; i++) {
        const size_t column = i % table->columns;
        if (column + 1 < table->columns) {
            buffer_format(out, "%-*s", (int)(widths[column] + GAP), table->items[i].text.data);
        } else {
            buffer_format(out, "%s\n", table->items[i].text.data);
        }
    }
    memory_free(widths);
    table_deinit(table);
}

void table_deinit(struct table *table)
{
    EACH (cell, *table) {
        string_deinit(&cell->text);
    }
    memory_free(table->items);
    *table = (struct table){.columns = table->columns};
}
