#include "common/settings/properties.h"

#include <ctype.h>

#include "common/buffer.h"
#include "common/map.h"

#define BYTE_ORDER_MARK BYTES("\xef\xbb\xbf")

struct reader {
    struct bytes rest;
    size_t line; /* Of the last line taken. */
};

static struct bytes after(struct bytes text, size_t count)
{
    return bytes_range(text, count, text.size);
}

static bool starts_with_any(struct bytes text, const char *characters)
{
    return text.size > 0 && strchr(characters, text.data[0]) != NULL;
}

static struct bytes skip_blanks(struct bytes text)
{
    while (starts_with_any(text, " \t\f")) {
        text = after(text, 1);
    }
    return text;
}

/* Without its indentation and its LF, CR or CRLF. */
static struct bytes take_line(struct reader *reader)
{
    struct bytes end = reader->rest;
    while (end.size > 0 && !starts_with_any(end, "\r\n")) {
        end = after(end, 1);
    }
    const struct bytes line = bytes_range(reader->rest, 0, reader->rest.size - end.size);
    reader->rest = after(end, bytes_start_with(end, BYTES("\r\n")) ? 2 : MIN(end.size, 1));
    reader->line++;

    /* On any line, since files get joined together. */
    return skip_blanks(properties_without_mark(line));
}

static bool is_continued(struct bytes line)
{
    size_t backslashes = 0;
    while (backslashes < line.size && line.data[line.size - 1 - backslashes] == '\\') {
        backslashes++;
    }
    return backslashes % 2 == 1;
}

static void join_lines(struct reader *reader, struct bytes line, struct buffer *joined)
{
    joined->size = 0;
    while (is_continued(line)) {
        buffer_put(joined, bytes_range(line, 0, line.size - 1));
        line = take_line(reader);
    }
    buffer_put(joined, line);
}

/* Takes "\uXXXX" off `*text`. */
static bool take_utf16_unit(struct bytes *text, uint32_t *unit)
{
    if (text->size < 6 || !bytes_start_with(*text, BYTES("\\u"))) {
        return false;
    }
    *unit = 0;
    for (size_t i = 2; i < 6; i++) {
        const int digit = tolower(text->data[i]);
        if (!isxdigit(digit)) {
            return false;
        }
        *unit = *unit << 4 | (uint32_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *text = after(*text, 6);
    return true;
}

/* Takes one unit, or a pair of surrogates, off `*text`. */
static bool take_code_point(struct bytes *text, uint32_t *code)
{
    if (!take_utf16_unit(text, code) || *code == 0) {
        return false;
    }
    if (*code < 0xd800 || *code > 0xdfff) {
        return true;
    }
    uint32_t low = 0;
    if (*code >= 0xdc00 || !take_utf16_unit(text, &low) || low < 0xdc00 || low > 0xdfff) {
        return false;
    }
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return true;
}

static uint8_t *store_utf8(uint8_t *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (uint8_t)(leads[trailing] | code >> 6 * trailing);
    while (trailing-- > 0) {
        *out++ = (uint8_t)(0x80 | (code >> 6 * trailing & 0x3f));
    }
    return out;
}

static uint8_t meaning_of_escape(uint8_t letter)
{
    const char *const letters = "tnrf";
    const char *found = strchr(letters, letter);
    return found != NULL ? (uint8_t) "\t\n\r\f"[found - letters] : letter;
}

static bool unescape(struct bytes text, struct arena *arena, struct bytes *plain, struct error *err)
{
    uint8_t *const start = arena_alloc(arena, text.size, 1); /* No escape grows. */
    uint8_t *out = start;
    while (text.size > 0) {
        uint32_t code = 0;
        if (text.data[0] != '\\' || text.size == 1) {
            *out++ = text.data[0];
            text = after(text, 1);
        } else if (text.data[1] != 'u') {
            *out++ = meaning_of_escape(text.data[1]);
            text = after(text, 2);
        } else if (take_code_point(&text, &code)) {
            out = store_utf8(out, code);
        } else {
            return error_set(err, "a backslash and a u must begin a character's code of four hex "
                                  "digits; write a backslash itself twice");
        }
    }
    *plain = bytes_trim(bytes_at(start, (size_t)(out - start)));
    return true;
}

static bool split(struct bytes line, struct arena *arena, struct property *property,
                  struct error *err)
{
    struct bytes rest = line;
    while (rest.size > 0 && !starts_with_any(rest, "=: \t\f")) {
        rest = after(rest, rest.data[0] == '\\' ? MIN(rest.size, 2) : 1);
    }
    const struct bytes key = bytes_range(line, 0, line.size - rest.size);
    rest = skip_blanks(rest);
    const struct bytes value = starts_with_any(rest, "=:") ? after(rest, 1) : rest;
    return unescape(key, arena, &property->key, err) &&
           unescape(value, arena, &property->value, err);
}

static bool add(struct properties *properties, struct map *seen, struct property property,
                struct error *err)
{
    struct property *first = map_get(seen, property.key);
    if (first == NULL) {
        first = ARENA_NEW(&properties->text, struct property);
        *first = property;
        map_put(seen, property.key, first);
        ARRAY_PUSH(*properties, property);
    } else if (!bytes_equal(first->value, property.value)) {
        return error_set(err, "%.*s has another value on line %zu; keep only one of the two",
                         BYTES_ARG(property.key), first->line);
    }
    return true;
}

bool properties_parse(struct properties *properties, const char *file_name, struct bytes text,
                      struct error *err)
{
    *properties = (struct properties){0};
    if (text.size > 0 && memchr(text.data, '\0', text.size) != NULL) {
        return error_set(err, "%s:1: the file is in UTF-16, or is not text; save it as UTF-8",
                         file_name);
    }
    struct reader reader = {.rest = text};
    struct buffer joined = {0};
    struct map seen = {0};
    bool ok = true;
    while (ok && reader.rest.size > 0) {
        const struct bytes line = take_line(&reader);
        if (line.size == 0 || starts_with_any(line, "#!")) {
            continue;
        }
        struct property property = {.line = reader.line};
        join_lines(&reader, line, &joined);
        ok = (split(buffer_bytes(&joined), &properties->text, &property, err) &&
              add(properties, &seen, property, err)) ||
             error_wrap(err, "%s:%zu", file_name, property.line);
    }
    map_deinit(&seen);
    buffer_deinit(&joined);
    return ok;
}

const struct property *properties_find(const struct properties *properties, struct bytes key)
{
    EACH (property, *properties) {
        if (bytes_equal(property->key, key)) {
            return property;
        }
    }
    return NULL;
}

void properties_deinit(struct properties *properties)
{
    arena_deinit(&properties->text);
    ARRAY_DEINIT(*properties);
}

struct bytes properties_without_mark(struct bytes text)
{
    return bytes_start_with(text, BYTE_ORDER_MARK) ? after(text, BYTE_ORDER_MARK.size) : text;
}
