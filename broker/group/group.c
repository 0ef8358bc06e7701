#include "broker/group/group.h"

#include "broker/group/deletion.h"
#include "broker/group/migration.h"

/* For the budget: a group's own structs, and a topic or a partition in its consumers' lists. */
#define GROUP_BASE_WEIGHT ((size_t)1024)
#define ITEM_WEIGHT ((size_t)160)

static void wake_answered(struct group *group)
{
    LIST_EACH (call, &group->membership.answered, struct group_call, node) {
        group_call_finish(call);
    }
}

static void meet_deadline(void *context)
{
    struct group *group = context;
    const struct instant now = loop_now(group->table->loop);
    if (group->consumers != NULL) {
        consumer_group_expire(group->consumers, now);
    } else {
        membership_expire(&group->membership, now);
    }
    group_settle(group);
}

static void sweep(void *group)
{
    deletion_sweep(group);
    group_settle(group);
}

/* `unit` is the protocol's word for what `number` counts. */
static void report(struct group *group, const char *unit, int32_t number,
                   const struct roster *roster, const char *reason)
{
    if (reason != NULL && number != group->reported_generation) {
        group->reported_generation = number;
        diag_info(loop_diag(group->table->loop), "group %s: %s %d has %zu members: %s",
                  group->id.data, unit, number, roster->members.count, reason);
    }
}

static void report_rebalance(struct group *group)
{
    const struct consumer_group *consumers = group->consumers;
    const struct membership *membership = &group->membership;
    if (consumers != NULL) {
        if (consumer_group_is_stable(consumers)) {
            report(group, "epoch", consumers->epoch, &consumers->roster,
                   consumers->rebalance_reason);
        }
    } else if (membership->state == GROUP_STABLE || membership->state == GROUP_EMPTY) {
        report(group, "generation", membership->generation, &membership->roster,
               membership->rebalance_reason);
    }
}

bool group_has_members(const struct group *group)
{
    return group->consumers != NULL ? group->consumers->roster.members.count > 0
                                    : group->membership.state != GROUP_EMPTY;
}

bool group_exists(const struct group *group)
{
    return group_has_members(group) || group->membership.roster.invited.count > 0 ||
           group->offsets.topics.count > 0 || !store_is_blank(group);
}

void group_open_consumers(struct group *group)
{
    const struct group_table *table = group->table;
    group->consumers = consumer_group_open(&(struct consumer_group_parts){
        .id = string_bytes(group->id),
        .image = table->image,
        .settings = table->settings,
        .limits = &table->consumer_limits,
        .discards = &group->store.discards,
    });
}

void group_close_consumers(struct group *group)
{
    if (group->consumers != NULL) {
        consumer_group_discard(group->consumers);
        consumer_group_close(&group->consumers);
    }
}

void group_clear_membership(struct group *group)
{
    wake_answered(group);
    membership_clear(&group->membership);
    group->reported_generation = 0;
}

void group_forget_members(struct group *group)
{
    group_close_consumers(group);
    group_clear_membership(group);
    group->store.owes_deletion = !store_is_blank(group);
    group->store.keeps_date = false;
}

static void charge(struct group *group, size_t weight)
{
    struct group_budget *budget = group->table->limits.budget;
    budget->used = budget->used - group->weight + weight;
    group->weight = weight;
}

static size_t weigh(const struct group *group)
{
    const struct consumer_group *consumers = group->consumers;
    const size_t members_weight =
        consumers != NULL ? consumers->roster.weight +
                                (consumers->owners.count + consumers->mention_count) * ITEM_WEIGHT
                          : group->membership.roster.weight;
    return GROUP_BASE_WEIGHT + 2 * group->id.size + group->offsets.weight + members_weight;
}

void group_settle(struct group *group)
{
    const struct group_table *table = group->table;

    /* Until the classic rebalance is stored, a failover finds the group as it was stored last. */
    if (group->consumers != NULL && consumer_group_wants_downgrade(group->consumers) &&
        store_is_current(group)) {
        migration_downgrade(group, loop_now(table->loop));
    }
    wake_answered(group);
    report_rebalance(group);
    if (group->had_members && !group_has_members(group)) {
        group->emptied_wall_ms = loop_wall_ms(table->loop);
    }
    group->had_members = group_has_members(group);
    store_advance(group);
    if (!group_exists(group)) {
        group_close(&group);
        return;
    }
    charge(group, weigh(group));

    const struct instant deadline = group->consumers != NULL
                                        ? consumer_group_deadline(group->consumers)
                                        : membership_deadline(&group->membership);
    if (instant_before(deadline, NEVER)) {
        timer_start_at(&group->deadline, deadline);
    } else {
        timer_stop(&group->deadline);
    }
    if (!timer_is_running(&group->sweep)) {
        timer_start(&group->sweep, table->settings->offsets_retention_check_interval_ms);
    }
}

struct group *group_obtain(struct group_table *table, struct bytes id)
{
    struct group *group = map_get(&table->groups, id);
    if (group != NULL) {
        return group;
    }
    group = NEW(struct group);
    group->id = string_copy(id);
    group->table = table;
    membership_init(&group->membership, table->limits);
    store_init(group);
    timer_init(&group->deadline, table->loop, meet_deadline, group);
    timer_init(&group->sweep, table->loop, sweep, group);
    map_put(&table->groups, id, group);
    return group;
}

void group_close(struct group **group)
{
    struct group *closing = *group;
    map_remove(&closing->table->groups, string_bytes(closing->id));
    membership_dismiss_calls(&closing->membership, KAFKA_NOT_COORDINATOR);
    wake_answered(closing);
    waitlist_drain(&closing->markers);

    timer_stop(&closing->deadline);
    timer_stop(&closing->sweep);
    charge(closing, 0);
    store_deinit(closing);
    consumer_group_close(&closing->consumers);
    membership_deinit(&closing->membership);
    offsets_deinit(&closing->offsets);
    string_deinit(&closing->id);
    memory_free(closing);
    *group = NULL;
}
