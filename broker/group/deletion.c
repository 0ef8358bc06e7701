#include "broker/group/deletion.h"

#include "protocol/messages/consumer_protocol.h"

#define MINUTE_MS ((int64_t)60 * 1000)

/* The topics that a group's members read. */
struct interest {
    bool covers_all; /* What they read cannot be told. */
    struct map names;
};

static void add_subscription(struct interest *interest, struct subscription *subscription)
{
    EACH (name, subscription->names) {
        map_put(&interest->names, *name, subscription);
    }
    MAP_EACH (entry, &subscription->matches) {
        map_put(&interest->names, entry->key, subscription);
    }
    interest->covers_all |= subscription->regex.size > 0 && subscription->searched_version < 0;
}

static struct interest find_interest(struct group *group)
{
    const struct membership *membership = &group->membership;
    struct interest interest = {0};
    if (group->consumers != NULL) {
        MAP_EACH (entry, &group->consumers->subscriptions) {
            add_subscription(&interest, entry->value);
        }
    }
    MAP_EACH (entry, &membership->roster.members) {
        struct arena arena = {0};
        struct classic_subscription subscription;
        struct error ignored;
        const struct bytes metadata =
            member_metadata(entry->value, string_bytes(membership->protocol));
        if (membership_has_consumers(membership) &&
            stored_decode_prefix(&classic_subscription_stored, metadata, &arena, &subscription,
                                 &ignored)) {
            EACH (name, subscription.topics) {
                map_put(&interest.names, *name, group);
            }
        } else {
            interest.covers_all = true;
        }
        arena_deinit(&arena);
    }
    return interest;
}

static bool interest_covers(const struct interest *interest, struct bytes topic_name)
{
    return interest->covers_all || map_get(&interest->names, topic_name) != NULL;
}

/* Tombstones for some of a group's offsets. */
struct cull {
    struct group *group;
    struct draft draft;
    struct interest interest;
    bool spares_any;
};

static void cull_offset(struct cull *cull, struct bytes topic_name, int32_t partition)
{
    const struct offset_key key = {string_bytes(cull->group->id), topic_name, partition};
    draft_add(&cull->draft, &offset_key_stored, &key, &offset_value_stored, NULL);
    draft_end_part(&cull->draft);
}

/* `deletion` is NULL if nobody waits. */
static void submit(struct cull *cull, struct deletion *deletion)
{
    if (cull->draft.count > 0) {
        shard_submit(cull->group->table->shard, &cull->draft,
                     deletion != NULL ? &deletion->offsets : NULL);
    }
    draft_deinit(&cull->draft);
    map_deinit(&cull->interest.names);
}

/* On request */

void deletion_init(struct deletion *deletion, struct task *wake, enum kafka_error *error)
{
    *deletion = (struct deletion){
        .offsets = {.wake = wake, .is_done = true},
        .members = {.wake = wake, .is_answered = true},
    };
    deletion->members.error = error;
}

bool deletion_is_done(struct deletion *deletion)
{
    if (deletion->offsets.is_done && deletion->offsets.error != KAFKA_NONE) {
        *deletion->members.error = deletion->offsets.error;
    }
    return deletion->offsets.is_done && deletion->members.is_answered;
}

void deletion_cancel(struct deletion *deletion)
{
    shard_write_cancel(&deletion->offsets);
    list_remove(&deletion->members.node);
}

static void cull_any(void *cull, struct bytes topic_name, const struct image_topic *topic,
                     const struct committed_offset *offset)
{
    (void)topic;
    cull_offset(cull, topic_name, offset->partition);
}

enum kafka_error deletion_of_group(struct group *group, struct deletion *deletion)
{
    if (group_has_members(group)) {
        return KAFKA_NON_EMPTY_GROUP;
    }
    struct cull cull = {.group = group};
    offsets_visit(&group->offsets, group->table->image, cull_any, &cull);
    submit(&cull, deletion);
    group_forget_members(group);
    deletion->members.is_answered = false;
    store_await(group, &deletion->members);
    return KAFKA_NONE;
}

static void cull_topic(struct cull *cull, const struct offset_delete_response_topic *topic,
                       struct map *culled)
{
    const struct offsets *offsets = &cull->group->offsets;
    const bool is_read = interest_covers(&cull->interest, topic->name);
    EACH (partition, topic->partitions) {
        if (partition->error_code != KAFKA_NONE) {
            continue;
        }
        if (is_read) {
            partition->error_code = KAFKA_GROUP_SUBSCRIBED_TO_TOPIC;
            continue;
        }
        /* One tombstone, however often it is named, so that asking cannot multiply the writing. */
        const uintptr_t identity =
            (uintptr_t)offsets_entry(offsets, topic->name, partition->partition_index);
        if (identity != 0 && map_put(culled, bytes_at(&identity, sizeof identity), cull) == NULL) {
            cull_offset(cull, topic->name, partition->partition_index);
        }
    }
}

enum kafka_error deletion_of_offsets(struct group *group,
                                     struct offset_delete_response_topic_array topics,
                                     struct deletion *deletion)
{
    if (group->membership.state != GROUP_EMPTY && !membership_has_consumers(&group->membership)) {
        return KAFKA_NON_EMPTY_GROUP;
    }
    struct cull cull = {.group = group, .interest = find_interest(group)};
    struct map culled = {0};
    EACH (topic, topics) {
        cull_topic(&cull, topic, &culled);
    }
    map_deinit(&culled);
    submit(&cull, deletion);
    return KAFKA_NONE;
}

/* By expiry */

static bool has_expired(const struct group *group, const struct committed_offset *offset)
{
    const struct group_table *table = group->table;
    const int64_t wall_ms = loop_wall_ms(table->loop);
    if (offset->expire_timestamp_ms >= 0) {
        return wall_ms >= offset->expire_timestamp_ms;
    }
    const int64_t unread_since_ms = group_has_members(group)
                                        ? offset->commit_timestamp_ms
                                        : MAX(offset->commit_timestamp_ms, group->emptied_wall_ms);
    return unread_since_ms <= wall_ms - table->settings->offsets_retention_minutes * MINUTE_MS;
}

static void cull_stale(void *context, struct bytes topic_name, const struct image_topic *topic,
                       const struct committed_offset *offset)
{
    struct cull *cull = context;

    /* A tombstone would follow an awaited or pending commit in the log, and erase it. */
    if (offset->awaited_count == 0 && !offset_is_unstable(offset, topic) &&
        (!offset_belongs_to(offset, topic) ||
         (!interest_covers(&cull->interest, topic_name) && has_expired(cull->group, offset)))) {
        cull_offset(cull, topic_name, offset->partition);
    } else {
        cull->spares_any = true;
    }
}

void deletion_sweep(struct group *group)
{
    if (!shard_has_unapplied(group->table->shard)) {
        offsets_stop_awaiting(&group->offsets);
    }
    const struct membership *membership = &group->membership;
    struct cull cull = {.group = group, .interest = find_interest(group)};
    cull.interest.covers_all |=
        membership->state == GROUP_PREPARING || membership->state == GROUP_COMPLETING;
    offsets_visit(&group->offsets, group->table->image, cull_stale, &cull);
    submit(&cull, NULL);
    if (!cull.spares_any && !group_has_members(group) && membership->roster.invited.count == 0) {
        group_forget_members(group);
    }
}
