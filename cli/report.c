#include "cli/report.h"

#include <ctype.h>
#include <jansson.h>

static const char *key_of(struct string heading, struct arena *arena)
{
    char *key = arena_alloc(arena, heading.size + 1, 1);
    for (size_t i = 0; i < heading.size; i++) {
        key[i] = (char)(heading.data[i] == '-' ? '_' : tolower((unsigned char)heading.data[i]));
    }
    return key;
}

/* JSON has no place for bytes that are not UTF-8, so such text keeps only its ASCII. */
static json_t *text_as_json(struct string text, struct arena *arena)
{
    json_t *exact = json_stringn(text.data, text.size);
    if (exact != NULL) {
        return exact;
    }
    char *ascii = arena_alloc(arena, text.size, 1);
    for (size_t i = 0; i < text.size; i++) {
        ascii[i] = (char)((uint8_t)text.data[i] <= INT8_MAX ? text.data[i] : '?');
    }
    return json_stringn(ascii, text.size);
}

static json_t *cell_as_json(const struct cell *cell, struct arena *arena)
{
    if (cell->is_number) {
        return json_loads(cell->text.data, JSON_DECODE_ANY, NULL);
    }
    return cell->text.size > 0 ? text_as_json(cell->text, arena) : json_null();
}

static json_t *table_as_json(const struct table *table, struct arena *arena)
{
    json_t *rows = json_array();
    for (size_t first = table->columns; first < table->count; first += table->columns) {
        json_t *row = json_object();
        for (size_t i = 0; i < table->columns; i++) {
            json_object_set_new(row, key_of(table->items[i].text, arena),
                                cell_as_json(&table->items[first + i], arena));
        }
        json_array_append_new(rows, row);
    }
    return rows;
}

static int put_piece(const char *piece, size_t size, void *out)
{
    buffer_put(out, bytes_at(piece, size));
    return 0;
}

static void finish_as_json(struct invocation *invocation, struct section *sections, size_t count)
{
    json_t *document = json_object();
    for (struct section *section = sections; section < sections + count; section++) {
        json_object_set_new(document, section->name,
                            table_as_json(&section->table, &invocation->arena));
        table_deinit(&section->table);
    }
    /* As ASCII, since a terminal takes some other characters for controls. */
    json_dump_callback(document, put_piece, &invocation->output, JSON_ENSURE_ASCII);
    buffer_put(&invocation->output, BYTES("\n"));
    json_decref(document);
}

void report_finish(struct invocation *invocation, struct section *sections, size_t count)
{
    if (arguments_have(&invocation->arguments, OPTION_JSON)) {
        finish_as_json(invocation, sections, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        buffer_put(&invocation->output, i > 0 ? BYTES("\n") : BYTES(""));
        table_finish(&sections[i].table, &invocation->output);
    }
}
