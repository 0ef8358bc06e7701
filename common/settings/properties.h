/* Java's .properties syntax, read as UTF-8. */
#pragma once

#include "common/arena.h"
#include "common/array.h"
#include "common/error.h"

struct property {
    struct bytes key;
    struct bytes value; /* Without white space at its ends, as Kafka reads it. */
    size_t line;        /* On which it starts, from 1. */
};

/* Zeroed is empty. */
struct properties {
    ARRAY_OF(struct property); /* In the order of the file, each key once. */
    struct arena text;
};

/*
 * Stricter than Java in one way: a key may be repeated only with the same value. An error starts
 * with "FILE:LINE: ".
 */
bool properties_parse(struct properties *properties, const char *file_name, struct bytes text,
                      struct error *err);

/* NULL if absent. */
const struct property *properties_find(const struct properties *properties, struct bytes key);

/* Also after a failed parse. */
void properties_deinit(struct properties *properties);

/* Without the byte order mark that some editors begin a file of UTF-8 with. */
struct bytes properties_without_mark(struct bytes text);
