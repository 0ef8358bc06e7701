/*
 * How a leader that the controller cannot reach finds out that it may have been replaced. Safety
 * does not depend on this, since its successor no longer confirms its writes. It limits how long
 * clients get stale answers, and acknowledgements of acks=1 writes that will be dropped. An answer
 * that must not be stale at all waits for a probe.
 */
#include "broker/partition/partition_private.h"

/* A follower asks at least once a second. */
enum {
    FOLLOWER_SILENCE_MS = 3000
};

void partition_add_audience(struct partition *partition, struct audience *audience)
{
    list_append(&partition->audiences, &audience->node);
}

static bool is_followed(const struct partition *partition)
{
    const struct instant now = loop_now(partition->owner->loop);
    LIST_EACH (audience, &partition->audiences, struct audience, node) {
        if (instant_ms_between(*audience->heard_at, now) < FOLLOWER_SILENCE_MS) {
            return true;
        }
    }
    return false;
}

bool partition_is_serving(const struct partition *partition)
{
    return partition->role == ROLE_LEADER &&
           (!partition->owner->view->has_lost_controller ||
            partition->record.witnesses.count <= 1 || is_followed(partition));
}

void partition_note_newer_epoch(struct partition *partition, int32_t leader_epoch)
{
    if (partition->role == ROLE_LEADER && leader_epoch > partition->role_epoch) {
        /* The peer may be wrong, so its word ends this leadership and no later one. */
        partition->heard_epoch = partition->role_epoch + 1;
        partition_take_due_role(partition);
        list_include(&partition->owner->troubled, &partition->troubled);
    }
}

enum kafka_error partition_probe(struct partition *partition, struct append_receipt *receipt)
{
    struct leader *rules = &partition->leadership.rules;
    if (leader_committed_isr_size(rules) < rules->min_isr) {
        return KAFKA_NOT_ENOUGH_REPLICAS;
    }
    *receipt = leadership_receipt(partition);
    receipt->probe = ++partition->owner->last_probe;
    leader_on_probe(rules, receipt->probe, loop_now(partition->owner->loop));
    waitlist_drain(&partition->leadership.on_append);
    leadership_review(partition);
    return KAFKA_NONE;
}

int64_t partition_last_probe(const struct partition *partition)
{
    return partition->leadership.rules.probe;
}
