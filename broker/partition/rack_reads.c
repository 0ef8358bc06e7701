#include "broker/partition/rack_reads.h"

#include "broker/partition/partition_private.h"
#include "metadata/topic.h"

bool partition_shares_consumers(const struct partition *partition)
{
    const struct partitions *owner = partition->owner;
    return owner->settings->replica_selector == SELECT_BY_RACK && !owner->view->has_lost_controller;
}

static bool holds(const struct follower_progress *follower, int64_t offset)
{
    return follower->membership == ISR_IN && follower->has_fetched &&
           follower->start_offset <= offset && offset <= follower->durable_end;
}

static bool is_live_in(const struct broker_record *broker, struct bytes rack)
{
    return broker != NULL && !broker->is_fenced && !broker->is_shutting_down &&
           bytes_equal(broker->rack, rack);
}

int32_t partition_follower_in_rack(const struct partition *partition, struct bytes rack,
                                   int64_t offset)
{
    const struct partitions *owner = partition->owner;
    if (rack.size == 0 || !partition_shares_consumers(partition) ||
        bytes_equal(rack, string_bytes(owner->settings->rack))) {
        return -1;
    }
    const struct leader *rules = &partition->leadership.rules;
    const struct follower_progress *furthest = NULL;
    for (size_t i = 0; i < rules->follower_count; i++) {
        const struct follower_progress *follower = &rules->followers[i];
        if (holds(follower, offset) &&
            is_live_in(image_broker(&owner->view->image, follower->broker_id), rack) &&
            (furthest == NULL || follower->durable_end > furthest->durable_end)) {
            furthest = follower;
        }
    }
    return furthest != NULL ? furthest->broker_id : -1;
}

bool partition_serves_as_follower(const struct partition *partition)
{
    const struct cluster_view *view = partition->owner->view;
    return partition_is_follower(partition) && !partition->is_halted &&
           !log_is_busy(partition->log) && !view->has_lost_controller &&
           brokers_contain(partition->record.isr, view->broker_id);
}

void partition_follow_watermark(struct partition *partition, int64_t offset)
{
    log_set_high_watermark(partition->log, offset);
    waitlist_advance(&partition->on_watermark, offset);
}

void partitions_note_lost_controller(struct partitions *partitions)
{
    MAP_EACH (entry, &partitions->by_id) {
        struct partition *partition = entry->value;
        if (partition_is_follower(partition)) {
            waitlist_drain(&partition->on_watermark);
        }
    }
}
