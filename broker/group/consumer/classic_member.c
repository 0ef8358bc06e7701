/*
 * Members that speak the classic protocol in a group that does not. Each JoinGroup is one step of
 * reconciling, the member's epoch is its generation, and a heartbeat tells it when to join again.
 * None of them leads, so none assigns.
 */
#include "broker/group/consumer/consumer.h"

static void set_rebalance_duty(struct consumer_group *group, struct consumer *consumer,
                               struct instant now)
{
    consumer_set_duty(group, consumer,
                      instant_after(now, consumer->member->profile.rebalance_timeout_ms));
}

static enum kafka_error vet(const struct consumer_group *group, struct join_call *join,
                            struct bytes id, const struct consumer_profile *profile)
{
    const struct join_group_request *in = join->in;
    const bool has_id = in->member_id.size > 0;
    const bool is_static = !bytes_is_null(in->group_instance_id);
    const struct consumer *known = consumer_foresee(group, id, in->group_instance_id);
    const struct group_limits *limits = group->parts.limits;
    if ((known == NULL && group->roster.members.count >= limits->max_size) ||
        !roster_can_bear(&group->roster, limits, known != NULL ? known->member : NULL,
                         consumer_weigh(known, id, in->group_instance_id, profile))) {
        return KAFKA_GROUP_MAX_SIZE_REACHED;
    }
    if (!has_id && !is_static && join->accepts_invitation) {
        join->out->member_id = id;
        return KAFKA_MEMBER_ID_REQUIRED;
    }
    struct member *member = NULL;
    return has_id && is_static ? roster_identify(&group->roster, id, in->group_instance_id, &member)
                               : KAFKA_NONE;
}

static void enrol(struct consumer_group *group, struct join_call *join, struct bytes id,
                  const struct consumer_profile *profile, const struct holdings *owned,
                  struct instant now)
{
    struct consumer *consumer = consumer_admit(group, id, join->in->group_instance_id, now);
    if (join->in->member_id.size == 0) {
        consumer_await_naming(group, consumer);
    }
    if (consumer_describe(group, consumer, profile)) {
        target_outdate(group, "a classic member joined", now);
    }
    consumer_renew_session(group, consumer, now);
    target_refresh(group, now);
    (void)reconcile(group, consumer, owned, now);
    set_rebalance_duty(group, consumer, now);

    struct join_group_response *out = join->out;
    out->member_id = id;
    out->generation_id = consumer->epoch;
    out->protocol_type = CONSUMER_PROTOCOL_TYPE;
    out->protocol_name = profile->protocols.items[0].name;
}

enum kafka_error consumer_group_join(struct consumer_group *group, struct join_call *join,
                                     struct instant now)
{
    const struct join_group_request *in = join->in;
    struct arena *arena = join->call.arena;
    struct consumer_profile profile = {
        .group_id = in->group_id,
        .client_id = join->client_id,
        .client_host = join->client_host,
        .rebalance_timeout_ms = join->rebalance_timeout_ms,
        .session_timeout_ms = in->session_timeout_ms,
        .protocols = in->protocols,
    };
    struct holdings owned = {0};
    if (group->parts.settings->group_migration_policy == MIGRATION_DISABLED ||
        !bytes_equal(in->protocol_type, CONSUMER_PROTOCOL_TYPE) ||
        !roster_shares_protocol(&group->roster, in->protocols) ||
        !consumer_read_classic(&profile, group->parts.image, arena, &owned)) {
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    }
    const struct bytes id = in->member_id.size > 0
                                ? in->member_id
                                : arena_format(arena, "%s", uuid_format(join->nonce).text);
    const enum kafka_error error = vet(group, join, id, &profile);
    if (error == KAFKA_NONE) {
        enrol(group, join, id, &profile, &owned, now);
    }
    ARRAY_DEINIT(owned);
    return error;
}

static enum kafka_error verify_claim(const struct consumer_group *group,
                                     const struct member_claim *claim, struct consumer **consumer)
{
    struct member *member = NULL;
    const enum kafka_error error =
        roster_identify(&group->roster, claim->member_id, claim->instance_id, &member);
    if (error != KAFKA_NONE) {
        return error;
    }
    *consumer = member->consumer;
    if (!consumer_is_classic(*consumer)) {
        return KAFKA_UNKNOWN_MEMBER_ID;
    }
    return claim->generation == (*consumer)->epoch ? KAFKA_NONE : KAFKA_ILLEGAL_GENERATION;
}

/* The time runs from when it was first asked. */
static enum kafka_error ask_to_rejoin(struct consumer_group *group, struct consumer *consumer,
                                      struct instant now)
{
    if (!instant_before(consumer->duty_end, NEVER)) {
        set_rebalance_duty(group, consumer, now);
    }
    return KAFKA_REBALANCE_IN_PROGRESS;
}

enum kafka_error consumer_group_sync(struct consumer_group *group, struct sync_call *sync,
                                     struct instant now)
{
    const struct member_claim claim = sync_claim(sync->in);
    struct consumer *consumer = NULL;
    const enum kafka_error error = verify_claim(group, &claim, &consumer);
    if (error != KAFKA_NONE) {
        return error;
    }
    const struct bytes protocol = string_bytes(consumer->member->protocols.items[0].name);
    if (!sync_agrees(sync->in, CONSUMER_PROTOCOL_TYPE, protocol)) {
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    }
    consumer_renew_session(group, consumer, now);

    /* One that must give partitions up has to hear which, however old its epoch. */
    if (consumer->epoch != group->target_epoch && consumer->state != CONSUMER_REVOKING) {
        return ask_to_rejoin(group, consumer, now);
    }
    consumer_set_duty(group, consumer, NEVER);
    struct arena *arena = sync->call.arena;
    sync->out->protocol_type = CONSUMER_PROTOCOL_TYPE;
    sync->out->protocol_name = arena_copy(arena, protocol);
    sync->out->assignment =
        holdings_to_classic_assignment(&consumer->assigned, group->parts.image, arena);
    return KAFKA_NONE;
}

enum kafka_error consumer_group_classic_heartbeat(struct consumer_group *group,
                                                  const struct member_claim *claim,
                                                  struct instant now)
{
    struct consumer *consumer = NULL;
    const enum kafka_error error = verify_claim(group, claim, &consumer);
    if (error != KAFKA_NONE) {
        return error;
    }
    consumer_renew_session(group, consumer, now);
    target_refresh(group, now);
    if (consumer->epoch != group->target_epoch || consumer->state == CONSUMER_REVOKING ||
        (consumer->state == CONSUMER_AWAITING && reconcile_can_gain(group, consumer))) {
        return ask_to_rejoin(group, consumer, now);
    }
    return KAFKA_NONE;
}

enum kafka_error consumer_group_leave(struct consumer_group *group, struct bytes member_id,
                                      struct bytes instance_id, struct instant now)
{
    struct member *member = NULL;
    enum kafka_error error = roster_identify(&group->roster, member_id, instance_id, &member);
    if (error == KAFKA_FENCED_INSTANCE_ID && member_id.size == 0) {
        error = KAFKA_NONE;
    }
    if (error == KAFKA_NONE) {
        consumer_remove(group, member->consumer, "a member left", now);
    }
    return error;
}
