/* Checks, puts and deletes that the store applies together or not at all. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"

/* The version of a key that does not exist. */
#define STORE_ABSENT ((int64_t)0)

/* A key's version is the store's revision when it was last put, so it is never used again. */
struct store_entry {
    struct bytes value;
    int64_t version;
};

/* Zeroed is empty. It copies what it is given. All checks are made before any change. */
struct multi_op {
    struct buffer encoded;
    size_t count;
};

#define MULTI_OP_MAX_BYTES (32 * MIB)

void multi_op_check(struct multi_op *op, struct bytes key, int64_t version);
void multi_op_put(struct multi_op *op, struct bytes key, struct bytes value);
void multi_op_delete(struct multi_op *op, struct bytes key);
size_t multi_op_size(const struct multi_op *op);
void multi_op_deinit(struct multi_op *op);

/* These numbers are stored. */
enum multi_op_verb {
    MULTI_OP_CHECK = 1,
    MULTI_OP_PUT = 2,
    MULTI_OP_DELETE = 3,
};

struct multi_op_step {
    enum multi_op_verb verb;
    struct bytes key;
    struct bytes value; /* Of a put. */
    int64_t version;    /* Of a check. */
};

/* Reads the next step of an encoded multi-op. False at the end, or if `cursor` has failed. */
bool multi_op_next(struct cursor *cursor, struct multi_op_step *step);

/* Keys and values as they are stored, in multi-ops and in snapshots: a size, then the bytes. */
void sized_bytes_put(struct buffer *out, struct bytes bytes);
struct bytes sized_bytes_take(struct cursor *cursor);
