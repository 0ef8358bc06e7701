/* Open ISR proposals as AlterIsr sees them. Their only home is each partition's `struct leader`. */
#include "broker/partition/partition_private.h"

static struct bytes explain(const struct leader *rules, struct arena *arena)
{
    struct buffer reason = {0};
    for (size_t i = 0; i < rules->follower_count; i++) {
        const struct follower_progress *follower = &rules->followers[i];
        const char *separator = reason.size > 0 ? ", " : "";
        if (follower->membership == ISR_JOINING) {
            buffer_format(&reason, "%sbroker %d caught up", separator, follower->broker_id);
        } else if (follower->membership == ISR_LEAVING) {
            buffer_format(&reason, "%sbroker %d lagged for over %d ms", separator,
                          follower->broker_id, (int)rules->lag_max_ms);
        }
    }
    const struct bytes text = reason.size > 0 ? arena_copy(arena, buffer_bytes(&reason))
                                              : BYTES("its replicas have their logs");
    buffer_deinit(&reason);
    return text;
}

static void describe(const struct partition *partition, struct arena *arena,
                     struct alter_isr_request_proposal *proposal)
{
    const struct leader *rules = &partition->leadership.rules;
    const struct cluster_view *view = partition->owner->view;
    proposal->topic_id = partition->record.topic_id;
    proposal->index = partition->record.index;
    proposal->leader_epoch = partition->record.leader_epoch;
    proposal->partition_epoch = partition->record.partition_epoch;
    proposal->ends_fresh = rules->proposal_ends_fresh;
    proposal->ends_syncing = rules->proposal_ends_syncing;
    proposal->reason = explain(rules, arena);

    *alter_isr_request_member_array_push(&proposal->isr, arena) =
        (struct alter_isr_request_member){view->broker_id, view->broker_epoch};
    for (size_t i = 0; i < rules->follower_count; i++) {
        const struct follower_progress *follower = &rules->followers[i];
        if (leader_proposes(follower)) {
            *alter_isr_request_member_array_push(&proposal->isr, arena) =
                (struct alter_isr_request_member){
                    follower->broker_id,
                    follower->membership == ISR_JOINING ? follower->joining_broker_epoch : -1};
        }
    }
}

void partitions_watch_proposals(struct partitions *partitions, struct task *task)
{
    partitions->proposal_watcher = task;
}

void partitions_collect_proposals(struct partitions *partitions, struct arena *arena,
                                  struct alter_isr_request *request)
{
    LIST_EACH (partition, &partitions->proposing, struct partition, leadership.proposing) {
        describe(partition, arena,
                 alter_isr_request_proposal_array_push(&request->proposals, arena));
    }
}

void partitions_settle_proposals(struct partitions *partitions,
                                 const struct alter_isr_response *response)
{
    /* A reply is one more way for a record to arrive, so its order among pushes cannot matter. */
    EACH (result, response->results) {
        const struct partition_record *record = &result->partition;
        struct partition *partition =
            partitions_find(partitions, (struct log_id){record->topic_id, record->index});
        if (partition == NULL || partition->is_record_void) {
            continue;
        }
        if (result->error_code == KAFKA_UNKNOWN_TOPIC_ID) {
            partition_void_record(partition);
        } else {
            partition_adopt(partition, record);
        }
    }
}
