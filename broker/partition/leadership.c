/*
 * Drives leader.h: feeds it the log, the record, the brokers and the time, and does what it says.
 */
#include "broker/partition/partition_private.h"

#include "metadata/topic.h"

enum {
    TICK_MS = 100,
    STALL_MS = 250, /* A tick that is later than this finds the process itself was held up. */
};

static struct follower_progress *find_follower(const struct leader *rules, int32_t broker_id)
{
    for (size_t i = 0; i < rules->follower_count; i++) {
        if (rules->followers[i].broker_id == broker_id) {
            return &rules->followers[i];
        }
    }
    return NULL;
}

/* Followers that are still replicas keep their progress. */
static void take_replicas(struct partition *partition)
{
    struct leader *rules = &partition->leadership.rules;
    const struct partition_record *record = &partition->record;
    struct follower_progress *followers = memory_zeroed(record->replicas.count, sizeof *followers);
    size_t count = 0;
    EACH (replica, record->replicas) {
        if (*replica == record->leader) {
            continue;
        }
        const struct follower_progress *known = find_follower(rules, *replica);
        followers[count] =
            known != NULL ? *known
                          : leader_new_follower(rules, *replica, loop_now(partition->owner->loop));
        followers[count++].membership = brokers_contain(record->isr, *replica) ? ISR_IN : ISR_OUT;
    }
    memory_free(rules->followers);
    rules->followers = followers;
    rules->follower_count = count;
    rules->min_isr = record->min_isr;
    rules->is_fresh = record->is_fresh;
    rules->is_syncing = record->is_syncing;
    partition_note_isr(partition);
}

void leadership_begin(struct partition *partition)
{
    const int64_t end = log_end_offset(partition->log);
    partition->leadership.rules = (struct leader){
        .end_offset = end,
        .epoch_start = end,
        .high_watermark = MIN(log_high_watermark(partition->log), end),
        .lag_max_ms = partition->owner->settings->replica_lag_max_ms,
    };
    log_set_high_watermark(partition->log, partition->leadership.rules.high_watermark);
    log_note_source(partition->log, 0);
    take_replicas(partition);
}

void leadership_end(struct partition *partition)
{
    struct leadership *leadership = &partition->leadership;
    waitlist_drain(&leadership->on_append);
    waitlist_drain(&leadership->on_deletion);
    waitlist_drain(&leadership->on_confirmation);
    list_remove(&leadership->ticking);
    list_remove(&leadership->held_up);
    list_remove(&leadership->proposing);
    memory_free(leadership->rules.followers);
    *leadership = (struct leadership){0};
}

static bool was_proposal_refused(const struct partition *partition)
{
    const struct leader *rules = &partition->leadership.rules;
    for (size_t i = 0; i < rules->follower_count; i++) {
        const struct follower_progress *follower = &rules->followers[i];
        if (leader_proposes(follower) !=
            brokers_contain(partition->record.isr, follower->broker_id)) {
            return true;
        }
    }
    return (rules->proposal_ends_fresh && partition->record.is_fresh) ||
           (rules->proposal_ends_syncing && partition->record.is_syncing);
}

void leadership_adopt_record(struct partition *partition)
{
    struct leader *rules = &partition->leadership.rules;
    rules->is_backing_off = rules->is_proposing && was_proposal_refused(partition);
    rules->is_proposing = false;
    list_remove(&partition->leadership.proposing);
    take_replicas(partition);
    leadership_review(partition);
}

/* Returns whether the state of some broker is all that may be keeping it out. */
static bool check_eligibility(struct leader *rules, const struct image *image)
{
    bool is_held_up = false;
    for (size_t i = 0; i < rules->follower_count; i++) {
        struct follower_progress *follower = &rules->followers[i];
        if (follower->has_fetched &&
            (follower->membership == ISR_OUT || follower->membership == ISR_CLOSING)) {
            const struct broker_record *broker = image_broker(image, follower->broker_id);
            follower->is_eligible = broker != NULL && !broker->is_fenced &&
                                    !broker->is_shutting_down &&
                                    broker->broker_epoch == follower->broker_epoch;
            is_held_up = is_held_up || !follower->is_eligible;
        }
    }
    return is_held_up;
}

