/* What key sets and tokens need of JSON. Any thread. */
#pragma once

#include <jansson.h>

#include "common/bytes.h"

/*
 * NULL unless `text` is an object in which no member comes twice. Release it with json_decref.
 * `fault` is optional, and has a positive line if the text could not be parsed.
 */
static inline json_t *json_parse_object(struct bytes text, json_error_t *fault)
{
    json_t *value = json_loadb((const char *)text.data, text.size,
                               JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, fault);
    if (!json_is_object(value)) {
        json_decref(value);
        return NULL;
    }
    return value;
}

/* Null unless `value` is a string. */
static inline struct bytes json_text(const json_t *value)
{
    return bytes_at(json_string_value(value), json_string_length(value));
}

static inline struct bytes json_member_text(const json_t *object, const char *name)
{
    return json_text(json_object_get(object, name));
}
