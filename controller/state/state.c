#include "controller/state/state.h"

#include "common/assert.h"
#include "controller/decide/new_topic.h"

const struct partition_record *state_partition(const struct state *state, struct key key)
{
    return image_partition(image_topic_by_id(&state->image, key.topic_id), key.number);
}

const struct removal *state_removal(const struct state *state, struct key key)
{
    return map_get(&state->removals, KEY_BYTES(key));
}

/* A record without replicas is the image's stand-in for one that is still to come. */
static void count_partition(struct state *state, const struct partition_record *old,
                            const struct partition_record *next)
{
    state->partition_count += (next->replicas.count > 0) - (old->replicas.count > 0);
    holdings_note(&state->holdings, &state->image, old, next);
}

static bool put_broker(struct state *state, struct bytes value, struct arena *arena,
                       struct error *err)
{
    struct broker_record record;
    if (!stored_decode(&broker_record_stored, value, arena, &record, err)) {
        return false;
    }
    image_put_broker(&state->image, &record);
    return true;
}

static bool put_broker_overrides(struct state *state, struct bytes value, struct arena *arena,
                                 struct error *err)
{
    struct broker_overrides record;
    if (!stored_decode(&broker_overrides_stored, value, arena, &record, err)) {
        return false;
    }
    image_put_broker_overrides(&state->image, &record);
    return true;
}

static bool put_group_overrides(struct state *state, struct bytes value, struct arena *arena,
                                struct error *err)
{
    struct group_overrides record;
    if (!stored_decode(&group_overrides_stored, value, arena, &record, err)) {
        return false;
    }
    image_put_group_overrides(&state->image, &record);
    return true;
}

static bool put_topic(struct state *state, struct bytes value, struct arena *arena,
                      struct error *err)
{
    struct topic_record record;
    if (!stored_decode(&topic_record_stored, value, arena, &record, err)) {
        return false;
    }
    const struct bytes folded_name = topic_name_fold(record.name, arena);
    const struct image_topic *namesake = map_get(&state->folded_names, folded_name);
    if (namesake != image_topic_by_id(&state->image, record.topic_id) ||
        !image_put_topic(&state->image, &record)) {
        return error_set(err, "its name is taken or illegal, or it has an impossible size");
    }
    map_put(&state->folded_names, folded_name, map_get(&state->image.topics_by_name, record.name));
    return true;
}

static void delete_topic(struct state *state, struct uuid topic_id, struct arena *arena)
{
    const struct image_topic *topic = image_topic_by_id(&state->image, topic_id);
    if (topic == NULL) {
        return;
    }
    for (int32_t index = 0; index < topic->record.partition_count; index++) {
        count_partition(state, &topic->partitions[index], &(struct partition_record){0});
    }
    map_remove(&state->folded_names, topic_name_fold(topic->record.name, arena));
    image_remove_topic(&state->image, topic_id);
}

static bool put_partition(struct state *state, struct bytes value, struct arena *arena,
                          struct error *err)
{
    struct partition_record record;
    if (!stored_decode(&partition_record_stored, value, arena, &record, err)) {
        return false;
    }
    const struct partition_record *old =
        state_partition(state, partition_key(record.topic_id, record.index));
    if (old == NULL || record.replicas.count == 0) {
        return error_set(err, "it has no topic or no replicas");
    }
    if (record.adding.count >= record.replicas.count ||
        record.removing.count >= record.replicas.count) {
        return error_set(err, "its move has no origin or no target");
    }
    count_partition(state, old, &record);
    return image_put_partition(&state->image, &record);
}

static void free_removal(struct removal *removal)
{
    if (removal != NULL) {
        memory_free(removal->replicas.items);
        memory_free(removal);
    }
}

static bool put_removal(struct state *state, struct bytes value, struct arena *arena,
                        struct error *err)
{
    struct removal record;
    if (!stored_decode(&removal_stored, value, arena, &record, err)) {
        return false;
    }
    if (record.replicas.count == 0) {
        return error_set(err, "it names no replica");
    }
    struct removal *copy = NEW(struct removal);
    *copy = record;
    copy->replicas = (struct removal_replica_array){0};
    EACH (replica, record.replicas) {
        ARRAY_PUSH(copy->replicas, *replica);
    }
    const struct key key = removal_key(record.broker_id, record.topic_id, record.index);
    free_removal(map_put(&state->removals, KEY_BYTES(key), copy));
    return true;
}

