#include "broker/group/offsets.h"

#define TOPIC_BASE_WEIGHT ((size_t)128)
#define OFFSET_BASE_WEIGHT ((size_t)160)

struct pending_offset {
    struct list_node in_offset;
    struct list_node in_transaction;
    struct offsets *owner;
    struct bytes topic_name; /* Borrowed from the owner's map. */
    struct committed_offset *offset;
    struct offset_value value; /* Without its metadata. */
    struct string metadata;
};

struct partition_key {
    uint8_t data[sizeof(int32_t)];
};

static struct bytes partition_key(struct partition_key *key, int32_t partition)
{
    store_int32(key->data, partition);
    return bytes_at(key->data, sizeof key->data);
}

struct committed_offset *offsets_entry(const struct offsets *offsets, struct bytes topic_name,
                                       int32_t partition)
{
    const struct map *partitions = map_get(&offsets->topics, topic_name);
    struct partition_key storage;
    return partitions != NULL ? map_get(partitions, partition_key(&storage, partition)) : NULL;
}

static struct committed_offset *obtain(struct offsets *offsets, const struct offset_key *key)
{
    struct committed_offset *offset = offsets_entry(offsets, key->topic, key->partition);
    if (offset != NULL) {
        return offset;
    }
    struct map *partitions = map_get(&offsets->topics, key->topic);
    if (partitions == NULL) {
        partitions = NEW(struct map);
        map_put(&offsets->topics, key->topic, partitions);
        offsets->weight += TOPIC_BASE_WEIGHT + key->topic.size;
    }
    offset = NEW(struct committed_offset);
    offset->key_size = key->group_id.size + key->topic.size;
    offsets->weight += OFFSET_BASE_WEIGHT + offset->key_size;
    offset->partition = key->partition;
    struct partition_key storage;
    map_put(partitions, partition_key(&storage, key->partition), offset);
    return offset;
}

/* Frees `offset` unless it holds or awaits something, and its topic's entry with the last one. */
static void prune(struct offsets *offsets, struct bytes topic_name, struct committed_offset *offset)
{
    if (offset->awaited_count > 0 || offset->pending.count > 0 || !uuid_is_none(offset->topic_id)) {
        return;
    }
    struct map *partitions = map_get(&offsets->topics, topic_name);
    struct partition_key storage;
    map_remove(partitions, partition_key(&storage, offset->partition));
    if (partitions->count == 0) {
        offsets->weight -= TOPIC_BASE_WEIGHT + topic_name.size;
        memory_free(map_remove(&offsets->topics, topic_name));
    }
    offsets->weight -= OFFSET_BASE_WEIGHT + offset->key_size + offset->metadata.size;
    string_deinit(&offset->metadata);
    memory_free(offset);
}

void offsets_await(struct offsets *offsets, const struct offset_key *key)
{
    obtain(offsets, key)->awaited_count++;
}

static void set_value(struct offsets *offsets, struct committed_offset *offset,
                      const struct offset_value *value)
{
    offset->leader_epoch = value->leader_epoch;
    offset->offset = value->offset;
    offsets->weight = offsets->weight - offset->metadata.size + value->metadata.size;
    string_set(&offset->metadata, value->metadata.size > 0 ? value->metadata : BYTES_NULL);
    offset->topic_id = value->topic_id;
    offset->commit_timestamp_ms = value->commit_timestamp_ms;
    offset->expire_timestamp_ms = value->expire_timestamp_ms;
}

static void drop_pending(struct pending_offset *pending)
{
    list_remove(&pending->in_offset);
    list_remove(&pending->in_transaction);
    pending->owner->pending_count--;
    pending->owner->weight -= OFFSET_BASE_WEIGHT + pending->metadata.size;
    string_deinit(&pending->metadata);
    memory_free(pending);
}

/* With a NULL `survivor`, all of them. */
static void drop_pending_before(struct committed_offset *offset,
                                const struct pending_offset *survivor)
{
    LIST_EACH (pending, &offset->pending, struct pending_offset, in_offset) {
        if (pending == survivor) {
            break;
        }
        drop_pending(pending);
    }
}

/* NULL if there is none. */
static struct pending_offset *last_pending(const struct committed_offset *offset)
{
    return LIST_OWNER(offset->pending.last, struct pending_offset, in_offset);
}

