#include "controller/state/batch.h"

void batch_init(struct batch *batch, const struct state *state, const struct store_state *stored)
{
    *batch = (struct batch){.state = state, .stored = stored};
}

void batch_deinit(struct batch *batch)
{
    arena_deinit(&batch->arena);
    multi_op_deinit(&batch->op);
    map_deinit(&batch->subjects);
    buffer_deinit(&batch->value);
    ARRAY_DEINIT(batch->lines);
    ARRAY_DEINIT(batch->changes);
    *batch = (struct batch){0};
}

bool batch_is_full(const struct batch *batch)
{
    return multi_op_size(&batch->op) >= BATCH_FULL_BYTES;
}

bool batch_has_room_for(struct batch *batch, struct bytes subject)
{
    const bool is_repeat = map_put(&batch->subjects, subject, batch) != NULL;
    return batch->write_count == 0 || (!is_repeat && !batch_is_full(batch));
}

void batch_say(struct batch *batch, enum diag_level level, struct bytes text)
{
    ARRAY_PUSH(batch->lines, (struct batch_line){level, text});
}

/* Returns the key's name. An entry that is newer than the state fails the check. */
static struct bytes checked(struct batch *batch, struct key key)
{
    const struct bytes name = key_format(key, &batch->arena);
    const struct store_entry *entry = store_state_get(batch->stored, name);
    multi_op_check(&batch->op, name,
                   entry != NULL ? MIN(entry->version, batch->state->revision) : STORE_ABSENT);
    return name;
}

static void put(struct batch *batch, struct bytes name, const struct stored_type *type,
                const void *record)
{
    batch->value.size = 0;
    stored_encode(type, record, &batch->value);
    multi_op_put(&batch->op, name, buffer_bytes(&batch->value));
    batch->write_count++;
}

static void erase(struct batch *batch, struct bytes name)
{
    multi_op_delete(&batch->op, name);
    batch->write_count++;
}

const struct multi_op *batch_finish(struct batch *batch)
{
    MAP_EACH (entry, &batch->state->image.brokers) {
        const struct broker_record *broker = entry->value;
        checked(batch, broker_key(broker->broker_id));
    }
    if (batch->has_deletion) {
        put(batch, checked(batch, (struct key){.kind = KEY_LAST_DELETION}), &deletion_mark_stored,
            &(struct deletion_mark){.revision = batch->state->revision});
    }
    return &batch->op;
}

void batch_put_broker(struct batch *batch, const struct broker_record *record)
{
    put(batch, checked(batch, broker_key(record->broker_id)), &broker_record_stored, record);
}

void batch_put_broker_overrides(struct batch *batch, const struct broker_overrides *record)
{
    put(batch, checked(batch, settings_key(record->broker_id)), &broker_overrides_stored, record);
}

void batch_put_group_overrides(struct batch *batch, const struct group_overrides *record)
{
    const struct bytes name = checked(batch, group_key(record->id));
    if (record->settings.count > 0) {
        put(batch, name, &group_overrides_stored, record);
    } else {
        erase(batch, name);
        batch->has_deletion = true;
    }
}

void batch_put_entitlement(struct batch *batch, struct entitlement_key key, struct bytes value)
{
    const struct bytes name = checked(batch, key_of_entitlement(key));
    if (bytes_is_null(value)) {
        erase(batch, name);
        batch->has_deletion = true;
    } else {
        multi_op_put(&batch->op, name, value);
        batch->write_count++;
    }
}

void batch_put_topic(struct batch *batch, const struct topic_record *record)
{
    put(batch, checked(batch, topic_key(record->topic_id)), &topic_record_stored, record);
}

void batch_put_next_producer_id(struct batch *batch, int64_t next_id)
{
    put(batch, checked(batch, (struct key){.kind = KEY_PRODUCER_IDS}), &producer_id_mark_stored,
        &(struct producer_id_mark){.next_id = next_id});
}

static void put_removal(struct batch *batch, const struct removal *removal)
{
    const struct key key = removal_key(removal->broker_id, removal->topic_id, removal->index);
    put(batch, checked(batch, key), &removal_stored, removal);
}

static void remove_dropped_replicas(struct batch *batch, const struct partition_record *old,
                                    const struct partition_record *next)
{
    EACH (id, old->removing) {
        if (!brokers_contain(next->replicas, *id)) {
            /* One that has not compared its log since may hold what that election lost. */
            const int32_t lossy_epoch =
                partition_trusts(old, *id) ? 0 : MAX(old->lossy_epoch, old->doubtful_epoch);
            struct removal_replica replica = {next->index, next->partition_epoch, lossy_epoch};
            put_removal(batch, &(struct removal){.broker_id = *id,
                                                 .topic_id = next->topic_id,
                                                 .index = next->index,
                                                 .replicas = {.items = &replica, .count = 1}});
        }
    }
}

