#include "controller/state/news.h"

#include "metadata/topic.h"

struct draft {
    const struct state *state;
    int32_t broker_id;
    struct arena *arena;
    struct news news;
};

static void add_brokers(struct draft *draft)
{
    MAP_EACH (entry, &draft->state->image.brokers) {
        const struct broker_record *broker = entry->value;
        *broker_record_array_push(&draft->news.metadata.brokers, draft->arena) = *broker;
    }
}

static void add_overrides(struct draft *draft, int32_t broker_id)
{
    *broker_overrides_array_push(&draft->news.metadata.broker_overrides, draft->arena) =
        (struct broker_overrides){broker_id,
                                  image_broker_overrides(&draft->state->image, broker_id)};
}

static void add_group(struct draft *draft, struct uuid record_id)
{
    const struct group_overrides *record = image_group_by_id(&draft->state->image, record_id);
    *group_overrides_array_push(&draft->news.metadata.group_overrides, draft->arena) =
        record != NULL ? *record : (struct group_overrides){.id = record_id};
}

static void add_topic(struct draft *draft, const struct image_topic *topic)
{
    *topic_record_array_push(&draft->news.metadata.topics, draft->arena) = topic->record;
}

static void add_partition(struct draft *draft, const struct partition_record *partition)
{
    *partition_record_array_push(&draft->news.metadata.partitions, draft->arena) = *partition;
    if (brokers_contain(partition->replicas, draft->broker_id)) {
        *partition_record_array_push(&draft->news.roles.partitions, draft->arena) = *partition;
    }
}

static struct removal_stamp stamp_of(const struct removal *removal)
{
    return (struct removal_stamp){
        removal_key(removal->broker_id, removal->topic_id, removal->index),
        removal->replicas.items[0].partition_epoch};
}

bool removal_stamp_is_current(struct removal_stamp stamp, const struct state *state)
{
    const struct removal *removal = state_removal(state, stamp.key);
    return removal != NULL && stamp_of(removal).partition_epoch == stamp.partition_epoch;
}

static void add_removal(struct draft *draft, const struct removal *removal)
{
    if (removal == NULL || removal->broker_id != draft->broker_id) {
        return;
    }
    *removal_stamp_array_push(&draft->news.removals, draft->arena) = stamp_of(removal);
    EACH (replica, removal->replicas) {
        *stop_replica_request_replica_array_push(&draft->news.stops.replicas, draft->arena) =
            (struct stop_replica_request_replica){removal->topic_id, replica->index,
                                                  replica->partition_epoch, replica->lossy_epoch};
    }
}

static void add_everything(struct draft *draft)
{
    draft->news.metadata.is_full = draft->news.roles.is_full = true;
    add_brokers(draft);
    MAP_EACH (entry, &draft->state->image.overrides) {
        const struct broker_overrides *overrides = entry->value;
        add_overrides(draft, overrides->broker_id);
    }
    MAP_EACH (entry, &draft->state->image.groups_by_id) {
        const struct group_overrides *group = entry->value;
        add_group(draft, group->id);
    }
    MAP_EACH (entry, &draft->state->image.topics_by_id) {
        const struct image_topic *topic = entry->value;
        add_topic(draft, topic);
        for (int32_t index = 0; index < topic->record.partition_count; index++) {
            add_partition(draft, &topic->partitions[index]);
        }
    }
    MAP_EACH (entry, &draft->state->removals) {
        add_removal(draft, entry->value);
    }
}

static void add_change(struct draft *draft, const struct change *change)
{
    const struct key key = change->key;
    const struct image_topic *topic = image_topic_by_id(&draft->state->image, key.topic_id);
    const struct partition_record *partition = image_partition(topic, key.number);
    switch (key.kind) {
    case KEY_BROKER:
        if (draft->news.metadata.brokers.count == 0) {
            add_brokers(draft);
        }
        break;
    case KEY_GROUP:
        add_group(draft, key.topic_id);
        break;
    case KEY_REMOVAL:
        add_removal(draft, state_removal(draft->state, key));
        break;
    case KEY_SETTINGS:
        add_overrides(draft, key.number);
        break;
    case KEY_TOPIC:
        if (topic != NULL) {
            add_topic(draft, topic);
        } else {
            *uuid_array_push(&draft->news.metadata.deleted_topics, draft->arena) = key.topic_id;
        }
        break;
    case KEY_PARTITION:
        if (partition != NULL && partition->partition_epoch == change->partition_epoch) {
            add_partition(draft, partition);
        }
        break;
    case KEY_PRODUCER_IDS:
        break;
    }
}

struct news news_since(const struct state *state, int64_t known_version, int32_t broker_id,
                       struct push_header header, struct arena *arena)
{
    struct draft draft = {
        .state = state,
        .broker_id = broker_id,
        .arena = arena,
        .news = {.metadata = {.header = header, .metadata_version = state->metadata_version},
                 .stops = {.header = header},
                 .roles = {.header = header}},
    };
    if (known_version < state->changes.horizon) {
        add_everything(&draft);
    } else {
        const struct change_range changes = changes_since(&state->changes, known_version);
        EACH (change, changes) {
            add_change(&draft, change);
        }
    }
    return draft.news;
}
