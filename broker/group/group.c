#include "broker/group/group.h"

/* Kafka looks for groups without members or offsets this often. */
#define SWEEP_INTERVAL_MS ((int64_t)10 * 60 * 1000)
#define SWEEP_RETRY_MS 1000

static void wake_answered(struct group *group)
{
    LIST_EACH (call, &group->membership.answered, struct group_call, node) {
        list_remove(&call->node);
        if (call->wake != NULL) {
            task_schedule(call->wake);
        }
    }
}

/* A NULL `value` deletes the membership. */
static void submit(struct group *group, const struct membership_value *value,
                   struct shard_write *write)
{
    const struct membership_key key = {string_bytes(group->id)};
    struct draft draft = {0};
    draft_add(&draft, &membership_key_stored, &key, &membership_value_stored, value);
    shard_submit(group->table->shard, &draft, write);
    draft_deinit(&draft);
}

static void begin_store(struct group *group)
{
    struct arena arena = {0};
    struct membership_value value;
    group->storing_revision = membership_snapshot(&group->membership, &arena, &value);
    value.state_timestamp_ms = loop_wall_ms(group->table->loop);
    submit(group, &value, &group->store);
    arena_deinit(&arena);
}

static void finish_store(void *context)
{
    struct group *group = context;
    struct loop *loop = group->table->loop;
    enum kafka_error error = group->store.error;
    if (error == KAFKA_MESSAGE_TOO_LARGE) {
        diag_error(loop_diag(loop),
                   "group %s: its members' metadata and assignments are over message.max.bytes",
                   group->id.data);
        error = KAFKA_UNKNOWN_SERVER_ERROR;
    }
    const int64_t revision = group->storing_revision;
    group->storing_revision = 0;
    membership_stored(&group->membership, revision, error, loop_now(loop));
    group_settle(group);
}

static void delete_offset(void *context, struct bytes topic_name,
                          const struct committed_offset *offset)
{
    const struct group *group = context;
    const struct offset_key key = {string_bytes(group->id), topic_name, offset->partition};
    struct draft draft = {0};
    draft_add(&draft, &offset_key_stored, &key, &offset_value_stored, NULL);
    shard_submit(group->table->shard, &draft, NULL);
    draft_deinit(&draft);
}

/* Deletes a vacant group that has no offsets, or else its offsets in deleted topics. */
static void sweep(struct group *group)
{
    if (group->offsets.topics.count == 0) {
        submit(group, NULL, NULL);
        group_close(&group);
    } else if (shard_has_unapplied(group->table->shard)) {
        /* That may be a commit to a new topic of the same name, which a tombstone would erase. */
        timer_start(&group->timer, SWEEP_RETRY_MS);
    } else {
        offsets_visit(&group->offsets, group->table->image, OFFSETS_ORPHANED, delete_offset, group);
        timer_start(&group->timer, SWEEP_INTERVAL_MS);
    }
}

static void on_timer(void *context)
{
    struct group *group = context;
    if (group->is_vacant) {
        sweep(group);
        return;
    }
    membership_expire(&group->membership, loop_now(group->table->loop));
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

void group_settle(struct group *group)
{
    wake_answered(group);
    report_generation(group);
    if (group->membership.wants_store && group->storing_revision == 0) {
        begin_store(group);
    }

    const struct membership *membership = &group->membership;
    const bool was_vacant = group->is_vacant;
    group->is_vacant = membership->state == GROUP_EMPTY && membership->roster.invited.count == 0;
    const struct instant deadline = membership_deadline(membership);

    if (group->is_vacant && membership->generation == 0 && group->offsets.topics.count == 0) {
        group_close(&group);
    } else if (group->is_vacant) {
        if (!was_vacant) {
            timer_start(&group->timer, SWEEP_INTERVAL_MS);
        }
    } else if (instant_before(deadline, NEVER)) {
        timer_start_at(&group->timer, deadline);
    } else {
        timer_stop(&group->timer);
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
    timer_init(&group->timer, table->loop, on_timer, group);
    task_init(&group->stored, table->loop, finish_store, group);
    group->store.wake = &group->stored;
    map_put(&table->groups, id, group);
    return group;
}

void group_close(struct group **group)
{
    struct group *closing = *group;
    map_remove(&closing->table->groups, string_bytes(closing->id));
    membership_dismiss_calls(&closing->membership, KAFKA_NOT_COORDINATOR);
    wake_answered(closing);

    timer_stop(&closing->timer);
    shard_write_cancel(&closing->store);
    task_cancel(&closing->stored);
    membership_deinit(&closing->membership);
    offsets_deinit(&closing->offsets);
    string_deinit(&closing->id);
    memory_free(closing);
    *group = NULL;
}
