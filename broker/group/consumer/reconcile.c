/* How one member gets from what it has to its target, while no partition has two owners. */
#include "broker/group/consumer/consumer.h"

static bool is_reconciled(const struct consumer_group *group, const struct consumer *consumer)
{
    return consumer->state == CONSUMER_STABLE && consumer->epoch == group->target_epoch;
}

void reconcile_set(struct consumer_group *group, struct consumer *consumer, int32_t epoch,
                   enum consumer_state state)
{
    group->reconciled_count -= is_reconciled(group, consumer);
    consumer->epoch = epoch;
    consumer->state = state;
    group->reconciled_count += is_reconciled(group, consumer);
    consumer_note_change(group, consumer, RECORD_PROGRESS);
}

void reconcile_grant(struct consumer_group *group, struct consumer *consumer, struct holdings *list,
                     struct holding holding)
{
    const struct consumer *rival = map_put(&group->owners, holding_key(&holding), consumer);
    ASSERT(rival == NULL);
    ARRAY_PUSH(*list, holding);
}

void reconcile_release(struct consumer_group *group, struct holdings *list)
{
    EACH (holding, *list) {
        map_remove(&group->owners, holding_key(holding));
    }
    ARRAY_DEINIT(*list);
}

static bool is_free(const struct consumer_group *group, const struct holding *holding)
{
    return map_get(&group->owners, holding_key(holding)) == NULL;
}

bool reconcile_can_gain(const struct consumer_group *group, const struct consumer *consumer)
{
    EACH (wanted, consumer->target) {
        if (is_free(group, wanted)) {
            return true;
        }
    }
    return false;
}

/* Moves what is not in its target from assigned to revoking. Gives whether there was any. */
static bool withdraw(struct consumer *consumer)
{
    size_t kept = 0;
    EACH (holding, consumer->assigned) {
        if (holdings_find(&consumer->target, holding) != NULL) {
            consumer->assigned.items[kept++] = *holding;
        } else {
            ARRAY_PUSH(consumer->revoking, *holding);
        }
    }
    consumer->assigned.count = kept;
    return consumer->revoking.count > 0;
}

/* Gives whether it got any. */
static bool gain(struct consumer_group *group, struct consumer *consumer)
{
    const size_t former_count = consumer->assigned.count;
    EACH (wanted, consumer->target) {
        if (is_free(group, wanted)) {
            reconcile_grant(
                group, consumer, &consumer->assigned,
                (struct holding){wanted->topic_id, wanted->partition, group->target_epoch});
        }
    }
    if (consumer->assigned.count == former_count) {
        return false;
    }
    holdings_sort(&consumer->assigned);
    consumer->owes_receipt = true;
    return true;
}

static bool may_still_revoke(const struct consumer *consumer, const struct holdings *owned)
{
    return consumer->revoking.count > 0 &&
           (owned == NULL || holdings_overlap(owned, &consumer->revoking));
}

bool reconcile(struct consumer_group *group, struct consumer *consumer,
               const struct holdings *owned, struct instant now)
{
    if (is_reconciled(group, consumer) || may_still_revoke(consumer, owned)) {
        return false;
    }
    reconcile_release(group, &consumer->revoking);
    bool has_changed = withdraw(consumer);

    /* It keeps its epoch until it has given up all that it must. */
    int32_t epoch = consumer->epoch;
    enum consumer_state state = CONSUMER_REVOKING;
    if (!may_still_revoke(consumer, owned)) {
        reconcile_release(group, &consumer->revoking);
        has_changed |= gain(group, consumer);
        epoch = group->target_epoch;
        state = consumer->assigned.count == consumer->target.count ? CONSUMER_STABLE
                                                                   : CONSUMER_AWAITING;
    }
    if (has_changed || epoch != consumer->epoch || state != consumer->state) {
        reconcile_set(group, consumer, epoch, state);
        group->last_change = now;
        const int32_t timeout_ms = consumer->member->profile.rebalance_timeout_ms;
        consumer_set_duty(group, consumer,
                          state == CONSUMER_REVOKING ? instant_after(now, timeout_ms) : NEVER);
    }
    return has_changed;
}
