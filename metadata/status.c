#include "metadata/status.h"

#include "metadata/topic.h"

static void count_partition(const struct partition_record *partition,
                            struct cluster_status_response *status)
{
    status->partition_count++;
    status->leaderless_count += partition->leader < 0;
    status->under_replicated_count += (int64_t)partition->isr.count < partition_factor(partition);
    status->under_min_isr_count += (int64_t)partition->isr.count < partition->min_isr;
}

void status_describe_image(const struct image *image, struct arena *arena,
                           struct cluster_status_response *status)
{
    MAP_EACH (entry, &image->brokers) {
        const struct broker_record *broker = entry->value;
        *broker_record_array_push(&status->brokers, arena) = *broker;
    }
    MAP_EACH (entry, &image->topics_by_id) {
        const struct image_topic *topic = entry->value;
        status->topic_count++;
        for (int32_t index = 0; index < topic->record.partition_count; index++) {
            count_partition(&topic->partitions[index], status);
        }
    }
}
