/*
 * `struct bytes` borrows and `struct string` owns, so keeping bytes takes a visible copy.
 * Either is null when `data` is NULL, which Kafka tells apart from empty.
 */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "common/macros.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Always ends in a NUL that `size` does not count. */
struct string {
    char *data;
    size_t size;
};

#define BYTES_NULL ((struct bytes){NULL, 0})
#define BYTES(literal) ((struct bytes){(const uint8_t *)"" literal, sizeof(literal) - 1})

/* The two arguments of a "%.*s". */
#define BYTES_ARG(b) (int)MIN((b).size, INT32_MAX), (b).data != NULL ? (const char *)(b).data : ""

static inline struct bytes bytes_at(const void *data, size_t size)
{
    return (struct bytes){data, size};
}

/* NULL gives null. */
static inline struct bytes bytes_of(const char *text)
{
    return bytes_at(text, text != NULL ? strlen(text) : 0);
}

static inline bool bytes_is_null(struct bytes bytes)
{
    return bytes.data == NULL;
}

/* Null and empty compare equal. */
int bytes_compare(struct bytes a, struct bytes b);
bool bytes_equal(struct bytes a, struct bytes b);
bool bytes_equal_in_any_case(struct bytes a, struct bytes b);
bool bytes_start_with(struct bytes bytes, struct bytes prefix);

/* The range [from, to), which must lie inside `bytes`. */
struct bytes bytes_range(struct bytes bytes, size_t from, size_t to);

/* Without the white space at both ends. */
struct bytes bytes_trim(struct bytes bytes);

/* Takes what precedes the next `separator` off `*rest`. After the last piece, `*rest` is null. */
struct bytes bytes_split(struct bytes *rest, char separator);

/* False unless all of `text` is a decimal number that fits. */
bool bytes_to_int64(struct bytes text, int64_t *number);

struct string string_copy(struct bytes bytes);
struct string string_format(const char *format, ...) PRINTF_LIKE(1);
struct string string_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

/* Replaces the content with a copy of `bytes`, which may point into it. */
void string_set(struct string *string, struct bytes bytes);
void string_deinit(struct string *string);

static inline struct bytes string_bytes(struct string string)
{
    return bytes_at(string.data, string.size);
}
