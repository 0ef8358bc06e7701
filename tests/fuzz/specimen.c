#include "tests/fuzz/specimen.h"

#include <math.h>

#include "protocol/decoder.h"
#include "protocol/encoder.h"
#include "tests/fuzz/batch_mutation.h"

/* What every NAME_array looks like. */
struct any_array {
    uint8_t *items;
    size_t count;
    size_t capacity;
    bool is_null;
};

struct hint {
    const char *fields;
    struct bytes bytes; /* Null for a number. */
    int64_t number;
};

/* A value or an array inside a message. */
struct slot {
    const struct layout *owner;
    const struct field *field;
    void *at;
    bool is_array;
};

struct slots {
    ARRAY_OF(struct slot);
};

static struct {
    ARRAY_OF(struct hint);
    struct arena arena;
} hints;

/* Coding */

static struct stored_type traits_of(const struct form *form)
{
    const struct api *api = form->api;
    if (api == NULL) {
        return *form->stored;
    }
    return (struct stored_type){api->min_version, api->max_version, api->first_flexible_version,
                                form->role == FORM_RESPONSE ? api->response : api->request, NULL};
}

bool specimen_read(struct bytes part, unsigned roles, struct arena *arena,
                   struct specimen *specimen)
{
    struct decoder decoder = decoder_over(part, arena, EXPANSION_FOR_OWN_MESSAGES);
    const uint16_t id = (uint16_t)cursor_int16(&decoder.cursor);
    decoder.version = cursor_int16(&decoder.cursor);
    *specimen = (struct specimen){.version = decoder.version, .body = decoder.cursor.rest};
    EACH (form, catalog) {
        if (form->id == id && (form->role & roles) != 0) {
            specimen->form = form;
        }
    }
    if (specimen->form == NULL || decoder_failed(&decoder)) {
        return false;
    }
    const struct stored_type traits = traits_of(specimen->form);
    if (decoder.version < traits.min_version || decoder.version > traits.max_version) {
        return false;
    }
    decoder.is_flexible = decoder.version >= traits.first_flexible_version;
    void *message = message_new(traits.message, arena);
    struct error err;
    specimen->message = decoder_run(&decoder, traits.message, message, &err) ? message : NULL;
    return true;
}

struct bytes specimen_write(const struct specimen *specimen, struct arena *arena)
{
    const struct stored_type traits = traits_of(specimen->form);
    struct encoder encoder = {.copy_depth = 1,
                              .version = specimen->version,
                              .is_flexible = specimen->version >= traits.first_flexible_version};
    encode_uint16(&encoder, specimen->form->id);
    encode_int16(&encoder, specimen->version);
    traits.message->encode(&encoder, specimen->message);
    const struct bytes part = arena_copy(arena, buffer_bytes(&encoder.buffer));
    buffer_deinit(&encoder.buffer);
    return part;
}

void specimen_check_round_trip(const struct specimen *specimen, struct arena *arena)
{
    const struct bytes written = specimen_write(specimen, arena);
    struct specimen again;
    ASSERT(specimen_read(written, specimen->form->role, arena, &again) && again.message != NULL);
    ASSERT(bytes_equal(specimen_write(&again, arena), written));
}

/* Hints */

void hint_number(const char *fields, int64_t number)
{
    ARRAY_PUSH(hints, (struct hint){fields, .number = number});
}

void hint_bytes(const char *fields, struct bytes bytes)
{
    ARRAY_PUSH(hints, (struct hint){fields, .bytes = arena_copy(&hints.arena, bytes)});
}

void hint_words(const char *fields, const char *words)
{
    for (struct bytes rest = bytes_of(words); !bytes_is_null(rest);) {
        hint_bytes(fields, bytes_split(&rest, ' '));
    }
}

static bool hint_fits(const struct hint *hint, const struct slot *slot)
{
    const enum field_kind kind = slot->field->kind;
    if (kind == FIELD_BOOL || kind == FIELD_INTEGER || kind == FIELD_FLOAT) {
        return bytes_is_null(hint->bytes);
    }
    return kind == FIELD_UUID ? hint->bytes.size == sizeof(struct uuid)
                              : !bytes_is_null(hint->bytes);
}

