#include "broker/coordinator/coordinator.h"

#include "broker/coordinator/key_hash.h"
#include "broker/partition/partition.h"

struct coordinator {
    struct shard_parts parts;
    const struct cluster_view *view;
    struct inflater *inflater;
    struct role_observer observer;
    struct map shards; /* By partition index: each that this broker has had a role in. */
};

static struct bytes index_key(const int32_t *index)
{
    return bytes_at(index, sizeof *index);
}

static void note_role(void *context, struct partition *partition)
{
    struct coordinator *coordinator = context;
    if (!bytes_equal(partition_topic_name(partition), coordinator->parts.topic_name)) {
        return;
    }
    const struct log_id id = partition_id(partition);
    struct shard *shard = map_get(&coordinator->shards, index_key(&id.index));
    if (shard == NULL) {
        shard = shard_open(&coordinator->parts, coordinator->inflater);
        map_put(&coordinator->shards, index_key(&id.index), shard);
    }
    shard_note_role(shard, id);
}

struct coordinator *coordinator_open(const struct shard_parts *parts,
                                     const struct cluster_view *view)
{
    struct coordinator *coordinator = NEW(struct coordinator);
    coordinator->parts = *parts;
    coordinator->view = view;
    coordinator->inflater = inflater_open(parts->batch_max_bytes);
    coordinator->observer = (struct role_observer){.changed = note_role, .context = coordinator};
    partitions_observe(parts->partitions, &coordinator->observer);
    return coordinator;
}

void coordinator_close(struct coordinator **coordinator)
{
    list_remove(&(*coordinator)->observer.node);
    MAP_EACH (entry, &(*coordinator)->shards) {
        struct shard *shard = entry->value;
        shard_close(&shard);
    }
    map_deinit(&(*coordinator)->shards);
    inflater_close(&(*coordinator)->inflater);
    memory_free(*coordinator);
    *coordinator = NULL;
}

/* NULL until the controller has made the topic. */
static const struct image_topic *find_topic(const struct coordinator *coordinator)
{
    return image_topic_by_name(&coordinator->view->image, coordinator->parts.topic_name);
}

const struct broker_record *coordinator_locate(const struct coordinator *coordinator,
                                               struct bytes key)
{
    const struct image_topic *topic = find_topic(coordinator);
    if (topic == NULL) {
        return NULL;
    }
    const int32_t index = key_hash_partition(key, topic->record.partition_count);
    const struct broker_record *leader =
        image_broker(&coordinator->view->image, image_partition(topic, index)->leader);
    return leader != NULL && !leader->is_fenced ? leader : NULL;
}

enum kafka_error coordinator_find_at(const struct coordinator *coordinator, int32_t index,
                                     void **state)
{
    const struct shard *shard = map_get(&coordinator->shards, index_key(&index));
    return shard != NULL ? shard_state(shard, state) : KAFKA_NOT_COORDINATOR;
}

enum kafka_error coordinator_find(const struct coordinator *coordinator, struct bytes key,
                                  void **state)
{
    const struct image_topic *topic = find_topic(coordinator);
    if (topic == NULL) {
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    }
    const int32_t index = key_hash_partition(key, topic->record.partition_count);
    return coordinator_find_at(coordinator, index, state);
}

enum kafka_error coordinator_visit(const struct coordinator *coordinator,
                                   void (*visit)(void *context, void *state), void *context)
{
    MAP_EACH (entry, &coordinator->shards) {
        void *state = NULL;
        const enum kafka_error error = shard_state(entry->value, &state);
        if (error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS) {
            return error;
        }
        if (error == KAFKA_NONE) {
            visit(context, state);
        }
    }
    return KAFKA_NONE;
}
