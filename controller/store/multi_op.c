#include "controller/store/multi_op.h"

#include "common/assert.h"

void sized_bytes_put(struct buffer *out, struct bytes bytes)
{
    ASSERT(bytes.size <= INT32_MAX);
    buffer_put_int32(out, (int32_t)bytes.size);
    buffer_put(out, bytes);
}

struct bytes sized_bytes_take(struct cursor *cursor)
{
    return cursor_take(cursor, (uint32_t)cursor_int32(cursor));
}

static void begin_step(struct multi_op *op, enum multi_op_verb verb, struct bytes key)
{
    buffer_put_int8(&op->encoded, (int8_t)verb);
    sized_bytes_put(&op->encoded, key);
    op->count++;
}

void multi_op_check(struct multi_op *op, struct bytes key, int64_t version)
{
    begin_step(op, MULTI_OP_CHECK, key);
    buffer_put_int64(&op->encoded, version);
}

void multi_op_put(struct multi_op *op, struct bytes key, struct bytes value)
{
    begin_step(op, MULTI_OP_PUT, key);
    sized_bytes_put(&op->encoded, value);
}

void multi_op_delete(struct multi_op *op, struct bytes key)
{
    begin_step(op, MULTI_OP_DELETE, key);
}

size_t multi_op_size(const struct multi_op *op)
{
    return op->encoded.size;
}

void multi_op_deinit(struct multi_op *op)
{
    buffer_deinit(&op->encoded);
    op->count = 0;
}

bool multi_op_next(struct cursor *cursor, struct multi_op_step *step)
{
    if (cursor->rest.size == 0) {
        return false;
    }
    const enum multi_op_verb verb = (uint8_t)cursor_int8(cursor);
    *step = (struct multi_op_step){.verb = verb, .key = sized_bytes_take(cursor)};
    if (verb == MULTI_OP_CHECK) {
        step->version = cursor_int64(cursor);
    } else if (verb == MULTI_OP_PUT) {
        step->value = sized_bytes_take(cursor);
    } else if (verb != MULTI_OP_DELETE) {
        cursor_fail(cursor);
    }
    return !cursor->failed;
}