void offsets_apply(struct offsets *offsets, const struct offset_key *key,
                   const struct offset_value *value)
{
    struct committed_offset *offset = obtain(offsets, key);
    drop_pending_before(offset, NULL);
    if (value == NULL) {
        offset->topic_id = (struct uuid){{0}};
    } else {
        offset->awaited_count -= offset->awaited_count > 0;
        set_value(offsets, offset, value);
    }
    prune(offsets, key->topic, offset);
}

void offsets_add_pending(struct offsets *offsets, const struct offset_key *key,
                         const struct offset_value *value, struct list *transaction)
{
    struct committed_offset *offset = obtain(offsets, key);
    offset->awaited_count -= offset->awaited_count > 0;
    struct pending_offset *last = last_pending(offset);
    if (last != NULL && last->in_transaction.list == transaction) {
        drop_pending(last);
    }

    struct pending_offset *pending = NEW(struct pending_offset);
    pending->owner = offsets;
    pending->topic_name = map_seek(&offsets->topics, key->topic)->key;
    pending->offset = offset;
    pending->value = *value;
    pending->value.metadata = BYTES_NULL;
    string_set(&pending->metadata, value->metadata.size > 0 ? value->metadata : BYTES_NULL);
    offsets->weight += OFFSET_BASE_WEIGHT + pending->metadata.size;
    offsets->pending_count++;
    list_append(&offset->pending, &pending->in_offset);
    list_append(transaction, &pending->in_transaction);
}

struct offsets *offsets_resolve_next(struct list *transaction, bool is_commit)
{
    struct pending_offset *pending = LIST_FRONT(transaction, struct pending_offset, in_transaction);
    if (pending == NULL) {
        return NULL;
    }
    struct offsets *offsets = pending->owner;
    struct committed_offset *offset = pending->offset;
    const struct bytes topic_name = pending->topic_name;
    if (is_commit) {
        drop_pending_before(offset, pending);
        struct offset_value value = pending->value;
        value.metadata = string_bytes(pending->metadata);
        set_value(offsets, offset, &value);
    }
    drop_pending(pending);
    prune(offsets, topic_name, offset);
    return offsets;
}

static void give_up(struct offsets *offsets, bool forgets_all)
{
    MAP_EACH (named, &offsets->topics) {
        const struct map *partitions = named->value;
        MAP_EACH (entry, partitions) {
            struct committed_offset *offset = entry->value;
            offset->awaited_count = 0;
            if (forgets_all) {
                drop_pending_before(offset, NULL);
                offset->topic_id = (struct uuid){{0}};
            }
            prune(offsets, named->key, offset);
        }
    }
}

void offsets_stop_awaiting(struct offsets *offsets)
{
    give_up(offsets, false);
}

void offsets_deinit(struct offsets *offsets)
{
    give_up(offsets, true);
}

bool offset_belongs_to(const struct committed_offset *offset, const struct image_topic *topic)
{
    return topic != NULL && uuid_equal(offset->topic_id, topic->record.topic_id);
}

bool offset_is_unstable(const struct committed_offset *offset, const struct image_topic *topic)
{
    const struct pending_offset *last = offset != NULL ? last_pending(offset) : NULL;
    return last != NULL && topic != NULL &&
           uuid_equal(last->value.topic_id, topic->record.topic_id);
}

const struct committed_offset *offsets_find(const struct offsets *offsets,
                                            const struct image_topic *topic, int32_t partition)
{
    const struct committed_offset *offset = offsets_entry(offsets, topic->record.name, partition);
    return offset != NULL && offset_belongs_to(offset, topic) ? offset : NULL;
}

void offsets_visit(const struct offsets *offsets, const struct image *image,
                   void (*visit)(void *context, struct bytes topic_name,
                                 const struct image_topic *topic,
                                 const struct committed_offset *offset),
                   void *context)
{
    MAP_EACH (named, &offsets->topics) {
        const struct image_topic *topic = image_topic_by_name(image, named->key);
        const struct map *partitions = named->value;
        MAP_EACH (entry, partitions) {
            visit(context, named->key, topic, entry->value);
        }
    }
}
