/*
 * A group from the last record of each of its keys.
 *
 * A change too large for one batch may have been stored only in part. No member has heard of it
 * then, and what the records lack is mended by a new target.
 */
#include "broker/group/consumer/consumer.h"
#include "broker/group/consumer/records.h"

struct restoring {
    struct consumer_group *group;
    struct instant now;
    struct arena arena;
    struct error *err;
    bool has_epoch;
    bool is_torn;
    int64_t target_timestamp_ms;
};

static bool decode(struct restoring *restoring, const struct stored_type *type, struct bytes bytes,
                   void *message)
{
    return stored_decode(type, bytes, &restoring->arena, message, restoring->err);
}

static bool restore_epoch(struct restoring *restoring, struct bytes key, struct bytes stored)
{
    (void)key;
    struct group_epoch_value value;
    if (!decode(restoring, &group_epoch_value_stored, stored, &value)) {
        return false;
    }
    restoring->group->epoch = value.epoch;
    restoring->group->topics_hash = value.topics_hash;
    restoring->has_epoch = true;
    return value.epoch > 0 || error_set(restoring->err, "its epoch is %d", value.epoch);
}

static bool restore_target_epoch(struct restoring *restoring, struct bytes key, struct bytes stored)
{
    (void)key;
    struct target_epoch_value value;
    if (!decode(restoring, &target_epoch_value_stored, stored, &value)) {
        return false;
    }
    restoring->group->target_epoch = value.epoch;
    restoring->target_timestamp_ms = value.timestamp_ms;
    return value.epoch > 0 || error_set(restoring->err, "its target's epoch is %d", value.epoch);
}

static bool restore_profile(struct restoring *restoring, struct bytes key_bytes,
                            struct bytes stored)
{
    struct consumer_group *group = restoring->group;
    struct consumer_profile_key key;
    struct consumer_profile_value value;
    if (!decode(restoring, &consumer_profile_key_stored, key_bytes, &key) ||
        !decode(restoring, &consumer_profile_value_stored, stored, &value)) {
        return false;
    }
    struct consumer_profile profile = {
        .group_id = group->parts.id,
        .client_id = value.client_id,
        .client_host = value.client_host,
        .rack = value.rack_id,
        .rebalance_timeout_ms = value.rebalance_timeout_ms,
        .assignor = assignor_named(group->parts.settings, value.assignor),
        .names = value.topic_names,
        .regex = value.topic_regex,
        .asker = value.asker,
        .session_timeout_ms = value.classic.session_timeout_ms,
    };
    EACH (protocol, value.classic.protocols) {
        *join_group_request_protocol_array_push(&profile.protocols, &restoring->arena) =
            (struct join_group_request_protocol){protocol->name, protocol->metadata};
    }
    if (consumer_foresee(group, key.member_id, value.instance_id) != NULL ||
        (value.has_classic && !roster_shares_protocol(&group->roster, profile.protocols))) {
        return error_set(restoring->err, "a member does not fit in with the others");
    }
    struct consumer *consumer =
        consumer_admit(group, key.member_id, value.instance_id, restoring->now);
    (void)consumer_describe(group, consumer, &profile);
    consumer_renew_session(group, consumer, restoring->now);
    return true;
}

/* NULL if its profile has been deleted, and then this record must go too. */
static struct consumer *find_consumer(struct restoring *restoring, struct bytes key,
                                      struct bytes member_id)
{
    struct consumer_group *group = restoring->group;
    struct consumer *consumer = consumer_of(map_get(&group->roster.members, member_id));
    if (consumer == NULL) {
        map_put(group->parts.discards, key, group->parts.discards);
    }
    return consumer;
}

static bool restore_target(struct restoring *restoring, struct bytes key_bytes, struct bytes stored)
{
    struct consumer_target_key key;
    struct consumer_target_value value;
    if (!decode(restoring, &consumer_target_key_stored, key_bytes, &key) ||
        !decode(restoring, &consumer_target_value_stored, stored, &value)) {
        return false;
    }
    struct consumer *consumer = find_consumer(restoring, key_bytes, key.member_id);
    if (consumer != NULL) {
        consumer->target = holdings_from_ids(value.topics);
    }
    return true;
}

static struct holdings read_holdings(struct consumer_progress_value_topic_array topics)
{
    struct holdings holdings = {0};
    EACH (topic, topics) {
        for (size_t i = 0; i < topic->partitions.count; i++) {
            const int32_t epoch = i < topic->epochs.count ? topic->epochs.items[i] : 0;
            ARRAY_PUSH(holdings,
                       (struct holding){topic->topic_id, topic->partitions.items[i], epoch});
        }
    }
    holdings_sort(&holdings);
    return holdings;
}

