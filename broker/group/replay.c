#include "broker/group/replay.h"

struct replay {
    struct group_table table;
    bool is_active;

    /* While loading: each group's latest membership record, a struct string. */
    struct map memberships;
};

struct group_table *replay_table(void *state)
{
    return &((struct replay *)state)->table;
}

static void *open_replay(void *context, struct shard *shard)
{
    struct replay *replay = NEW(struct replay);
    replay->table = *(const struct group_table *)context;
    replay->table.shard = shard;
    return replay;
}

static bool apply_offset(struct replay *replay, const struct record *record, struct arena *arena,
                         struct error *err)
{
    struct offset_key key;
    struct offset_value value;
    const bool is_tombstone = bytes_is_null(record->value);
    if (!stored_decode(&offset_key_stored, record->key, arena, &key, err) ||
        (!is_tombstone &&
         !stored_decode(&offset_value_stored, record->value, arena, &value, err))) {
        return false;
    }
    struct group *group = group_obtain(&replay->table, key.group_id);
    offsets_apply(&group->offsets, &key, is_tombstone ? NULL : &value);
    if (replay->is_active) {
        group_settle(group);
    }
    return true;
}

static void forget_membership(struct replay *replay, struct bytes group_id)
{
    struct string *kept = map_remove(&replay->memberships, group_id);
    if (kept != NULL) {
        string_deinit(kept);
        memory_free(kept);
    }
}

static bool apply_membership(struct replay *replay, const struct record *record,
                             struct arena *arena, struct error *err)
{
    /* Such a record is a picture of the live membership, which may have moved on since. */
    if (replay->is_active) {
        return true;
    }
    struct membership_key key;
    if (!stored_decode(&membership_key_stored, record->key, arena, &key, err)) {
        return false;
    }
    forget_membership(replay, key.group_id);
    if (!bytes_is_null(record->value)) {
        struct string *kept = NEW(struct string);
        *kept = string_copy(record->value);
        map_put(&replay->memberships, key.group_id, kept);
    }
    return true;
}

static bool apply(void *state, const struct record *record, struct error *err)
{
    struct cursor key = cursor_over(record->key);
    const int16_t kind = cursor_int16(&key);

    /* As in Kafka, other kinds are skipped: a newer version may have led during an upgrade. */
    struct arena arena = {0};
    bool is_sound = true;
    if (kind == offset_key_stored.max_version) {
        is_sound = apply_offset(state, record, &arena, err);
    } else if (kind == membership_key_stored.max_version) {
        is_sound = apply_membership(state, record, &arena, err);
    }
    arena_deinit(&arena);
    return is_sound;
}

static void restore(struct group *group, struct bytes stored)
{
    struct loop *loop = group->table->loop;
    struct arena arena = {0};
    struct membership_value value;
    struct error err;
    if (!stored_decode(&membership_value_stored, stored, &arena, &value, &err) ||
        !membership_restore(&group->membership, &value, loop_now(loop), &err)) {
        /* Unlike an offset, a membership can be made again: its members only have to rejoin. */
        diag_warn(loop_diag(loop), "group %s: starting without members: %s", group->id.data,
                  err.message);
        membership_clear(&group->membership);
    } else {
        group->emptied_wall_ms = value.state_timestamp_ms;
    }
    group->store.has_picture = true;
    arena_deinit(&arena);
}

static void activate(void *state)
{
    struct replay *replay = state;
    replay->is_active = true;
    MAP_EACH (entry, &replay->memberships) {
        const struct string *stored = entry->value;
        restore(group_obtain(&replay->table, entry->key), string_bytes(*stored));
        forget_membership(replay, entry->key);
    }
    MAP_EACH (entry, &replay->table.groups) {
        group_settle(entry->value);
    }
}

static void close_replay(void *state)
{
    struct replay *replay = state;
    MAP_EACH (entry, &replay->memberships) {
        forget_membership(replay, entry->key);
    }
    MAP_EACH (entry, &replay->table.groups) {
        struct group *group = entry->value;
        group_close(&group);
    }
    memory_free(replay);
}

const struct shard_machine replay_machine = {open_replay, apply, activate, close_replay};
