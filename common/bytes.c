#include "common/bytes.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "common/assert.h"
#include "common/memory.h"

int bytes_compare(struct bytes a, struct bytes b)
{
    const size_t shared = MIN(a.size, b.size);
    const int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && bytes_compare(a, b) == 0;
}

bool bytes_equal_in_any_case(struct bytes a, struct bytes b)
{
    return a.size == b.size &&
           (a.size == 0 || strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0);
}

bool bytes_start_with(struct bytes bytes, struct bytes prefix)
{
    return bytes.size >= prefix.size && bytes_equal(bytes_at(bytes.data, prefix.size), prefix);
}

struct bytes bytes_range(struct bytes bytes, size_t from, size_t to)
{
    ASSERT(from <= to && to <= bytes.size);
    return bytes_is_null(bytes) ? bytes : bytes_at(bytes.data + from, to - from);
}

struct bytes bytes_trim(struct bytes bytes)
{
    size_t from = 0;
    size_t to = bytes.size;
    while (from < to && isspace(bytes.data[from])) {
        from++;
    }
    while (from < to && isspace(bytes.data[to - 1])) {
        to--;
    }
    return bytes_range(bytes, from, to);
}

struct bytes bytes_split(struct bytes *rest, char separator)
{
    const struct bytes all = *rest;
    const uint8_t *found = all.size > 0 ? memchr(all.data, separator, all.size) : NULL;
    if (found == NULL) {
        *rest = BYTES_NULL;
        return all;
    }
    const size_t length = (size_t)(found - all.data);
    *rest = bytes_range(all, length + 1, all.size);
    return bytes_range(all, 0, length);
}

bool bytes_to_int64(struct bytes text, int64_t *number)
{
    const bool negative = bytes_start_with(text, BYTES("-"));
    const size_t first = negative || bytes_start_with(text, BYTES("+")) ? 1 : 0;
    int64_t value = 0;
    for (size_t i = first; i < text.size; i++) {
        const int digit = text.data[i] - '0';
        if (!isdigit(text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value)) {
            return false;
        }
    }
    *number = value;
    return text.size > first;
}

struct string string_copy(struct bytes bytes)
{
    if (bytes_is_null(bytes)) {
        return (struct string){0};
    }
    char *data = memory_alloc(bytes.size + 1);
    memcpy(data, bytes.data, bytes.size);
    data[bytes.size] = '\0';
    return (struct string){data, bytes.size};
}

struct string string_format_list(const char *format, va_list arguments)
{
    /* Most texts are short, and vasprintf takes several times as long over those. */
    char text[256];
    va_list again;
    va_copy(again, arguments);
    const int size = vsnprintf(text, sizeof text, format, arguments);
    ASSERT(size >= 0);
    const struct string string = {memory_alloc((size_t)size + 1), (size_t)size};
    if (string.size < sizeof text) {
        memcpy(string.data, text, string.size + 1);
    } else {
        (void)vsnprintf(string.data, string.size + 1, format, again);
    }
    va_end(again);
    return string;
}

struct string string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct string string = string_format_list(format, arguments);
    va_end(arguments);
    return string;
}

void string_set(struct string *string, struct bytes bytes)
{
    const struct string copy = string_copy(bytes);
    string_deinit(string);
    *string = copy;
}

void string_deinit(struct string *string)
{
    memory_free(string->data);
    *string = (struct string){0};
}
