#include "metadata/image.h"

#include "metadata/overrides.h"
#include "metadata/topic.h"

static struct bytes broker_key(uint8_t room[static sizeof(int32_t)], int32_t broker_id)
{
    store_int32(room, broker_id);
    return bytes_at(room, sizeof(int32_t));
}

const struct broker_record *image_broker(const struct image *image, int32_t broker_id)
{
    uint8_t key[sizeof(int32_t)];
    return map_get(&image->brokers, broker_key(key, broker_id));
}

const struct image_topic *image_topic_by_name(const struct image *image, struct bytes name)
{
    return map_get(&image->topics_by_name, name);
}

const struct image_topic *image_topic_by_id(const struct image *image, struct uuid topic_id)
{
    return map_get(&image->topics_by_id, uuid_bytes(&topic_id));
}

const struct partition_record *image_partition(const struct image_topic *topic, int32_t index)
{
    const bool exists = topic != NULL && index >= 0 && index < topic->record.partition_count;
    return exists ? &topic->partitions[index] : NULL;
}

static void free_broker(struct broker_record *broker)
{
    if (broker != NULL) {
        broker_record_free(broker);
        memory_free(broker);
    }
}

void image_put_broker(struct image *image, const struct broker_record *record)
{
    struct broker_record *copy = NEW(struct broker_record);
    *copy = broker_record_copy(record);
    uint8_t key[sizeof(int32_t)];
    free_broker(map_put(&image->brokers, broker_key(key, copy->broker_id), copy));
}

struct setting_array image_broker_overrides(const struct image *image, int32_t broker_id)
{
    uint8_t key[sizeof(int32_t)];
    const struct broker_overrides *record = map_get(&image->overrides, broker_key(key, broker_id));
    return record != NULL ? record->settings : (struct setting_array){0};
}

static void free_overrides(struct broker_overrides *record)
{
    if (record != NULL) {
        overrides_free(&record->settings);
        memory_free(record);
    }
}

void image_put_broker_overrides(struct image *image, const struct broker_overrides *record)
{
    struct broker_overrides *copy = NEW(struct broker_overrides);
    *copy = (struct broker_overrides){record->broker_id, overrides_copy(record->settings)};
    uint8_t key[sizeof(int32_t)];
    free_overrides(map_put(&image->overrides, broker_key(key, copy->broker_id), copy));
    if (copy->broker_id == ALL_BROKERS) {
        access_rules_configure(&image->access, copy->settings);
        image->access_version++;
    }
}

const struct group_overrides *image_group_by_name(const struct image *image, struct bytes group_id)
{
    return map_get(&image->groups_by_name, group_id);
}

const struct group_overrides *image_group_by_id(const struct image *image, struct uuid id)
{
    return map_get(&image->groups_by_id, uuid_bytes(&id));
}

struct setting_array image_group_settings(const struct image *image, struct bytes group_id)
{
    const struct group_overrides *record = image_group_by_name(image, group_id);
    return record != NULL ? record->settings : (struct setting_array){0};
}

/* A record, and what it borrows from. */
struct kept_group {
    struct group_overrides record;
    struct string group_id;
};

static void remove_group(struct image *image, struct kept_group *group)
{
    if (group != NULL) {
        map_remove(&image->groups_by_name, group->record.group_id);
        map_remove(&image->groups_by_id, uuid_bytes(&group->record.id));
        overrides_free(&group->record.settings);
        string_deinit(&group->group_id);
        memory_free(group);
    }
}

void image_put_group_overrides(struct image *image, const struct group_overrides *record)
{
    remove_group(image, map_get(&image->groups_by_id, uuid_bytes(&record->id)));
    if (record->settings.count == 0) {
        return;
    }
    remove_group(image, map_get(&image->groups_by_name, record->group_id));
    struct kept_group *group = NEW(struct kept_group);
    group->group_id = string_copy(record->group_id);
    group->record = (struct group_overrides){record->id, string_bytes(group->group_id),
                                             overrides_copy(record->settings)};
    map_put(&image->groups_by_id, uuid_bytes(&record->id), group);
    map_put(&image->groups_by_name, record->group_id, group);
}

