/*
 * What only the controller can put right. A trouble is repeated in the heartbeats until a record
 * shows that it is over, so neither a lost message nor a new controller can lose it.
 */
#include "broker/partition/partition_private.h"

#include "metadata/topic.h"

enum {
    LOOKS_PER_HEARTBEAT = 1024
};

static bool has_short_isr(const struct partition *partition)
{
    const struct leader *rules = &partition->leadership.rules;
    return partition_is_leader(partition) && leader_committed_isr_size(rules) < rules->min_isr;
}

void partition_note_damage(struct partition *partition)
{
    partition->has_unheard_damage =
        partition_trusts(&partition->record, partition->owner->view->broker_id);
    list_include(&partition->owner->troubled, &partition->troubled);
}

void partition_note_isr(struct partition *partition)
{
    partition->leadership.rules.progress_at = loop_now(partition->owner->loop);
    if (has_short_isr(partition)) {
        list_include(&partition->owner->troubled, &partition->troubled);
    }
}

/* Returns whether to look at it again. */
static bool report(struct partition *partition)
{
    struct partitions *owner = partition->owner;
    const struct partition_record *record = &partition->record;
    const struct trouble trouble = {record->topic_id, record->index, record->partition_epoch};
    partition->has_unheard_damage &= partition_trusts(record, owner->view->broker_id);

    /* The controller ignores this if there is a successor. Otherwise it has to elect one. */
    const bool has_given_way =
        record->leader == owner->view->broker_id && record->leader_epoch < partition->heard_epoch;
    if (partition->has_unheard_damage || has_given_way) {
        ARRAY_PUSH(owner->damaged, trouble);
        return true;
    }
    if (!has_short_isr(partition)) {
        return false;
    }
    const struct leader *rules = &partition->leadership.rules;
    if (!leader_is_stranded(rules, loop_now(owner->loop))) {
        return true;
    }
    /* A bad batch that was never committed may have no other copy, and no follower gets past it. */
    if (log_is_flawed(partition->log) && rules->durable_end >= rules->high_watermark) {
        ARRAY_PUSH(owner->damaged, trouble);
    } else {
        ARRAY_PUSH(owner->stranded, trouble);
    }
    return true;
}

void partitions_report_troubles(struct partitions *partitions,
                                struct broker_heartbeat_request *heartbeat)
{
    partitions->damaged.count = partitions->stranded.count = 0;
    for (size_t left = MIN(partitions->troubled.count, LOOKS_PER_HEARTBEAT); left > 0; left--) {
        struct partition *partition = LIST_POP(&partitions->troubled, struct partition, troubled);
        if (report(partition)) {
            list_append(&partitions->troubled, &partition->troubled);
        }
    }
    heartbeat->damaged = partitions->damaged;
    heartbeat->stranded = partitions->stranded;
}
