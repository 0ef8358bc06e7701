#include "broker/coordinator/draft.h"

/* A record's attributes and header count, and its five varints at their longest. */
#define RECORD_FRAMING_MAX ((size_t)32)

static size_t record_size(const struct draft_record *record)
{
    return record->key_size + record->value_size + RECORD_FRAMING_MAX;
}

static void push(struct draft *draft, size_t key_size, size_t value_size)
{
    ARRAY_PUSH(*draft, (struct draft_record){.key_size = key_size, .value_size = value_size});
    draft->part_size += record_size(&ARRAY_LAST(*draft));
    draft->largest_part_size = MAX(draft->largest_part_size, draft->part_size);
}

void draft_add(struct draft *draft, const struct stored_type *key_type, const void *key,
               const struct stored_type *value_type, const void *value)
{
    const size_t start = draft->bytes.size;
    stored_encode(key_type, key, &draft->bytes);
    const size_t middle = draft->bytes.size;
    if (value != NULL) {
        stored_encode(value_type, value, &draft->bytes);
    }
    push(draft, middle - start, draft->bytes.size - middle);
}

void draft_delete(struct draft *draft, struct bytes key)
{
    buffer_put(&draft->bytes, key);
    push(draft, key.size, 0);
    draft_end_part(draft);
}

void draft_end_part(struct draft *draft)
{
    if (draft->count > 0) {
        ARRAY_LAST(*draft).ends_part = true;
    }
    draft->part_size = 0;
}

size_t draft_size(const struct draft *draft)
{
    return draft->bytes.size + draft->count * RECORD_FRAMING_MAX;
}

/* The index after the last whole part that fits. */
static size_t end_within(const struct draft *draft, size_t start, size_t room)
{
    size_t end = start;
    size_t size = 0;
    for (size_t i = start; i < draft->count; i++) {
        size += record_size(&draft->items[i]);
        if (size > room) {
            return end;
        }
        end = draft->items[i].ends_part ? i + 1 : end;
    }
    return draft->count;
}

void draft_copy_to(const struct draft *draft, struct draft_place *place, size_t room,
                   int64_t timestamp_ms, struct batch_builder *builder)
{
    struct cursor cursor = cursor_over(buffer_bytes(&draft->bytes));
    (void)cursor_take(&cursor, place->position);
    for (const size_t end = end_within(draft, place->index, room); place->index < end;) {
        const struct draft_record *record = &draft->items[place->index++];
        const struct bytes key = cursor_take(&cursor, record->key_size);
        const struct bytes value = cursor_take(&cursor, record->value_size);
        batch_builder_add(builder, timestamp_ms, key, value.size > 0 ? value : BYTES_NULL);
        place->position += key.size + value.size;
    }
}

void draft_deinit(struct draft *draft)
{
    buffer_deinit(&draft->bytes);
    ARRAY_DEINIT(*draft);
}
