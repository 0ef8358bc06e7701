/* A group's changes as records. */
#include "broker/group/consumer/consumer.h"
#include "broker/group/consumer/records.h"

void consumer_note_change(struct consumer_group *group, struct consumer *consumer, unsigned records)
{
    consumer->changes |= records;
    list_include(&group->changed, &consumer->changed);
}

void consumer_group_change_all(struct consumer_group *group)
{
    group->has_new_epoch = true;
    group->has_new_target_epoch = true;
    MAP_EACH (entry, &group->roster.members) {
        consumer_note_change(group, consumer_of(entry->value), ALL_RECORDS);
    }
}

void consumer_await_naming(const struct consumer_group *group, struct consumer *consumer)
{
    /* A static member's next try takes over from it, so it leaves no ghost. */
    if (consumer->member->instance_id.data == NULL) {
        consumer->naming_draft = group->draft_count + 1;
    }
}

void consumer_group_draft_failed(struct consumer_group *group, struct instant now)
{
    MAP_EACH (entry, &group->roster.members) {
        struct consumer *consumer = consumer_of(entry->value);
        if (consumer->naming_draft > 0 && consumer->naming_draft == group->draft_count) {
            consumer_remove(group, consumer, "a member could not be told its id", now);
        }
    }
    consumer_group_change_all(group);
}

bool consumer_group_has_changes(const struct consumer_group *group)
{
    return group->has_new_epoch || group->has_new_target_epoch || !list_is_empty(&group->changed);
}

static void discard(struct consumer_group *group, const struct stored_type *type, const void *key)
{
    struct buffer encoded = {0};
    stored_encode(type, key, &encoded);
    map_put(group->parts.discards, buffer_bytes(&encoded), group->parts.discards);
    buffer_deinit(&encoded);
}

void consumer_discard(struct consumer_group *group, struct consumer *consumer)
{
    if (!consumer->is_recorded) {
        return;
    }
    const struct bytes group_id = group->parts.id;
    const struct bytes id = string_bytes(consumer->member->id);
    discard(group, &consumer_profile_key_stored, &(struct consumer_profile_key){group_id, id});
    discard(group, &consumer_target_key_stored, &(struct consumer_target_key){group_id, id});
    discard(group, &consumer_progress_key_stored, &(struct consumer_progress_key){group_id, id});
    consumer->is_recorded = false;
}

void consumer_group_discard(struct consumer_group *group)
{
    discard(group, &group_epoch_key_stored, &(struct group_epoch_key){group->parts.id});
    discard(group, &target_epoch_key_stored, &(struct target_epoch_key){group->parts.id});
    MAP_EACH (entry, &group->roster.members) {
        consumer_discard(group, consumer_of(entry->value));
    }
}

static struct consumer_profile_value profile_value(const struct consumer *consumer,
                                                   struct arena *arena)
{
    const struct member *member = consumer->member;
    struct consumer_profile_value value = {
        .instance_id = string_bytes(member->instance_id),
        .rack_id = string_bytes(consumer->rack),
        .client_id = string_bytes(member->profile.client_id),
        .client_host = string_bytes(member->profile.client_host),
        .topic_names = consumer->subscription->names,
        .topic_regex = consumer->subscription->regex,
        .rebalance_timeout_ms = member->profile.rebalance_timeout_ms,
        .assignor = assignor_name(consumer->assignor),
        .has_classic = consumer_is_classic(consumer),
        .classic.session_timeout_ms = member->profile.session_timeout_ms,
        .has_asker = consumer->viewer != NULL,
    };
    if (consumer->viewer != NULL) {
        value.asker = consumer->viewer->asker;
    }
    EACH (protocol, member->protocols) {
        *consumer_profile_value_protocol_array_push(&value.classic.protocols, arena) =
            (struct consumer_profile_value_protocol){string_bytes(protocol->name),
                                                     string_bytes(protocol->metadata)};
    }
    return value;
}

static struct consumer_progress_value_topic_array with_epochs(const struct holdings *holdings,
                                                              struct arena *arena)
{
    struct consumer_progress_value_topic_array topics = {0};
    const struct topic_partitions_array plain = holdings_to_ids(holdings, arena);
    size_t index = 0;
    EACH (held, plain) {
        struct consumer_progress_value_topic *topic =
            consumer_progress_value_topic_array_push(&topics, arena);
        topic->topic_id = held->topic_id;
        topic->partitions = held->partitions;
        int32_array_alloc(&topic->epochs, arena, held->partitions.count);
        EACH (epoch, topic->epochs) {
            *epoch = holdings->items[index++].epoch;
        }
    }
    return topics;
}

/* consumer_group_restore copes with any first few of a draft's records. */
static void add(struct draft *draft, const struct stored_type *key_type, const void *key,
                const struct stored_type *value_type, const void *value)
{
    draft_add(draft, key_type, key, value_type, value);
    draft_end_part(draft);
}

static void draft_consumer(struct bytes group_id, struct consumer *consumer, struct draft *draft)
{
    const struct bytes id = string_bytes(consumer->member->id);
    struct arena arena = {0};
    if ((consumer->changes & RECORD_PROFILE) != 0) {
        const struct consumer_profile_value value = profile_value(consumer, &arena);
        add(draft, &consumer_profile_key_stored, &(struct consumer_profile_key){group_id, id},
            &consumer_profile_value_stored, &value);
    }
    if ((consumer->changes & RECORD_TARGET) != 0) {
        const struct consumer_target_value value = {holdings_to_ids(&consumer->target, &arena)};
        add(draft, &consumer_target_key_stored, &(struct consumer_target_key){group_id, id},
            &consumer_target_value_stored, &value);
    }
    if ((consumer->changes & RECORD_PROGRESS) != 0) {
        const struct consumer_progress_value value = {
            .epoch = consumer->epoch,
            .previous_epoch = consumer->previous_epoch,
            .state = (int8_t)consumer->state,
            .assigned = with_epochs(&consumer->assigned, &arena),
            .revoking = with_epochs(&consumer->revoking, &arena),
        };
        add(draft, &consumer_progress_key_stored, &(struct consumer_progress_key){group_id, id},
            &consumer_progress_value_stored, &value);
    }
    arena_deinit(&arena);
    consumer->changes = 0;
    consumer->is_recorded = true;
}

void consumer_group_draft(struct consumer_group *group, int64_t wall_ms, struct draft *draft)
{
    const struct bytes id = group->parts.id;
    group->draft_count++;
    if (group->has_new_epoch) {
        add(draft, &group_epoch_key_stored, &(struct group_epoch_key){id},
            &group_epoch_value_stored,
            &(struct group_epoch_value){group->epoch, group->topics_hash});
    }
    LIST_EACH (consumer, &group->changed, struct consumer, changed) {
        list_remove(&consumer->changed);
        draft_consumer(id, consumer, draft);
    }
    if (group->has_new_target_epoch) {
        add(draft, &target_epoch_key_stored, &(struct target_epoch_key){id},
            &target_epoch_value_stored, &(struct target_epoch_value){group->target_epoch, wall_ms});
    }
    group->has_new_epoch = false;
    group->has_new_target_epoch = false;
}