static void resize_partitions(struct image_topic *topic, struct uuid topic_id, int32_t count)
{
    const int32_t old_count = topic->record.partition_count;
    for (int32_t index = count; index < old_count; index++) {
        partition_record_free(&topic->partitions[index]);
    }
    topic->partitions = memory_resize(topic->partitions, (size_t)count, sizeof *topic->partitions);
    for (int32_t index = old_count; index < count; index++) {
        topic->partitions[index] = (struct partition_record){
            .topic_id = topic_id, .index = index, .leader = -1, .lossy_epoch = -1};
    }
}

bool image_put_topic(struct image *image, const struct topic_record *record)
{
    struct error ignored;
    if (!topic_name_check(record->name, &ignored) || record->partition_count < 1 ||
        record->partition_count > TOPIC_MAX_PARTITIONS) {
        return false;
    }
    /* Copied first, since `record` may be the image's own. */
    const struct topic_record copy = topic_record_copy(record);

    const struct image_topic *namesake = image_topic_by_name(image, copy.name);
    if (namesake != NULL && !uuid_equal(namesake->record.topic_id, copy.topic_id)) {
        image_remove_topic(image, namesake->record.topic_id);
    }
    struct image_topic *topic = map_get(&image->topics_by_id, uuid_bytes(&copy.topic_id));
    if (topic == NULL) {
        topic = NEW(struct image_topic);
        map_put(&image->topics_by_id, uuid_bytes(&copy.topic_id), topic);
    } else {
        map_remove(&image->topics_by_name, topic->record.name);
    }
    image->topics_version += topic->record.partition_count != copy.partition_count;
    resize_partitions(topic, copy.topic_id, copy.partition_count);
    topic_record_free(&topic->record);
    topic->record = copy;
    (void)replica_set_parse(&topic->throttled_leaders,
                            overrides_find(copy.settings, BYTES(LEADER_THROTTLED_REPLICAS)));
    (void)replica_set_parse(&topic->throttled_followers,
                            overrides_find(copy.settings, BYTES(FOLLOWER_THROTTLED_REPLICAS)));
    map_put(&image->topics_by_name, copy.name, topic);
    return true;
}

bool image_put_partition(struct image *image, const struct partition_record *record)
{
    struct image_topic *topic = map_get(&image->topics_by_id, uuid_bytes(&record->topic_id));
    if (image_partition(topic, record->index) == NULL) {
        return false;
    }
    const struct partition_record copy = partition_record_copy(record);
    partition_record_free(&topic->partitions[copy.index]);
    topic->partitions[copy.index] = copy;
    return true;
}

static void free_topic(struct image_topic *topic)
{
    for (int32_t index = 0; index < topic->record.partition_count; index++) {
        partition_record_free(&topic->partitions[index]);
    }
    memory_free(topic->partitions);
    replica_set_deinit(&topic->throttled_leaders);
    replica_set_deinit(&topic->throttled_followers);
    topic_record_free(&topic->record);
    memory_free(topic);
}

void image_remove_topic(struct image *image, struct uuid topic_id)
{
    struct image_topic *topic = map_remove(&image->topics_by_id, uuid_bytes(&topic_id));
    if (topic != NULL) {
        map_remove(&image->topics_by_name, topic->record.name);
        free_topic(topic);
        image->topics_version++;
    }
}

void image_clear_topology(struct image *image)
{
    MAP_EACH (entry, &image->brokers) {
        free_broker(entry->value);
    }
    MAP_EACH (entry, &image->topics_by_id) {
        free_topic(entry->value);
    }
    MAP_EACH (entry, &image->overrides) {
        free_overrides(entry->value);
    }
    MAP_EACH (entry, &image->groups_by_id) {
        remove_group(image, entry->value);
    }
    map_deinit(&image->overrides);
    map_deinit(&image->brokers);
    map_deinit(&image->topics_by_name);
    map_deinit(&image->topics_by_id);
    image->topics_version++;
}

void image_deinit(struct image *image)
{
    image_clear_topology(image);
    entitlements_deinit(image);
    access_rules_deinit(&image->access);
    image->access_version++;
}
