#include "broker/txn/stored.h"

#include "broker/txn/records.h"

/* Writing */

static void draft_page(struct draft *draft, struct bytes id, size_t number,
                       const struct txn_page *page)
{
    const struct txn_page_key key = {id, (int32_t)number};
    draft_add(draft, &txn_page_key_stored, &key, &txn_page_stored, page);
}

static void draft_state(struct draft *draft, struct bytes id, const struct txn_state *state,
                        size_t page_count, struct txn_partition_array rest)
{
    const struct txn_value value = {
        .producer_id = state->producer.id,
        .producer_epoch = state->producer.epoch,
        .timeout_ms = state->timeout_ms,
        .phase = (int8_t)state->phase,
        .topics = {.is_null = true},
        .updated_ms = state->updated_ms,
        .started_ms = state->started_ms,
        .previous_producer_id = state->previous.id,
        .next_producer_id = state->next_producer_id,
        .previous_epoch = state->previous.epoch,
        .decision_ms = state->decision_ms,
        .metadata_version = state->metadata_version,
        .page_count = (int32_t)page_count,
        .partitions = rest,
    };
    draft_add(draft, &txn_key_stored, &(struct txn_key){id}, &txn_value_stored,
              state->phase != TXN_DEAD ? &value : NULL);
}

void txn_change_draft(const struct txn_change *change, struct bytes id,
                      const struct partition_set *stored, struct draft *draft)
{
    const size_t kept = change->keeps_partitions ? stored->count : 0;
    const size_t count = kept + change->added.count;
    const size_t page_count = count / TXN_PAGE_PARTITIONS;
    for (size_t number = page_count; number < stored->count / TXN_PAGE_PARTITIONS; number++) {
        draft_page(draft, id, number, NULL);
    }

    struct txn_partition room[TXN_PAGE_PARTITIONS];
    struct txn_page page = {.partitions = {.items = room}};
    for (size_t i = kept - kept % TXN_PAGE_PARTITIONS; i < count; i++) {
        room[page.partitions.count++] = i < kept ? stored->items[i] : change->added.items[i - kept];
        if (page.partitions.count == TXN_PAGE_PARTITIONS) {
            draft_page(draft, id, i / TXN_PAGE_PARTITIONS, &page);
            page.partitions.count = 0;
        }
    }
    draft_state(draft, id, &change->next, page_count, page.partitions);
    draft_end_part(draft);
}

void txn_draft_blank(struct draft *draft)
{
    draft_page(draft, BYTES(""), 0, NULL);
    draft_end_part(draft);
}

/* Reading */

static bool read_page(const struct record *record, struct arena *arena, struct txn_record *out,
                      struct error *err)
{
    struct txn_page_key key;
    struct txn_page page;
    if (!stored_decode(&txn_page_key_stored, record->key, arena, &key, err) ||
        !stored_decode(&txn_page_stored, record->value, arena, &page, err)) {
        return false;
    }
    out->id = key.transactional_id;
    out->position = (size_t)key.number * TXN_PAGE_PARTITIONS;
    out->partitions = page.partitions;
    return true;
}

static bool read_state(const struct record *record, struct arena *arena, struct txn_record *out,
                       struct error *err)
{
    struct txn_key key;
    if (!stored_decode(&txn_key_stored, record->key, arena, &key, err)) {
        return false;
    }
    out->id = key.transactional_id;
    out->has_state = true;
    out->state = TXN_STATE_DEAD;
    if (bytes_is_null(record->value)) {
        return true;
    }

    struct txn_value value;
    if (!stored_decode(&txn_value_stored, record->value, arena, &value, err)) {
        return false;
    }
    if (value.phase < 0 || value.phase >= TXN_DEAD) {
        return error_set(err, "a transaction has the unknown state %d", value.phase);
    }
    out->state = (struct txn_state){
        .phase = (enum txn_phase)value.phase,
        .producer = {value.producer_id, value.producer_epoch},
        .next_producer_id = value.next_producer_id,
        .previous = {value.previous_producer_id, value.previous_epoch},
        .timeout_ms = value.timeout_ms,
        .started_ms = value.started_ms,
        .updated_ms = value.updated_ms,
        .decision_ms = value.decision_ms,
        .metadata_version = value.metadata_version,
    };
    out->position = (size_t)value.page_count * TXN_PAGE_PARTITIONS;
    out->partitions = value.partitions;
    return true;
}

bool txn_record_read(const struct record *record, struct arena *arena, struct txn_record *out,
                     struct error *err)
{
    *out = (struct txn_record){0};
    struct cursor key = cursor_over(record->key);
    const int16_t kind = cursor_int16(&key);
    if (kind == txn_key_stored.max_version) {
        return read_state(record, arena, out, err);
    }
    /* A page's tombstone is for the cleaner: the state that follows it counts the pages. */
    if (kind == txn_page_key_stored.max_version && !bytes_is_null(record->value)) {
        return read_page(record, arena, out, err);
    }
    return true; /* As in Kafka: a newer version may have led during an upgrade. */
}