static bool hint_names(const struct hint *hint, const struct slot *slot)
{
    if (strstr(hint->fields, slot->field->name) == NULL || !hint_fits(hint, slot)) {
        return false;
    }
    for (struct bytes rest = bytes_of(hint->fields); !bytes_is_null(rest);) {
        struct bytes name = bytes_split(&rest, ' ');
        const struct bytes first = bytes_split(&name, '.');
        if (bytes_equal(bytes_is_null(name) ? first : name, bytes_of(slot->field->name)) &&
            (bytes_is_null(name) || bytes_start_with(bytes_of(slot->owner->name), first))) {
            return true;
        }
    }
    return false;
}

/* NULL if there is none. */
static const struct hint *choose_hint(const struct slot *slot,
                                      bool (*suits)(const struct hint *, const struct slot *))
{
    const struct hint *chosen = NULL;
    size_t count = 0;
    EACH (hint, hints) {
        if (suits(hint, slot) && choose(++count) == 0) {
            chosen = hint;
        }
    }
    return chosen;
}

/* Values. Integers of every size are little-endian in memory. */

static int64_t get_number(const struct slot *slot)
{
    int64_t number = 0;
    memcpy(&number, slot->at, slot->field->size);
    return number;
}

static void set_number(const struct slot *slot, int64_t number)
{
    if (slot->field->kind == FIELD_BOOL) {
        *(bool *)slot->at = number != 0;
    } else if (slot->field->kind == FIELD_FLOAT) {
        *(double *)slot->at = (double)number;
    } else {
        memcpy(slot->at, &number, slot->field->size);
    }
}

static void follow_hint(const struct slot *slot, const struct hint *hint)
{
    if (bytes_is_null(hint->bytes)) {
        set_number(slot, hint->number);
    } else if (slot->field->kind == FIELD_UUID) {
        memcpy(slot->at, hint->bytes.data, hint->bytes.size);
    } else {
        *(struct bytes *)slot->at = hint->bytes; /* Records start with their bytes. */
    }
}

/* Samples */

static void fill_struct(const struct layout *layout, uint8_t *at, struct arena *arena);

static void fill(const struct slot *slot, struct arena *arena)
{
    if (slot->field->kind == FIELD_STRUCT) {
        fill_struct(slot->field->layout, slot->at, arena);
        return;
    }
    EACH (hint, hints) {
        if (hint_names(hint, slot)) {
            follow_hint(slot, hint);
            return;
        }
    }
}

static struct slot item_of(const struct slot *slot, size_t index)
{
    const struct any_array *array = slot->at;
    return (struct slot){slot->owner, slot->field, array->items + index * slot->field->size, false};
}

static struct slot push_item(const struct slot *slot, struct arena *arena)
{
    struct any_array *array = slot->at;
    array->capacity = array->count;
    array->items =
        message_array_grow(array->items, array->count, &array->capacity, slot->field->size, arena);
    return item_of(slot, array->count++);
}

static void fill_struct(const struct layout *layout, uint8_t *at, struct arena *arena)
{
    layout->init(at);
    EACH (field, *layout) {
        const struct slot slot = {layout, field, (uint8_t *)at + field->offset, field->is_array};
        const struct slot value = slot.is_array ? push_item(&slot, arena) : slot;
        fill(&value, arena);
    }
}

struct specimen specimen_sample(const struct form *form, struct arena *arena)
{
    const struct stored_type traits = traits_of(form);
    void *message = message_new(traits.message, arena);
    fill_struct(form->layout, message, arena);
    return (struct specimen){form, traits.max_version, .message = message};
}

struct bytes specimen_sample_part(const char *name, struct arena *arena)
{
    EACH (form, catalog) {
        if (strcmp(form->layout->name, name) == 0) {
            const struct specimen sample = specimen_sample(form, arena);
            return specimen_write(&sample, arena);
        }
    }
    UNREACHABLE();
}

void specimen_seed_all(unsigned roles, struct arena *arena)
{
    EACH (form, catalog) {
        if ((form->role & roles) == 0) {
            continue;
        }
        struct specimen sample = specimen_sample(form, arena);
        for (; sample.version >= traits_of(form).min_version; sample.version--) {
            seed_whole(specimen_write(&sample, arena));
        }
    }
}

