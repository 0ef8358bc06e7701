#include "broker/group/dispatch.h"

#include "broker/group/migration.h"

/* Of one group. They are deleted in one turn. */
#define OFFSETS_MAX_WEIGHT (128 * MIB)

/* However full memory is, a known offset takes its producer's commit, and a successor's. */
#define SPARE_PENDING_COUNT 2

/* A consumer group has filled the response already, from what may not have been stored yet. */
static void answer_once_stored(struct group *group, struct group_call *call, enum kafka_error error)
{
    if (error == KAFKA_NONE) {
        store_await(group, call);
    } else {
        *call->error = error;
        group_call_finish(call);
    }
}

void dispatch_join(struct group *group, struct join_call *join, struct instant now)
{
    if (group->consumers != NULL && !group_has_members(group)) {
        group_forget_members(group);
        group->store.keeps_date = group->offsets.topics.count > 0; /* They age from it. */
    }
    if (group->consumers != NULL) {
        answer_once_stored(group, &join->call, consumer_group_join(group->consumers, join, now));
    } else {
        membership_join(&group->membership, join, now);
    }
}

void dispatch_sync(struct group *group, struct sync_call *sync, struct instant now)
{
    if (group->consumers != NULL) {
        answer_once_stored(group, &sync->call, consumer_group_sync(group->consumers, sync, now));
    } else {
        membership_sync(&group->membership, sync, now);
    }
}

static enum kafka_error find_consumers(struct group *group, struct heartbeat_call *heartbeat,
                                       struct instant now)
{
    const int32_t epoch = heartbeat->in->member_epoch;
    if (group->consumers != NULL) {
        return KAFKA_NONE;
    }
    if (epoch == EPOCH_JOINING) {
        return migration_upgrade(group, heartbeat, now);
    }
    if (group_exists(group)) {
        return HEARTBEAT_REFUSE(heartbeat, KAFKA_GROUP_ID_NOT_FOUND,
                                "group %s does not use the consumer protocol", group->id.data);
    }
    return HEARTBEAT_REFUSE(heartbeat, KAFKA_GROUP_ID_NOT_FOUND, "there is no group %s",
                            group->id.data);
}

void dispatch_consumer_heartbeat(struct group *group, struct heartbeat_call *heartbeat,
                                 struct instant now)
{
    enum kafka_error error = find_consumers(group, heartbeat, now);
    if (error == KAFKA_NONE) {
        error = consumer_group_heartbeat(group->consumers, heartbeat, now);
    }
    answer_once_stored(group, &heartbeat->call, error);
}

enum kafka_error dispatch_heartbeat(struct group *group, const struct member_claim *claim,
                                    struct instant now)
{
    return group->consumers != NULL ? consumer_group_classic_heartbeat(group->consumers, claim, now)
                                    : membership_heartbeat(&group->membership, claim, now);
}

enum kafka_error dispatch_leave(struct group *group, struct bytes member_id,
                                struct bytes instance_id, struct instant now)
{
    return group->consumers != NULL
               ? consumer_group_leave(group->consumers, member_id, instance_id, now)
               : membership_leave(&group->membership, member_id, instance_id, now);
}

static bool needs_memory(const struct group *group, const struct member_claim *claim,
                         const struct offset_entry *entries, size_t count)
{
    for (const struct offset_entry *entry = entries; entry < entries + count; entry++) {
        const struct committed_offset *offset =
            offsets_entry(&group->offsets, entry->key.topic, entry->key.partition);
        if (offset == NULL || offset->metadata.size < entry->value.metadata.size ||
            (claim->producer != NULL && offset->pending.count >= SPARE_PENDING_COUNT)) {
            return true;
        }
    }
    return false;
}

static enum kafka_error submit_draft(struct shard *shard, const struct draft *draft,
                                     const struct member_claim *claim, struct shard_write *write)
{
    if (!shard_accepts(shard, draft)) {
        return KAFKA_MESSAGE_TOO_LARGE;
    }
    if (claim->producer != NULL) {
        return shard_submit_pending(shard, draft, claim->producer, write);
    }
    shard_submit(shard, draft, write);
    return KAFKA_NONE;
}

static enum kafka_error submit_commit(struct group *group, const struct member_claim *claim,
                                      const struct offset_entry *entries, size_t count,
                                      struct shard_write *write)
{
    struct shard *shard = group->table->shard;
    struct draft draft = {0};

    /* Each key repeats the group's id, so a small request can make a huge draft: stop early. */
    for (size_t i = 0; i < count && shard_accepts(shard, &draft); i++) {
        draft_add(&draft, &offset_key_stored, &entries[i].key, &offset_value_stored,
                  &entries[i].value);
    }
    const enum kafka_error error = submit_draft(shard, &draft, claim, write);
    draft_deinit(&draft);
    for (size_t i = 0; i < count && error == KAFKA_NONE; i++) {
        offsets_await(&group->offsets, &entries[i].key);
    }
    return error;
}

enum kafka_error dispatch_commit(struct group *group, const struct member_claim *claim,
                                 const struct offset_entry *entries, size_t count,
                                 struct shard_write *write)
{
    const struct group_table *table = group->table;
    const enum kafka_error error =
        group->consumers != NULL
            ? consumer_group_permit_commit(group->consumers, claim, entries, count)
            : membership_permit_commit(&group->membership, claim, loop_now(table->loop));
    if (error != KAFKA_NONE) {
        return error;
    }
    const bool is_full =
        group_budget_is_spent(table->limits.budget) || group->offsets.weight >= OFFSETS_MAX_WEIGHT;
    if (is_full && needs_memory(group, claim, entries, count)) {
        return KAFKA_INVALID_COMMIT_OFFSET_SIZE;
    }
    return submit_commit(group, claim, entries, count, write);
}
