#include "broker/group/offsets.h"

struct partition_key {
    uint8_t data[sizeof(int32_t)];
};

static struct bytes partition_key(struct partition_key *key, int32_t partition)
{
    store_int32(key->data, partition);
    return bytes_at(key->data, sizeof key->data);
}

static void free_offset(struct committed_offset *offset)
{
    if (offset != NULL) {
        string_deinit(&offset->metadata);
        memory_free(offset);
    }
}

void offsets_apply(struct offsets *offsets, const struct offset_key *key,
                   const struct offset_value *value)
{
    struct map *partitions = map_get(&offsets->topics, key->topic);
    if (partitions == NULL) {
        partitions = NEW(struct map);
        map_put(&offsets->topics, key->topic, partitions);
    }
    struct partition_key storage;
    const struct bytes partition = partition_key(&storage, key->partition);

    if (value == NULL) {
        free_offset(map_remove(partitions, partition));
        if (partitions->count == 0) {
            memory_free(map_remove(&offsets->topics, key->topic));
        }
        return;
    }
    struct committed_offset *offset = NEW(struct committed_offset);
    *offset = (struct committed_offset){
        .partition = key->partition,
        .leader_epoch = value->leader_epoch,
        .offset = value->offset,
        .metadata = string_copy(value->metadata.size > 0 ? value->metadata : BYTES_NULL),
        .topic_id = value->topic_id,
    };
    free_offset(map_put(partitions, partition, offset));
}

static bool belongs_to(const struct committed_offset *offset, const struct image_topic *topic)
{
    return offset != NULL && topic != NULL && uuid_equal(offset->topic_id, topic->record.topic_id);
}

const struct committed_offset *offsets_find(const struct offsets *offsets,
                                            const struct image_topic *topic, int32_t partition)
{
    const struct map *partitions = map_get(&offsets->topics, topic->record.name);
    struct partition_key storage;
    const struct committed_offset *offset =
        partitions != NULL ? map_get(partitions, partition_key(&storage, partition)) : NULL;
    return belongs_to(offset, topic) ? offset : NULL;
}

void offsets_visit(const struct offsets *offsets, const struct image *image, enum offsets_kind kind,
                   void (*visit)(void *context, struct bytes topic_name,
                                 const struct committed_offset *offset),
                   void *context)
{
    MAP_EACH (named, &offsets->topics) {
        const struct image_topic *topic = image_topic_by_name(image, named->key);
        const struct map *partitions = named->value;
        MAP_EACH (entry, partitions) {
            if (belongs_to(entry->value, topic) == (kind == OFFSETS_CURRENT)) {
                visit(context, named->key, entry->value);
            }
        }
    }
}

void offsets_deinit(struct offsets *offsets)
{
    MAP_EACH (named, &offsets->topics) {
        struct map *partitions = named->value;
        MAP_EACH (entry, partitions) {
            free_offset(entry->value);
        }
        map_deinit(partitions);
        memory_free(partitions);
    }
    map_deinit(&offsets->topics);
}
