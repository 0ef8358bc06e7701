#include "broker/group/group.h"

#include "broker/group/deletion.h"

static void wake_answered(struct group *group)
{
    LIST_EACH (call, &group->membership.answered, struct group_call, node) {
        group_call_finish(call);
    }
}

static void meet_deadline(void *context)
{
    struct group *group = context;
    membership_expire(&group->membership, loop_now(group->table->loop));
    group_settle(group);
}

static void sweep(void *group)
{
    deletion_sweep(group);
    group_settle(group);
}

static void report_generation(struct group *group)
{
    const struct membership *membership = &group->membership;
    const bool is_settled = membership->state == GROUP_STABLE || membership->state == GROUP_EMPTY;
    if (is_settled && membership->rebalance_reason != NULL &&
        membership->generation != group->reported_generation) {
        group->reported_generation = membership->generation;
        diag_info(loop_diag(group->table->loop), "group %s: generation %d has %zu members: %s",
                  group->id.data, membership->generation, membership->roster.members.count,
                  membership->rebalance_reason);
    }
}

bool group_has_members(const struct group *group)
{
    return group->membership.state != GROUP_EMPTY;
}

void group_forget_members(struct group *group)
{
    membership_clear(&group->membership);
    group->store.owes_deletion = !store_is_blank(group);
    group->emptied_wall_ms = 0;
    group->reported_generation = 0;
}

void group_settle(struct group *group)
{
    const struct group_table *table = group->table;
    wake_answered(group);
    report_generation(group);
    if (group->had_members && !group_has_members(group)) {
        group->emptied_wall_ms = loop_wall_ms(table->loop);
    }
    group->had_members = group_has_members(group);
    store_advance(group);

    const struct instant deadline = membership_deadline(&group->membership);
    if (instant_before(deadline, NEVER)) {
        timer_start_at(&group->deadline, deadline);
    } else if (group_has_members(group) || group->offsets.topics.count > 0 ||
               !store_is_blank(group)) {
        timer_stop(&group->deadline);
    } else {
        group_close(&group);
        return;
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

    timer_stop(&closing->deadline);
    timer_stop(&closing->sweep);
    store_deinit(closing);
    membership_deinit(&closing->membership);
    offsets_deinit(&closing->offsets);
    string_deinit(&closing->id);
    memory_free(closing);
    *group = NULL;
}
