/* Every message of every schema, field by field. catalog.py writes the tables. */
#pragma once

#include <stddef.h>

#include "protocol/message.h"

enum field_kind {
    FIELD_BOOL,
    FIELD_INTEGER,
    FIELD_FLOAT,
    FIELD_UUID,
    FIELD_STRING,
    FIELD_BYTES,
    FIELD_RECORDS,
    FIELD_STRUCT,
};

struct field {
    const char *name;
    enum field_kind kind; /* This and the size are an item's, if it is an array. */
    size_t size;
    size_t offset;
    bool is_array;
    int16_t first_version;
    int16_t last_version;
    const struct layout *layout; /* Of a struct. */
};

struct layout {
    const char *name;
    void (*init)(void *out);
    const struct field *items;
    size_t count;
};

enum form_role {
    FORM_CLIENT_REQUEST = 1 << 0,
    FORM_PEER_REQUEST = 1 << 1,
    FORM_RESPONSE = 1 << 2,
    FORM_STORED = 1 << 3,
};

/* A request, a response or a stored record. */
struct form {
    uint16_t id; /* From its name, so that a corpus outlives a change of the schemas. */
    enum form_role role;
    const struct layout *layout;
    const struct api *api; /* It has this or the next. */
    const struct stored_type *stored;
};

struct catalog {
    const struct form *items;
    size_t count;
};

extern const struct catalog catalog;