static bool put_producer_ids(struct state *state, struct bytes value, struct arena *arena,
                             struct error *err)
{
    struct producer_id_mark mark;
    if (!stored_decode(&producer_id_mark_stored, value, arena, &mark, err)) {
        return false;
    }
    state->next_producer_id = mark.next_id;
    return true;
}

static bool put_deletion_mark(struct state *state, struct bytes value, struct arena *arena,
                              struct error *err)
{
    struct deletion_mark mark;
    if (!stored_decode(&deletion_mark_stored, value, arena, &mark, err)) {
        return false;
    }
    state->deletion_version = mark.revision + 1;
    return true;
}

static bool apply_put(struct state *state, struct key key, struct bytes value, struct arena *arena,
                      struct error *err)
{
    switch (key.kind) {
    case KEY_BROKER:
        return put_broker(state, value, arena, err);
    case KEY_ENTITLEMENT:
        return entitlement_put(&state->image, key_as_entitlement(key), value, err);
    case KEY_GROUP:
        return put_group_overrides(state, value, arena, err);
    case KEY_LAST_DELETION:
        return put_deletion_mark(state, value, arena, err);
    case KEY_PRODUCER_IDS:
        return put_producer_ids(state, value, arena, err);
    case KEY_REMOVAL:
        return put_removal(state, value, arena, err);
    case KEY_SETTINGS:
        return put_broker_overrides(state, value, arena, err);
    case KEY_TOPIC:
        return put_topic(state, value, arena, err);
    case KEY_PARTITION:
        return put_partition(state, value, arena, err);
    }
    UNREACHABLE();
}

static bool apply_delete(struct state *state, struct key key, struct arena *arena,
                         struct error *err)
{
    switch (key.kind) {
    case KEY_ENTITLEMENT:
        return entitlement_put(&state->image, key_as_entitlement(key), BYTES_NULL, err);
    case KEY_GROUP:
        image_put_group_overrides(&state->image, &(struct group_overrides){.id = key.topic_id});
        return true;
    case KEY_REMOVAL:
        free_removal(map_remove(&state->removals, KEY_BYTES(key)));
        return true;
    case KEY_TOPIC:
        delete_topic(state, key.topic_id, arena);
        return true;
    case KEY_PARTITION:
        return state_partition(state, key) == NULL || error_set(err, "its topic still exists");
    case KEY_BROKER:
    case KEY_LAST_DELETION:
    case KEY_PRODUCER_IDS:
    case KEY_SETTINGS:
        return error_set(err, "such a key is never deleted");
    }
    UNREACHABLE();
}

void state_note_change(struct state *state, struct key key, bool is_put, int64_t revision)
{
    if (key.kind == KEY_TOPIC || key.kind == KEY_GROUP || key.kind == KEY_ENTITLEMENT ||
        (is_put && key.kind != KEY_PRODUCER_IDS)) {
        const struct partition_record *partition =
            key.kind == KEY_PARTITION ? state_partition(state, key) : NULL;
        const int32_t epoch = partition != NULL ? partition->partition_epoch : -1;
        changes_add(&state->changes, (struct change){revision, key, epoch});
        state->metadata_version = revision;
    }
}

bool state_apply(struct state *state, struct bytes name, const struct store_entry *entry,
                 int64_t revision, struct key *key, struct error *err)
{
    if (!key_parse(name, key)) {
        return error_set(err, "the key %.*s is unknown to this version", BYTES_ARG(name));
    }
    struct arena arena = {0};
    const bool is_applied = entry != NULL ? apply_put(state, *key, entry->value, &arena, err)
                                          : apply_delete(state, *key, &arena, err);
    arena_deinit(&arena);
    if (!is_applied) {
        return error_wrap(err, "key %.*s", BYTES_ARG(name));
    }
    state_note_change(state, *key, entry != NULL, revision);
    state->revision = revision;
    return true;
}

void state_deinit(struct state *state)
{
    MAP_EACH (entry, &state->removals) {
        free_removal(entry->value);
    }
    map_deinit(&state->removals);
    holdings_deinit(&state->holdings);
    map_deinit(&state->folded_names);
    ARRAY_DEINIT(state->changes);
    image_deinit(&state->image);
}
