#include "broker/partition/target.h"

#include "metadata/endpoint.h"

static enum kafka_error check_leadership(const struct partition *partition, int32_t leader_epoch)
{
    if (partition == NULL) {
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    }
    if (leader_epoch >= 0 && leader_epoch != partition_leader_epoch(partition)) {
        return leader_epoch < partition_leader_epoch(partition) ? KAFKA_FENCED_LEADER_EPOCH
                                                                : KAFKA_UNKNOWN_LEADER_EPOCH;
    }
    return partition_is_serving(partition) ? KAFKA_NONE : KAFKA_NOT_LEADER_OR_FOLLOWER;
}

struct target target_find(const struct partitions *partitions, const struct image_topic *topic,
                          int32_t index, int32_t leader_epoch)
{
    if (topic == NULL || image_partition(topic, index) == NULL) {
        return (struct target){.error = KAFKA_UNKNOWN_TOPIC_OR_PARTITION};
    }
    struct partition *partition =
        partitions_find(partitions, (struct log_id){topic->record.topic_id, index});
    return (struct target){check_leadership(partition, leader_epoch), partition};
}

struct leader_hint target_hint(const struct image *image, const struct image_topic *topic,
                               int32_t index, enum kafka_error error, struct bytes listener)
{
    const bool is_misdirected =
        error == KAFKA_NOT_LEADER_OR_FOLLOWER || error == KAFKA_FENCED_LEADER_EPOCH;
    const struct partition_record *record =
        is_misdirected && topic != NULL ? image_partition(topic, index) : NULL;
    if (record == NULL) {
        return (struct leader_hint){0};
    }
    const struct broker_record *leader = image_broker(image, record->leader);
    return (struct leader_hint){leader, broker_endpoint(leader, listener), record->leader_epoch};
}
