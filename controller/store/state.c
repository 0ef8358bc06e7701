#include "controller/store/state.h"

/* Leads each command and snapshot, since controllers of different versions exchange them. */
#define FORMAT_VERSION 1

static bool take_version(struct cursor *cursor, struct error *err)
{
    const int16_t version = cursor_int16(cursor);
    return version == FORMAT_VERSION ||
           error_set(err, "it has format %d, and this program reads only format %d", version,
                     FORMAT_VERSION);
}

void store_command_encode(const struct store_command *command, struct buffer *out)
{
    buffer_put_int16(out, FORMAT_VERSION);
    buffer_put_int8(out, (int8_t)command->kind);
    buffer_put_int64(out, command->request_id);
    buffer_put_int32(out, command->epoch);
    buffer_put(out, command->steps);
}

bool store_command_decode(struct bytes entry, struct store_command *command, struct error *err)
{
    struct cursor cursor = cursor_over(entry);
    if (!take_version(&cursor, err)) {
        return false;
    }
    command->kind = (uint8_t)cursor_int8(&cursor);
    command->request_id = cursor_int64(&cursor);
    command->epoch = cursor_int32(&cursor);
    command->steps = cursor.rest;

    struct multi_op_step step;
    while (multi_op_next(&cursor, &step)) {
    }
    const bool is_known = command->kind == COMMAND_CLAIM || command->kind == COMMAND_MULTI_OP;
    return (is_known && !cursor.failed) || error_set(err, "it is malformed");
}

const struct store_entry *store_state_get(const struct store_state *state, struct bytes key)
{
    const struct indexed_entry *found = store_index_find(&state->index, key);
    return found != NULL ? &found->entry : NULL;
}

static void put(struct store_state *state, struct bytes key, struct bytes value, int64_t version)
{
    struct indexed_entry *next = memory_alloc(sizeof *next + key.size + value.size);
    uint8_t *room = (uint8_t *)(next + 1);
    memcpy(room, key.data, key.size);
    memcpy(room + key.size, value.data, value.size);
    *next = (struct indexed_entry){.entry = {bytes_at(room + key.size, value.size), version},
                                   .key = bytes_at(room, key.size)};

    struct indexed_entry *old = store_index_find(&state->index, key);
    if (old != NULL) {
        next->place = old->place;
        next->place->value = next;
        store_index_remove(&state->index, old);
        memory_free(old);
    } else {
        map_put(&state->entries, key, next);
        next->place = map_seek(&state->entries, key);
    }
    store_index_add(&state->index, next);
}

static void erase(struct store_state *state, struct bytes key)
{
    struct indexed_entry *old = map_remove(&state->entries, key);
    if (old != NULL) {
        store_index_remove(&state->index, old);
        memory_free(old);
    }
}

static bool checks_hold(const struct store_state *state, struct bytes steps)
{
    struct cursor cursor = cursor_over(steps);
    for (struct multi_op_step step; multi_op_next(&cursor, &step);) {
        if (step.verb == MULTI_OP_CHECK) {
            const struct store_entry *entry = store_state_get(state, step.key);
            if ((entry != NULL ? entry->version : STORE_ABSENT) != step.version) {
                return false;
            }
        }
    }
    return true;
}

enum command_result store_state_apply(struct store_state *state,
                                      const struct store_command *command)
{
    if (command->kind == COMMAND_CLAIM) {
        state->epoch++;
        state->revision++;
        return COMMAND_APPLIED;
    }
    if (command->epoch != state->epoch) {
        return COMMAND_FENCED;
    }
    if (!checks_hold(state, command->steps)) {
        return COMMAND_STALE;
    }

    state->revision++;
    struct cursor cursor = cursor_over(command->steps);
    for (struct multi_op_step step; multi_op_next(&cursor, &step);) {
        if (step.verb == MULTI_OP_PUT) {
            put(state, step.key, step.value, state->revision);
        } else if (step.verb == MULTI_OP_DELETE) {
            erase(state, step.key);
        }
    }
    return COMMAND_APPLIED;
}

void store_state_snapshot(const struct store_state *state, struct buffer *out)
{
    buffer_put_int16(out, FORMAT_VERSION);
    buffer_put_int64(out, state->revision);
    buffer_put_int32(out, state->epoch);
    buffer_put_int64(out, (int64_t)state->entries.count);
    MAP_EACH (item, &state->entries) {
        const struct store_entry *entry = item->value;
        sized_bytes_put(out, item->key);
        buffer_put_int64(out, entry->version);
        sized_bytes_put(out, entry->value);
    }
}

/* Fills the empty `state`, unless that is NULL. */
static bool read_snapshot(struct bytes snapshot, struct store_state *state, struct error *err)
{
    struct cursor cursor = cursor_over(snapshot);
    if (!take_version(&cursor, err)) {
        return false;
    }
    const int64_t revision = cursor_int64(&cursor);
    const int32_t epoch = cursor_int32(&cursor);
    const int64_t count = cursor_int64(&cursor);
    bool is_valid = epoch >= 0 && epoch < INT32_MAX && revision >= epoch &&
                    revision < INT64_MAX / 2 && count >= 0;

    struct bytes previous = BYTES_NULL;
    for (int64_t i = 0; i < count && is_valid; i++) {
        const struct bytes key = sized_bytes_take(&cursor);
        const int64_t version = cursor_int64(&cursor);
        const struct bytes value = sized_bytes_take(&cursor);
        is_valid = !cursor.failed && version > STORE_ABSENT && version <= revision &&
                   (i == 0 || bytes_compare(previous, key) < 0);
        if (is_valid && state != NULL) {
            put(state, key, value, version);
        }
        previous = key;
    }
    if (state != NULL) {
        state->revision = revision;
        state->epoch = epoch;
    }
    return (is_valid && !cursor.failed && cursor.rest.size == 0) ||
           error_set(err, "it is malformed");
}

bool store_snapshot_check(struct bytes snapshot, struct error *err)
{
    return read_snapshot(snapshot, NULL, err);
}

bool store_state_restore(struct store_state *state, struct bytes snapshot, struct error *err)
{
    if (!store_snapshot_check(snapshot, err)) {
        return false;
    }
    store_state_deinit(state);
    return read_snapshot(snapshot, state, err);
}

void store_state_deinit(struct store_state *state)
{
    MAP_EACH (item, &state->entries) {
        memory_free(item->value);
    }
    map_deinit(&state->entries);
    store_index_deinit(&state->index);
    *state = (struct store_state){0};
}