static bool restore_progress(struct restoring *restoring, struct bytes key_bytes,
                             struct bytes stored)
{
    struct consumer_progress_key key;
    struct consumer_progress_value value;
    if (!decode(restoring, &consumer_progress_key_stored, key_bytes, &key) ||
        !decode(restoring, &consumer_progress_value_stored, stored, &value)) {
        return false;
    }
    if (value.state < CONSUMER_STABLE || value.state > CONSUMER_AWAITING) {
        return error_set(restoring->err, "a member's state is %d", value.state);
    }
    struct consumer_group *group = restoring->group;
    struct consumer *consumer = find_consumer(restoring, key_bytes, key.member_id);
    if (consumer != NULL) {
        reconcile_set(group, consumer, value.epoch, (enum consumer_state)value.state);
        consumer->previous_epoch = value.previous_epoch;
        consumer->assigned = read_holdings(value.assigned);
        consumer->revoking = read_holdings(value.revoking);
        restoring->is_torn |= value.epoch > group->target_epoch;
    }
    return true;
}

/* In the order of their keys, which is also the one that they depend on each other in. */
static const struct {
    const struct stored_type *key_type;
    bool (*restore)(struct restoring *restoring, struct bytes key, struct bytes stored);
} kinds[] = {
    {&group_epoch_key_stored, restore_epoch},
    {&consumer_profile_key_stored, restore_profile},
    {&target_epoch_key_stored, restore_target_epoch},
    {&consumer_target_key_stored, restore_target},
    {&consumer_progress_key_stored, restore_progress},
};

static size_t find_kind(int16_t kind)
{
    size_t index = 0;
    while (index < COUNT_OF(kinds) && kinds[index].key_type->max_version != kind) {
        index++;
    }
    return index;
}

bool consumer_group_has_key_kind(int16_t kind)
{
    return find_kind(kind) < COUNT_OF(kinds);
}

/* Of two claims to a partition, the earlier one had been given up before the later was granted. */
static void stake_claims(struct map *latest, struct holdings *list)
{
    EACH (holding, *list) {
        const struct holding *rival = map_get(latest, holding_key(holding));
        if (rival == NULL || rival->epoch < holding->epoch) {
            map_put(latest, holding_key(holding), holding);
        }
    }
}

static void grant_claims(struct restoring *restoring, const struct map *latest,
                         struct consumer *consumer, struct holdings *list)
{
    struct holdings granted = {0};
    EACH (holding, *list) {
        if (map_get(latest, holding_key(holding)) == holding) {
            reconcile_grant(restoring->group, consumer, &granted, *holding);
        } else {
            restoring->is_torn = true;
        }
    }
    ARRAY_DEINIT(*list);
    *list = granted;
}

static void find_owners(struct restoring *restoring)
{
    struct consumer_group *group = restoring->group;
    struct map latest = {0};
    MAP_EACH (entry, &group->roster.members) {
        stake_claims(&latest, &consumer_of(entry->value)->assigned);
        stake_claims(&latest, &consumer_of(entry->value)->revoking);
    }
    MAP_EACH (entry, &group->roster.members) {
        struct consumer *consumer = consumer_of(entry->value);
        grant_claims(restoring, &latest, consumer, &consumer->assigned);
        grant_claims(restoring, &latest, consumer, &consumer->revoking);
    }
    map_deinit(&latest);
}

static void resume(struct restoring *restoring)
{
    struct consumer_group *group = restoring->group;
    find_owners(restoring);
    MAP_EACH (entry, &group->roster.members) {
        struct consumer *consumer = consumer_of(entry->value);
        list_remove(&consumer->changed);
        consumer->changes = 0;
        consumer->is_recorded = true;
        if (consumer->state == CONSUMER_REVOKING && !consumer_is_classic(consumer)) {
            const int32_t timeout_ms = consumer->member->profile.rebalance_timeout_ms;
            consumer_set_duty(group, consumer, instant_after(restoring->now, timeout_ms));
        }
    }
    group->has_new_epoch = false;
    group->has_new_target_epoch = false;
    group->last_change = restoring->now;
    if (restoring->is_torn) {
        /* Some members may be in the group's epoch already, and none may go back. */
        group->target_epoch = group->epoch;
        group->reconciled_count = 0;
        MAP_EACH (entry, &group->roster.members) {
            const struct consumer *consumer = consumer_of(entry->value);
            group->reconciled_count +=
                consumer->epoch == group->epoch && consumer->state == CONSUMER_STABLE;
        }
        target_outdate(group, "its last change was stored only in part", restoring->now);
        consumer_group_change_all(group);
    }
}

bool consumer_group_restore(struct consumer_group *group, const struct map *records,
                            struct instant now, int64_t *wall_ms, struct error *err)
{
    struct restoring restoring = {.group = group, .now = now, .err = err};
    MAP_EACH (entry, records) {
        const struct string *stored = entry->value;
        const bool is_sound = kinds[find_kind(load_int16(entry->key.data))].restore(
            &restoring, entry->key, string_bytes(*stored));
        arena_deinit(&restoring.arena);
        if (!is_sound) {
            return false;
        }
    }
    if (!restoring.has_epoch) {
        return error_set(err, "it has no epoch");
    }
    resume(&restoring);
    *wall_ms = restoring.target_timestamp_ms;
    return true;
}
