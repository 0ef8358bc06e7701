#include "broker/coordinator/draft.h"

/* A record's attributes and header count, and its five varints at their longest. */
#define RECORD_FRAMING_MAX ((size_t)32)

void draft_add(struct draft *draft, const struct stored_type *key_type, const void *key,
               const struct stored_type *value_type, const void *value)
{
    const size_t start = draft->bytes.size;
    stored_encode(key_type, key, &draft->bytes);
    const size_t middle = draft->bytes.size;
    if (value != NULL) {
        stored_encode(value_type, value, &draft->bytes);
    }
    ARRAY_PUSH(*draft, (struct draft_record){middle - start, draft->bytes.size - middle});
}

size_t draft_size(const struct draft *draft)
{
    return draft->bytes.size + draft->count * RECORD_FRAMING_MAX;
}

void draft_copy_to(const struct draft *draft, int64_t timestamp_ms, struct batch_builder *builder)
{
    struct cursor cursor = cursor_over(buffer_bytes(&draft->bytes));
    EACH (record, *draft) {
        const struct bytes key = cursor_take(&cursor, record->key_size);
        const struct bytes value = cursor_take(&cursor, record->value_size);
        batch_builder_add(builder, timestamp_ms, key, value.size > 0 ? value : BYTES_NULL);
    }
}

void draft_deinit(struct draft *draft)
{
    buffer_deinit(&draft->bytes);
    ARRAY_DEINIT(*draft);
}
