#include "broker/group/store.h"

#include "broker/group/group.h"

#define RETRY_DELAY_MS 1000

static bool has_changes(const struct group *group)
{
    return group->membership.wants_store || group->store.owes_deletion;
}

static void finish_calls(struct list *calls, enum kafka_error error)
{
    LIST_EACH (call, calls, struct group_call, node) {
        if (error != KAFKA_NONE) {
            *call->error = error;
        }
        group_call_finish(call);
    }
}

/* A NULL `value` deletes the picture. */
static void draft_picture(const struct group *group, const struct membership_value *value,
                          struct draft *draft)
{
    const struct membership_key key = {string_bytes(group->id)};
    draft_add(draft, &membership_key_stored, &key, &membership_value_stored, value);
    draft_end_part(draft);
}

static void draft_changes(struct group *group, struct draft *draft)
{
    struct group_store *store = &group->store;
    if (!group->membership.wants_store) {
        store->is_deleting = true;
        draft_picture(group, NULL, draft);
        return;
    }
    struct arena arena = {0};
    struct membership_value value;
    store->revision = membership_snapshot(&group->membership, &arena, &value);
    value.state_timestamp_ms = loop_wall_ms(group->table->loop);
    draft_picture(group, &value, draft);
    store->has_picture = true;
    arena_deinit(&arena);
}

void store_advance(struct group *group)
{
    struct group_store *store = &group->store;
    const bool is_awaited = group->membership.wants_store || !list_is_empty(&store->next_calls);
    if (store->is_busy || !has_changes(group) || (timer_is_running(&store->rest) && !is_awaited)) {
        return;
    }
    store->is_busy = true;
    store->is_deleting = false;
    store->revision = 0;
    LIST_EACH (call, &store->next_calls, struct group_call, node) {
        list_remove(&call->node);
        list_append(&store->calls, &call->node);
    }
    struct draft draft = {0};
    draft_changes(group, &draft);
    store->owes_deletion = false;
    shard_submit(group->table->shard, &draft, &store->write);
    draft_deinit(&draft);
}

static void finish_write(void *context)
{
    struct group *group = context;
    struct group_store *store = &group->store;
    struct loop *loop = group->table->loop;
    enum kafka_error error = store->write.error;
    if (error == KAFKA_MESSAGE_TOO_LARGE) {
        diag_error(loop_diag(loop),
                   "group %s: its members' metadata and assignments are over message.max.bytes",
                   group->id.data);
        error = KAFKA_UNKNOWN_SERVER_ERROR;
    }
    store->is_busy = false;
    if (error != KAFKA_NONE) {
        store->owes_deletion |= store->is_deleting;
        timer_start(&store->rest, RETRY_DELAY_MS);
    } else if (store->is_deleting) {
        store->has_picture = false;
    }
    finish_calls(&store->calls, error);
    if (store->revision > 0) {
        membership_stored(&group->membership, store->revision, error, loop_now(loop));
    }
    group_settle(group);
}

void store_await(struct group *group, struct group_call *call)
{
    struct group_store *store = &group->store;
    if (has_changes(group)) {
        list_append(&store->next_calls, &call->node);
    } else if (store->is_busy) {
        list_append(&store->calls, &call->node);
    } else {
        group_call_finish(call);
    }
}

bool store_is_blank(const struct group *group)
{
    return !group->store.has_picture && !group->store.is_busy && !has_changes(group);
}

static void end_rest(void *group)
{
    store_advance(group);
}

void store_init(struct group *group)
{
    struct group_store *store = &group->store;
    task_init(&store->written, group->table->loop, finish_write, group);
    timer_init(&store->rest, group->table->loop, end_rest, group);
    store->write.wake = &store->written;
}

void store_deinit(struct group *group)
{
    struct group_store *store = &group->store;
    finish_calls(&store->calls, KAFKA_NOT_COORDINATOR);
    finish_calls(&store->next_calls, KAFKA_NOT_COORDINATOR);
    shard_write_cancel(&store->write);
    task_cancel(&store->written);
    timer_stop(&store->rest);
}
