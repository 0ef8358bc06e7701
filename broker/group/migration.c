#include "broker/group/migration.h"

#include "broker/group/consumer/consumer.h"

/* What the bytes of a classic member say. Its holdings must be freed. */
struct reading {
    struct member *member;
    struct consumer_profile profile;
    struct holdings assigned;
    struct holdings owned; /* When it last joined. A cooperative member may still have these. */
};

struct readings {
    ARRAY_OF(struct reading);
};

/* NULL, or why the member cannot be moved. */
static const char *read_member(const struct group *group, struct member *member,
                               struct arena *arena, struct reading *reading)
{
    const struct image *image = group->table->image;
    *reading = (struct reading){
        .member = member,
        .profile =
            {
                .group_id = string_bytes(group->id),
                .client_id = string_bytes(member->profile.client_id),
                .rebalance_timeout_ms = -1,
                .session_timeout_ms = -1,
            },
    };
    EACH (protocol, member->protocols) {
        *join_group_request_protocol_array_push(&reading->profile.protocols, arena) =
            (struct join_group_request_protocol){string_bytes(protocol->name),
                                                 string_bytes(protocol->metadata)};
    }
    struct classic_assignment assignment = {0};
    struct error ignored;
    if (!consumer_read_classic(&reading->profile, image, arena, &reading->owned) ||
        (member->assignment.size > 0 &&
         !stored_decode_prefix(&classic_assignment_stored, string_bytes(member->assignment), arena,
                               &assignment, &ignored))) {
        return "the embedded consumer protocol is malformed";
    }
    /* Its record would hold all its protocols, where the classic one holds only the elected. */
    if (consumer_weigh(NULL, string_bytes(member->id), string_bytes(member->instance_id),
                       &reading->profile) > group->table->consumer_limits.member_max_bytes) {
        return "a member's metadata is too large";
    }
    reading->assigned = holdings_from_names(assignment.assigned_partitions, image);
    return assignment.user_data.size > 0 ? "an unsupported custom assignor is in use" : NULL;
}

static const char *find_obstacle(const struct group *group)
{
    const enum migration_policy policy = group->table->settings->group_migration_policy;
    if (!group_has_members(group)) {
        return NULL;
    }
    if (policy != MIGRATION_BIDIRECTIONAL && policy != MIGRATION_UPGRADE) {
        return "online upgrade is disabled";
    }
    if (!membership_has_consumers(&group->membership)) {
        return "the group does not use the consumer embedded protocol";
    }
    return group->membership.roster.members.count > group->table->consumer_limits.max_size
               ? "the group size exceeds the consumer group maximum size"
               : NULL;
}

/* A leader's mistake, or a claim that is out of date, must not give a partition two owners. */
static void grant_free(struct consumer_group *consumers, struct consumer *consumer,
                       struct holdings *list, const struct holdings *claimed)
{
    EACH (holding, *claimed) {
        if (map_get(&consumers->owners, holding_key(holding)) == NULL) {
            reconcile_grant(
                consumers, consumer, list,
                (struct holding){holding->topic_id, holding->partition, consumers->epoch});
        }
    }
}

static void convert_members(struct consumer_group *consumers, const struct readings *readings,
                            struct instant now)
{
    EACH (reading, *readings) {
        struct consumer *consumer = consumer_attach(consumers, reading->member);
        (void)consumer_describe(consumers, consumer, &reading->profile);
        consumer_renew_session(consumers, consumer, now);
        grant_free(consumers, consumer, &consumer->assigned, &reading->assigned);
        EACH (holding, consumer->assigned) {
            ARRAY_PUSH(consumer->target, *holding);
        }
    }
    EACH (reading, *readings) {
        struct consumer *consumer = reading->member->consumer;
        grant_free(consumers, consumer, &consumer->revoking, &reading->owned);
        reconcile_set(consumers, consumer, consumers->epoch,
                      consumer->revoking.count > 0 ? CONSUMER_REVOKING : CONSUMER_STABLE);
    }
}

/*
 * Those that have been in no generation own nothing, and may not know their ids: they start anew.
 */
static void take_roster(struct group *group)
{
    struct membership *membership = &group->membership;
    struct roster *roster = &membership->roster;
    membership_dismiss_calls(membership, KAFKA_REBALANCE_IN_PROGRESS);
    MAP_EACH (entry, &roster->invited) {
        roster_remove(roster, entry->value);
    }
    MAP_EACH (entry, &roster->members) {
        struct member *member = entry->value;
        string_deinit(&member->assignment);
        member->owes_sync = false;
        member->awaited_revision = 0;
        if (member->is_new) {
            roster_remove(roster, member);
        }
    }
    group_open_consumers(group);
    if (roster->members.count > 0) {
        group->consumers->epoch = MAX(membership->generation, 1);
        group->consumers->target_epoch = group->consumers->epoch;
    }
    group->consumers->roster = *roster;
    *roster = (struct roster){0};
    group_clear_membership(group);
}

enum kafka_error migration_upgrade(struct group *group, struct heartbeat_call *call,
                                   struct instant now)
{
    const struct roster *roster = &group->membership.roster;
    struct arena arena = {0};
    struct readings readings = {0};
    const char *obstacle = find_obstacle(group);
    MAP_EACH (entry, &roster->members) {
        struct member *member = entry->value;
        if (obstacle == NULL && !member->is_new) {
            ARRAY_PUSH(readings, (struct reading){0});
            obstacle = read_member(group, member, &arena, &ARRAY_LAST(readings));
        }
    }
    const enum kafka_error error =
        obstacle == NULL ? heartbeat_check_room(call, roster, &group->table->consumer_limits)
                         : HEARTBEAT_REFUSE(call, KAFKA_GROUP_ID_NOT_FOUND,
                                            "group %s stays on the classic protocol, since %s",
                                            group->id.data, obstacle);
    if (error == KAFKA_NONE) {
        take_roster(group);
        convert_members(group->consumers, &readings, now);
    }
    EACH (reading, readings) {
        ARRAY_DEINIT(reading->assigned);
        ARRAY_DEINIT(reading->owned);
    }
    ARRAY_DEINIT(readings);
    arena_deinit(&arena);
    return error;
}

void migration_downgrade(struct group *group, struct instant now)
{
    struct consumer_group *consumers = group->consumers;
    consumer_group_discard(consumers);
    MAP_EACH (entry, &consumers->roster.members) {
        struct member *member = entry->value;
        struct consumer *consumer = member->consumer;

        /* Until it rejoins it may have any of these, which another upgrade would have to know. */
        EACH (holding, consumer->revoking) {
            ARRAY_PUSH(consumer->assigned, *holding);
        }
        holdings_sort(&consumer->assigned);
        struct arena arena = {0};
        string_set(&member->assignment, holdings_to_classic_assignment(
                                            &consumer->assigned, group->table->image, &arena));
        arena_deinit(&arena);
        consumer_detach(consumers, consumer);
    }
    membership_adopt(&group->membership, &consumers->roster, consumers->target_epoch, now);
    consumer_group_close(&group->consumers);
}
