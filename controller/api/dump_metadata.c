#include "controller/api/apis.h"
#include "controller/state/keys.h"
#include "controller/state/records.h"

/* A page is built in one go, on the loop that also reads the brokers' heartbeats. */
#define PAGE_BYTES (256 * KIB)

static const struct stored_type *type_of(enum key_kind kind)
{
    switch (kind) {
    case KEY_BROKER:
        return &broker_record_stored;
    case KEY_GROUP:
        return &group_overrides_stored;
    case KEY_LAST_DELETION:
        return &deletion_mark_stored;
    case KEY_PRODUCER_IDS:
        return &producer_id_mark_stored;
    case KEY_REMOVAL:
        return &removal_stored;
    case KEY_SETTINGS:
        return &broker_overrides_stored;
    case KEY_TOPIC:
        return &topic_record_stored;
    case KEY_PARTITION:
        return &partition_record_stored;
    case KEY_ENTITLEMENT:
        break;
    }
    UNREACHABLE();
}

static bool print(struct key key, struct bytes value, struct buffer *text, struct error *err)
{
    return key.kind == KEY_ENTITLEMENT
               ? entitlement_print(key_as_entitlement(key).kind, value, text, err)
               : stored_print(type_of(key.kind), value, text, err);
}

static struct bytes describe(struct bytes name, struct bytes value, struct arena *arena)
{
    struct key key;
    struct buffer text = {0};
    struct error err;
    if (!key_parse(name, &key) || !print(key, value, &text, &err)) {
        buffer_format(&text, "(%zu bytes that this controller cannot read)", value.size);
    }
    const struct bytes kept = arena_copy(arena, buffer_bytes(&text));
    buffer_deinit(&text);
    return kept;
}

enum api_outcome api_dump_metadata(const struct desk *desk, struct request *request,
                                   const struct dump_metadata_request *in,
                                   struct dump_metadata_response *out)
{
    if (desk->office == NULL) {
        out->error_code = KAFKA_NOT_CONTROLLER;
        return API_REPLY;
    }
    out->controller_id = desk->settings->node_id;
    out->controller_epoch = desk->office->term.controller_epoch;
    out->revision = store_revision(desk->store);

    struct arena *arena = request_arena(request);
    const struct bytes first =
        bytes_compare(in->first_key, in->prefix) > 0 ? in->first_key : in->prefix;
    size_t size = 0;
    for (const struct map_entry *item = map_seek(store_entries(desk->store), first);
         item != NULL && bytes_start_with(item->key, in->prefix); item = item->next) {
        const struct bytes key = arena_copy(arena, item->key);
        if (size >= PAGE_BYTES) {
            out->next_key = key;
            break;
        }
        const struct store_entry *entry = item->value;
        const struct bytes text = describe(key, entry->value, arena);
        *dump_metadata_response_entry_array_push(&out->entries, arena) =
            (struct dump_metadata_response_entry){key, entry->version, text};
        size += key.size + text.size;
    }
    return API_REPLY;
}
