#include "broker/group/store.h"

#include "broker/group/group.h"

#define RETRY_DELAY_MS 250
#define TOO_LARGE_DELAY_MS 5000 /* Only a change of the members can help. */

static bool has_changes(const struct group *group)
{
    return group->membership.wants_store || group->store.owes_deletion ||
           (group->consumers != NULL && consumer_group_has_changes(group->consumers));
}

static void finish_calls(struct list *calls, enum kafka_error error)
{
    LIST_EACH (call, calls, struct group_call, node) {
        if (error != KAFKA_NONE) {
            group_call_overrule(call, error);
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

static void draft_membership(struct group *group, struct draft *draft)
{
    struct arena arena = {0};
    struct membership_value value;
    group->store.revision = membership_snapshot(&group->membership, &arena, &value);
    value.state_timestamp_ms = loop_wall_ms(group->table->loop);
    draft_picture(group, &value, draft);
    arena_deinit(&arena);
}

/*
 * A picture outranks the records of consumers, so it is written before those go and deleted after
 * they have come: whatever part of the draft survives, the group has one protocol.
 */
static void draft_changes(struct group *group, struct draft *draft)
{
    struct group_store *store = &group->store;
    store->revision = 0;
    store->drops_picture = false;
    if (group->membership.wants_store) {
        draft_membership(group, draft);
    } else if (group->consumers == NULL && store->keeps_date) {
        draft_picture(
            group, &(struct membership_value){.state_timestamp_ms = group->emptied_wall_ms}, draft);
    } else {
        store->drops_picture = store->has_picture;
    }
    store->has_picture |= draft->count > 0;
    store->discarding = store->discards;
    store->discards = (struct map){0};
    MAP_EACH (entry, &store->discarding) {
        draft_delete(draft, entry->key);
    }
    if (group->consumers != NULL) {
        consumer_group_draft(group->consumers, loop_wall_ms(group->table->loop), draft);
    }
    if (store->drops_picture) {
        draft_picture(group, NULL, draft);
    }
    store->owes_deletion = false;
}

static struct group_headline present_headline(const struct group *group)
{
    if (group->consumers != NULL) {
        return (struct group_headline){consumer_group_state_name(group->consumers), true};
    }
    return (struct group_headline){group_state_name(group->membership.state), false};
}

void store_advance(struct group *group)
{
    struct group_store *store = &group->store;
    if (group->consumers == NULL || store_is_current(group)) {
        store->headline = present_headline(group);
    }
    if (store->is_busy || !has_changes(group)) {
        return;
    }
    /* A retry writes the whole group, so members' calls wait for it and do not hasten it. */
    if (timer_is_running(&store->rest) && !group->membership.wants_store) {
        return;
    }
    struct draft draft = {0};
    draft_changes(group, &draft);
    store->is_busy = draft.count > 0;
    if (store->is_busy) {
        store->next_headline = present_headline(group);
        shard_submit(group->table->shard, &draft, &store->write);
        LIST_EACH (call, &store->next_calls, struct group_call, node) {
            list_remove(&call->node);
            list_append(&store->calls, &call->node);
        }
    } else {
        finish_calls(&store->next_calls, KAFKA_NONE); /* The last write left nothing to delete. */
    }
    draft_deinit(&draft);
}

/* Any part of the draft may be missing. Classic members start another rebalance by themselves. */
static void plan_retry(struct group *group)
{
    struct group_store *store = &group->store;
    MAP_EACH (entry, &store->discarding) {
        map_put(&store->discards, entry->key, store);
    }
    if (group->consumers != NULL) {
        consumer_group_draft_failed(group->consumers, loop_now(group->table->loop));
    } else if (store->revision == 0) {
        store->owes_deletion = true;
    }
    timer_start(&store->rest, store->write.error == KAFKA_MESSAGE_TOO_LARGE ? TOO_LARGE_DELAY_MS
                                                                            : RETRY_DELAY_MS);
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
        plan_retry(group);
    } else {
        store->has_picture &= !store->drops_picture;
        store->headline = store->next_headline;
        timer_stop(&store->rest);
    }
    map_deinit(&store->discarding);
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

bool store_is_current(const struct group *group)
{
    return !group->store.is_busy && !has_changes(group);
}

bool store_is_blank(const struct group *group)
{
    return group->consumers == NULL && !group->store.has_picture &&
           group->store.discards.count == 0 && store_is_current(group);
}

static void end_rest(void *group)
{
    group_settle(group);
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
    map_deinit(&store->discards);
    map_deinit(&store->discarding);
}