static void review_deletions(struct partition *partition)
{
    struct leadership *leadership = &partition->leadership;
    const struct leader *rules = &leadership->rules;

    /* A replica can lose its checkpoint, and with it its start, and still have the longest log. */
    const int64_t heard = MIN(rules->heard_deleted_end, rules->high_watermark);
    if (heard > rules->deleted_end && heard > log_deleted_end(partition->log)) {
        partition_delete_before(partition, heard);
    }
    if (!list_is_empty(&leadership->on_deletion.by_offset)) {
        waitlist_advance(&leadership->on_deletion, leader_agreed_deleted_end(rules));
    }
}

void leadership_review(struct partition *partition)
{
    struct partitions *owner = partition->owner;
    struct leadership *leadership = &partition->leadership;
    struct leader *rules = &leadership->rules;

    rules->durable_end = log_durable_end(partition->log);
    rules->deleted_end = log_durable_deleted_end(partition->log);
    rules->is_established = log_is_established(partition->log);
    if (check_eligibility(rules, &owner->view->image)) {
        list_include(&owner->held_up, &leadership->held_up);
    }

    const struct leader_effects effects = leader_decide(rules, loop_now(owner->loop));
    if (effects.watermark_moved) {
        log_set_high_watermark(partition->log, rules->high_watermark);
        waitlist_advance(&partition->on_watermark, rules->high_watermark);
    }
    review_deletions(partition);
    if (!list_is_empty(&leadership->on_confirmation.by_offset)) {
        waitlist_advance(&leadership->on_confirmation, leader_confirmed_probe(rules));
    }
    if (effects.propose_isr) {
        list_append(&owner->proposing, &leadership->proposing);
        if (owner->proposal_watcher != NULL) {
            task_schedule(owner->proposal_watcher);
        }
    }
    if (!list_is_linked(&leadership->ticking) && leader_needs_tick(rules)) {
        list_append(&owner->ticking, &leadership->ticking);
        if (!timer_is_running(&owner->tick)) {
            timer_start(&owner->tick, TICK_MS);
        }
    }
}

void partition_note_fetch(struct partition *partition, int32_t broker_id,
                          struct fetch_report report)
{
    ASSERT(partition_is_leader(partition));
    struct leader *rules = &partition->leadership.rules;
    struct follower_progress *follower = find_follower(rules, broker_id);
    if (follower != NULL) {
        leader_on_fetch(rules, follower, report, loop_now(partition->owner->loop));
        leadership_review(partition);
    }
}

void partition_delete_before(struct partition *partition, int64_t offset)
{
    ASSERT(partition_is_leader(partition));
    log_delete_before(partition->log, offset);
    waitlist_drain(&partition->leadership.on_append);
}

bool partition_has_deleted(struct partition *partition, int64_t offset, struct waiter *waiter)
{
    if (leader_agreed_deleted_end(&partition->leadership.rules) >= offset) {
        return true;
    }
    waiter->offset = offset;
    waitlist_add(&partition->leadership.on_deletion, waiter);
    return false;
}

bool partition_waits_for(const struct partition *partition, int32_t broker_id)
{
    const struct follower_progress *follower =
        find_follower(&partition->leadership.rules, broker_id);
    return follower != NULL && follower->membership != ISR_OUT;
}

bool partition_relies_on(const struct partition *partition, int32_t broker_id)
{
    return partition_waits_for(partition, broker_id) ||
           partition_trusts(&partition->record, broker_id);
}

void leadership_tick(void *partitions)
{
    struct partitions *owner = partitions;
    const struct instant now = loop_now(owner->loop);
    const bool was_stalled =
        instant_ms_between(owner->tick.due, now) > STALL_MS ||
        log_dirs_busy_ms(owner->logs) > owner->settings->replica_lag_max_ms / 2;

    for (size_t left = owner->ticking.count; left > 0; left--) {
        struct partition *partition =
            LIST_POP(&owner->ticking, struct partition, leadership.ticking);
        partition->leadership.rules.is_backing_off = false;
        if (!partition_is_serving(partition)) {
            waitlist_drain(&partition->on_watermark);
            waitlist_drain(&partition->leadership.on_confirmation);
        }
        if (was_stalled) {
            leader_forgive_lag(&partition->leadership.rules, now);
        }
        leadership_review(partition);
    }
}

void partitions_note_brokers(struct partitions *partitions)
{
    for (size_t left = partitions->held_up.count; left > 0; left--) {
        leadership_review(LIST_POP(&partitions->held_up, struct partition, leadership.held_up));
    }
}
