#include "broker/group/replay.h"

struct replay {
    struct group_table table;
    bool is_active;

    /* While loading, by group id: the latest record of each key but the offsets', by key. */
    struct map kept;

    /* By producer id: a list of the offsets that its open transaction holds. */
    struct map transactions;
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

static void note_offsets(const struct replay *replay, struct group *group)
{
    if (replay->is_active) {
        group_settle(group);
    } else if (group->offsets.topics.count == 0) {
        group_close(&group);
    }
}

/* `transaction` is NULL for a record that is in none. */
static bool apply_offset(struct replay *replay, const struct record *record,
                         struct list *transaction, struct error *err)
{
    struct arena arena = {0};
    struct offset_key key;
    struct offset_value value;
    const bool is_tombstone = bytes_is_null(record->value) && transaction == NULL;
    const bool is_sound =
        stored_decode(&offset_key_stored, record->key, &arena, &key, err) &&
        (is_tombstone || stored_decode(&offset_value_stored, record->value, &arena, &value, err));
    if (is_sound) {
        struct group *group = group_obtain(&replay->table, key.group_id);
        if (transaction != NULL) {
            offsets_add_pending(&group->offsets, &key, &value, transaction);
        } else {
            offsets_apply(&group->offsets, &key, is_tombstone ? NULL : &value);
        }
        note_offsets(replay, group);
    }
    arena_deinit(&arena);
    return is_sound;
}

static void free_value(struct string *value)
{
    if (value != NULL) {
        string_deinit(value);
        memory_free(value);
    }
}

static void forget_records(struct replay *replay, struct bytes group_id)
{
    struct map *records = map_remove(&replay->kept, group_id);
    MAP_EACH (entry, records) {
        free_value(entry->value);
    }
    map_deinit(records);
    memory_free(records);
}

/* Compaction leaves any of a group's records out, so only the last of each key means anything. */
static bool keep(struct replay *replay, const struct record *record, struct error *err)
{
    /* These are copies of the live members, which may have moved on since. */
    if (replay->is_active) {
        return true;
    }
    struct cursor key = cursor_over(record->key);
    (void)cursor_int16(&key);
    const struct bytes group_id = cursor_take(&key, (uint16_t)cursor_int16(&key));
    if (key.failed) {
        return error_set(err, "a key names no group");
    }
    struct map *records = map_get(&replay->kept, group_id);
    if (records == NULL) {
        records = NEW(struct map);
        map_put(&replay->kept, group_id, records);
    }
    if (bytes_is_null(record->value)) {
        free_value(map_remove(records, record->key));
    } else {
        struct string *value = NEW(struct string);
        *value = string_copy(record->value);
        free_value(map_put(records, record->key, value));
    }
    if (records->count == 0) {
        forget_records(replay, group_id);
    }
    return true;
}

static int16_t kind_of(const struct record *record)
{
    struct cursor key = cursor_over(record->key);
    return cursor_int16(&key);
}

/* As in Kafka, unknown kinds are skipped: a newer version may have led during an upgrade. */
static bool apply(void *state, const struct record *record, struct error *err)
{
    const int16_t kind = kind_of(record);
    if (kind == offset_key_stored.max_version) {
        return apply_offset(state, record, NULL, err);
    }
    if (kind == membership_key_stored.max_version || consumer_group_has_key_kind(kind)) {
        return keep(state, record, err);
    }
    return true;
}

static bool apply_pending(void *state, int64_t producer_id, const struct record *record,
                          struct error *err)
{
    if (kind_of(record) != offset_key_stored.max_version) {
        return true;
    }
    struct replay *replay = state;
    const struct bytes producer = bytes_at(&producer_id, sizeof producer_id);
    struct list *transaction = map_get(&replay->transactions, producer);
    if (transaction == NULL) {
        transaction = NEW(struct list);
        map_put(&replay->transactions, producer, transaction);
    }
    return apply_offset(replay, record, transaction, err);
}

static void resolve(void *state, int64_t producer_id, bool is_commit)
{
    struct replay *replay = state;
    struct list *transaction =
        map_remove(&replay->transactions, bytes_at(&producer_id, sizeof producer_id));
    if (transaction == NULL) {
        return;
    }
    for (struct offsets *owner; (owner = offsets_resolve_next(transaction, is_commit)) != NULL;) {
        struct group *group = CONTAINER_OF(owner, struct group, offsets);
        waitlist_drain(&group->markers);
        note_offsets(replay, group);
    }
    memory_free(transaction);
}

static bool restore_classic(struct group *group, const struct string *stored, struct error *err)
{
    struct arena arena = {0};
    struct membership_value value;
    const bool is_sound =
        stored_decode(&membership_value_stored, string_bytes(*stored), &arena, &value, err) &&
        membership_restore(&group->membership, &value, loop_now(group->table->loop), err);
    group->emptied_wall_ms = is_sound ? value.state_timestamp_ms : 0;
    group->store.has_picture = true;
    arena_deinit(&arena);
    return is_sound;
}

static void restore(struct group *group, const struct map *records)
{
    struct loop *loop = group->table->loop;
    struct error err;

    /* The picture has the lowest key. Beside one, the rest are left from a change of protocol. */
    const struct map_entry *first = records->first;
    const bool is_classic = load_int16(first->key.data) == membership_key_stored.max_version;
    if (!is_classic) {
        group_open_consumers(group);
    }
    const bool is_sound = is_classic
                              ? restore_classic(group, first->value, &err)
                              : consumer_group_restore(group->consumers, records, loop_now(loop),
                                                       &group->emptied_wall_ms, &err);
    if (!is_sound) {
        /* Unlike an offset, a membership can be made again: its members only have to rejoin. */
        diag_warn(loop_diag(loop), "group %s: starting without members: %s", group->id.data,
                  err.message);
        consumer_group_close(&group->consumers);
        group_clear_membership(group);
    }
    if (group->consumers == NULL) {
        for (const struct map_entry *entry = is_classic ? first->next : first; entry != NULL;
             entry = entry->next) {
            map_put(&group->store.discards, entry->key, group);
        }
    }
}

static void activate(void *state)
{
    struct replay *replay = state;
    replay->is_active = true;
    MAP_EACH (entry, &replay->kept) {
        restore(group_obtain(&replay->table, entry->key), entry->value);
        forget_records(replay, entry->key);
    }
    MAP_EACH (entry, &replay->table.groups) {
        group_settle(entry->value);
    }
}

static void close_replay(void *state)
{
    struct replay *replay = state;
    MAP_EACH (entry, &replay->kept) {
        forget_records(replay, entry->key);
    }
    MAP_EACH (entry, &replay->table.groups) {
        struct group *group = entry->value;
        group_close(&group);
    }
    MAP_EACH (entry, &replay->transactions) {
        memory_free(entry->value);
    }
    map_deinit(&replay->transactions);
    memory_free(replay);
}

const struct shard_machine replay_machine = {
    .open = open_replay,
    .apply = apply,
    .activate = activate,
    .close = close_replay,
    .apply_pending = apply_pending,
    .resolve = resolve,
};