/* Mutation */

static void list_slots(const struct layout *layout, void *at, int16_t version, struct slots *slots)
{
    EACH (field, *layout) {
        if (version < field->first_version || version > field->last_version) {
            continue;
        }
        const struct slot slot = {layout, field, at + field->offset, field->is_array};
        const size_t count = slot.is_array ? ((const struct any_array *)slot.at)->count : 1;
        if (slot.is_array) {
            ARRAY_PUSH(*slots, slot);
        }
        for (size_t i = 0; i < count; i++) {
            const struct slot value = slot.is_array ? item_of(&slot, i) : slot;
            if (field->kind == FIELD_STRUCT) {
                list_slots(field->layout, value.at, version, slots);
            } else {
                ARRAY_PUSH(*slots, value);
            }
        }
    }
}

static void mutate_array(const struct slot *slot, struct arena *arena)
{
    struct any_array *array = slot->at;
    const size_t size = slot->field->size;
    const size_t way = array->count > 0 ? choose(5) : choose(2);
    if (way == 0) {
        *array = (struct any_array){.is_null = choose(2) == 0};
    } else if (way == 2) {
        const size_t index = choose(array->count);
        array_remove(array->items, &array->count, index, index + 1, size);
    } else if (way == 3) {
        const struct slot added = push_item(slot, arena);
        memcpy(added.at, item_of(slot, choose(array->count - 1)).at, size);
    } else {
        const struct slot added = push_item(slot, arena);
        fill(&added, arena);
    }
}

static void mutate_text(const struct slot *slot, struct arena *arena)
{
    struct bytes *value = slot->at;
    if (choose(6) == 0) {
        *value = choose(2) == 0 ? BYTES_NULL : BYTES("");
        return;
    }
    struct buffer text = {0};
    buffer_put(&text, *value);
    if (slot->field->kind == FIELD_RECORDS) {
        if (!batches_mutate(&text, arena)) {
            mutate_bytes(&text);
        }
        batches_mend(&text);
    } else {
        mutate_bytes(&text);
    }
    *value = arena_copy(arena, buffer_bytes(&text));
    buffer_deinit(&text);
}

static void mutate_value(const struct slot *slot, struct arena *arena)
{
    const double reals[] = {NAN, INFINITY, -INFINITY, 0.5, 1e-300, 1e300, -1, 0};
    const size_t way = choose(12);
    const struct hint *hint = way < 5 ? choose_hint(slot, way > 0 ? hint_names : hint_fits) : NULL;
    if (hint != NULL) {
        follow_hint(slot, hint);
        return;
    }
    switch (slot->field->kind) {
    case FIELD_BOOL:
        set_number(slot, get_number(slot) == 0);
        break;
    case FIELD_INTEGER:
        set_number(slot, mutate_number(get_number(slot)));
        break;
    case FIELD_FLOAT:
        *(double *)slot->at = reals[choose(COUNT_OF(reals))];
        break;
    case FIELD_UUID:
        *(struct uuid *)slot->at = (struct uuid){{(uint8_t)choose(3)}};
        break;
    case FIELD_STRING:
    case FIELD_BYTES:
    case FIELD_RECORDS:
        mutate_text(slot, arena);
        break;
    case FIELD_STRUCT:
        UNREACHABLE();
    }
}

bool specimen_mutate(struct buffer *part, struct arena *arena)
{
    struct specimen specimen;
    if (!specimen_read(buffer_bytes(part), ~0U, arena, &specimen) || specimen.message == NULL) {
        return false;
    }
    struct slots slots = {0};
    list_slots(specimen.form->layout, specimen.message, specimen.version, &slots);
    if (slots.count == 0 || choose(16) == 0) {
        const struct stored_type traits = traits_of(specimen.form);
        const int count = traits.max_version - traits.min_version + 1;
        specimen.version = (int16_t)(traits.min_version + (int)choose((size_t)count));
    } else {
        const struct slot *slot = &slots.items[choose(slots.count)];
        (slot->is_array ? mutate_array : mutate_value)(slot, arena);
    }
    ARRAY_DEINIT(slots);
    const struct bytes written = specimen_write(&specimen, arena);
    part->size = 0;
    buffer_put(part, written);
    return true;
}