void batch_change_partition(struct batch *batch, const struct partition_change *change)
{
    const struct partition_record *next = &change->next;
    const struct key key = partition_key(next->topic_id, next->index);
    put(batch, checked(batch, key), &partition_record_stored, next);

    const struct image_topic *topic = image_topic_by_id(&batch->state->image, next->topic_id);
    const struct partition_record *old = image_partition(topic, next->index);
    remove_dropped_replicas(batch, old, next);
    const struct bytes line =
        partition_describe_change(topic->record.name, old, change, &batch->arena);
    if (!bytes_is_null(line)) {
        const bool is_harmful =
            next->lossy_epoch != old->lossy_epoch ||
            (partition_is_below_min_isr(next) && next->isr.count < old->isr.count);
        batch_say(batch, is_harmful ? DIAG_WARN : DIAG_INFO, line);
        const bool elects = next->leader != old->leader || next->lossy_epoch != old->lossy_epoch;
        const struct bytes reason = arena_copy(&batch->arena, elects ? change->reason : BYTES_NULL);
        ARRAY_PUSH(batch->changes, (struct batch_change){key, line, reason});
    }
}

/* Partitions come and go only with a write of their topic, so its check stands for theirs. */
static void put_new_partitions(struct batch *batch, const struct new_topic *topic)
{
    const struct topic_record *record = &topic->record;
    batch_put_topic(batch, record);
    const int32_t first = topic->partitions[0].index;
    for (int32_t index = first; index < record->partition_count; index++) {
        put(batch, key_format(partition_key(record->topic_id, index), &batch->arena),
            &partition_record_stored, &topic->partitions[index - first]);
    }
}

void batch_add_partitions(struct batch *batch, const struct new_topic *topic)
{
    put_new_partitions(batch, topic);
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena, "added partitions to topic %.*s: it had %d, and has %d",
                           BYTES_ARG(topic->record.name), topic->partitions[0].index,
                           topic->record.partition_count));
}

void batch_create_topic(struct batch *batch, const struct new_topic *topic)
{
    const struct topic_record *record = &topic->record;
    put_new_partitions(batch, topic);
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena,
                           "created topic %.*s with id %s: %d partitions, replication factor %zu, "
                           "min.insync.replicas=%d",
                           BYTES_ARG(record->name), uuid_format(record->topic_id).text,
                           record->partition_count, topic->partitions[0].replicas.count,
                           topic->partitions[0].min_isr));
}

static void put_removals(struct batch *batch, const struct image_topic *topic)
{
    const struct uuid topic_id = topic->record.topic_id;
    struct map removals = {0};
    for (int32_t index = 0; index < topic->record.partition_count; index++) {
        EACH (id, topic->partitions[index].replicas) {
            struct removal *removal = map_get(&removals, KEY_BYTES(broker_key(*id)));
            if (removal == NULL) {
                removal = ARENA_NEW(&batch->arena, struct removal);
                *removal =
                    (struct removal){.broker_id = *id, .topic_id = topic_id, .index = WHOLE_TOPIC};
                map_put(&removals, KEY_BYTES(broker_key(*id)), removal);
            }
            *removal_replica_array_push(&removal->replicas, &batch->arena) =
                (struct removal_replica){.index = index, .partition_epoch = INT32_MAX};
        }
    }
    MAP_EACH (entry, &removals) {
        put_removal(batch, entry->value);
    }
    map_deinit(&removals);
}

void batch_delete_topic(struct batch *batch, const struct image_topic *topic)
{
    const struct topic_record *record = &topic->record;
    erase(batch, checked(batch, topic_key(record->topic_id)));
    for (int32_t index = 0; index < record->partition_count; index++) {
        erase(batch, key_format(partition_key(record->topic_id, index), &batch->arena));
    }
    put_removals(batch, topic);
    batch->has_deletion = true;
    batch_say(batch, DIAG_INFO,
              arena_format(&batch->arena, "deleted topic %.*s with id %s", BYTES_ARG(record->name),
                           uuid_format(record->topic_id).text));
}

void batch_delete_removal(struct batch *batch, struct key key)
{
    erase(batch, checked(batch, key));
}
