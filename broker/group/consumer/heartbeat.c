/* ConsumerGroupHeartbeat: joining, reconciling and leaving. */
#include "broker/group/consumer/consumer.h"
#include "metadata/group_settings.h"

/*
 * Members hear of a change only when they ask, so while their group is changing they are told to
 * ask soon: after a quarter of the time since the last change, and not so often that a large
 * group's heartbeats are a load.
 */
#define CALM_PER_INTERVAL 4
#define MIN_INTERVAL_MS 200
#define MAX_HEARTBEATS_PER_MS 4

/* Checking. Clients show the messages to their users. */

static bool is_blank(struct bytes text)
{
    return !bytes_is_null(text) && bytes_trim(text).size == 0;
}

/* NULL if there is none. */
static const char *find_flaw(const struct heartbeat_call *call)
{
    const struct consumer_group_heartbeat_request *in = call->in;
    const bool joins = in->member_epoch == EPOCH_JOINING;
    const struct {
        bool is_present;
        const char *message;
    } flaws[] = {
        {is_blank(call->member_id), "the member's id is blank"},
        {is_blank(in->group_id), "group.id is blank"},
        {is_blank(in->instance_id), "group.instance.id is blank"},
        {is_blank(in->rack_id), "client.rack is blank"},
        {joins && in->rebalance_timeout_ms == -1,
         "a member that joins must give its rebalance timeout"},
        {joins && (in->topic_partitions.is_null || in->topic_partitions.count > 0),
         "a member that joins must say that it owns no partitions"},
        {joins && in->subscribed_topic_names.is_null && bytes_is_null(in->subscribed_topic_regex),
         "a member that joins must subscribe, by names or by a regular expression"},
        {in->member_epoch == EPOCH_AWAY && bytes_is_null(in->instance_id),
         "only a static member can leave for a while"},
    };
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        if (flaws[i].is_present) {
            return flaws[i].message;
        }
    }
    return NULL;
}

enum kafka_error heartbeat_check(struct heartbeat_call *call, const struct settings *settings)
{
    static const char *const offers[] = {
        [OFFER_UNIFORM_THEN_RANGE] = "uniform, range",
        [OFFER_RANGE_THEN_UNIFORM] = "range, uniform",
        [OFFER_UNIFORM] = "uniform",
        [OFFER_RANGE] = "range",
    };
    const struct consumer_group_heartbeat_request *in = call->in;
    /* librdkafka can send this if it subscribes just after it has left in a rebalance. It takes
     * INVALID_REQUEST as fatal, and on this error joins again with every field. */
    if (in->member_epoch == EPOCH_JOINING && in->rebalance_timeout_ms == -1 &&
        in->topic_partitions.is_null) {
        return HEARTBEAT_REFUSE(call, KAFKA_UNKNOWN_MEMBER_ID,
                                "a member that joins must send every field");
    }
    const char *flaw = find_flaw(call);
    if (flaw != NULL) {
        return HEARTBEAT_REFUSE(call, KAFKA_INVALID_REQUEST, "%s", flaw);
    }
    if (in->member_epoch < EPOCH_AWAY) {
        return HEARTBEAT_REFUSE(call, KAFKA_INVALID_REQUEST, "%d is no member epoch",
                                in->member_epoch);
    }
    if (!bytes_is_null(in->server_assignor) &&
        assignor_named(settings, in->server_assignor) == ASSIGNOR_NONE) {
        return HEARTBEAT_REFUSE(call, KAFKA_UNSUPPORTED_ASSIGNOR,
                                "there is no assignor \"%.*s\" here, only %s",
                                BYTES_ARG(in->server_assignor), offers[settings->group_assignors]);
    }
    struct error err;
    if (in->member_epoch >= EPOCH_JOINING && in->subscribed_topic_regex.size > 0 &&
        !subscription_check_regex(in->subscribed_topic_regex, &err)) {
        return HEARTBEAT_REFUSE(call, KAFKA_INVALID_REGULAR_EXPRESSION,
                                "cannot subscribe to \"%.*s\": %s",
                                BYTES_ARG(in->subscribed_topic_regex), err.message);
    }
    return KAFKA_NONE;
}

static struct consumer_profile profile_of(const struct heartbeat_call *call, enum assignor assignor)
{
    const struct consumer_group_heartbeat_request *in = call->in;
    struct consumer_profile profile = {
        .group_id = in->group_id,
        .client_id = call->client_id,
        .client_host = call->client_host,
        .rack = in->rack_id,
        .rebalance_timeout_ms = in->rebalance_timeout_ms,
        .assignor = assignor,
        .names = in->subscribed_topic_names,
        .regex = in->subscribed_topic_regex,
        .asker = call->asker,
    };
    /* One that joins states its whole subscription, and inherits none of its predecessor's. */
    if (in->member_epoch == EPOCH_JOINING) {
        profile.names.is_null = false;
        profile.regex = bytes_is_null(profile.regex) ? BYTES("") : profile.regex;
    }
    return profile;
}

enum kafka_error heartbeat_check_room(struct heartbeat_call *call, const struct roster *roster,
                                      const struct group_limits *limits)
{
    const struct member *member = roster_find(roster, call->member_id, call->in->instance_id);
    if (member == NULL && roster->members.count >= limits->max_size) {
        return HEARTBEAT_REFUSE(call, KAFKA_GROUP_MAX_SIZE_REACHED,
                                "the group has %zu members, and may have no more",
                                limits->max_size);
    }
    const struct consumer_profile profile = profile_of(call, ASSIGNOR_NONE);
    const size_t weight =
        consumer_weigh(consumer_of(member), call->member_id, call->in->instance_id, &profile);
    if (!roster_can_bear(roster, limits, member, weight)) {
        return HEARTBEAT_REFUSE(call, KAFKA_GROUP_MAX_SIZE_REACHED,
                                "the coordinator has no room for a member of %zu bytes", weight);
    }
    return KAFKA_NONE;
}

/* `consumer` is NULL for a new one. */
static enum kafka_error check_group(const struct consumer_group *group, struct heartbeat_call *call,
                                    const struct consumer *consumer)
{
    const struct consumer_profile profile = profile_of(call, ASSIGNOR_NONE);
    if (!consumer_may_subscribe(group, consumer, &profile)) {
        return HEARTBEAT_REFUSE(call, KAFKA_GROUP_MAX_SIZE_REACHED,
                                "the group has %d different regular expressions already",
                                MAX_REGEX_SUBSCRIPTIONS);
    }
    return heartbeat_check_room(call, &group->roster, group->parts.limits);
}

/* Finding the member */

static enum kafka_error identify(const struct consumer_group *group, struct heartbeat_call *call,
                                 struct consumer **consumer)
{
    const struct bytes instance_id = call->in->instance_id;
    struct member *member = NULL;
    const enum kafka_error error =
        roster_identify(&group->roster, call->member_id, instance_id, &member);
    *consumer = consumer_of(member);
    if (error == KAFKA_FENCED_INSTANCE_ID) {
        return HEARTBEAT_REFUSE(
            call, error, "member %.*s has lost group.instance.id %.*s to member %s",
            BYTES_ARG(call->member_id), BYTES_ARG(instance_id), member->id.data);
    }
    if (error != KAFKA_NONE && !bytes_is_null(instance_id)) {
        return HEARTBEAT_REFUSE(call, error, "no member has group.instance.id %.*s",
                                BYTES_ARG(instance_id));
    }
    if (error != KAFKA_NONE) {
        return HEARTBEAT_REFUSE(call, error, "there is no member %.*s in group %.*s",
                                BYTES_ARG(call->member_id), BYTES_ARG(group->parts.id));
    }
    return KAFKA_NONE;
}

static enum kafka_error admit(struct consumer_group *group, struct heartbeat_call *call,
                              struct consumer **consumer, struct instant now)
{
    const struct bytes instance_id = call->in->instance_id;
    const struct consumer *holder = consumer_foresee(group, call->member_id, instance_id);
    if (holder != NULL && holder->epoch != EPOCH_AWAY && !consumer_is_classic(holder) &&
        !bytes_equal(string_bytes(holder->member->id), call->member_id)) {
        return HEARTBEAT_REFUSE(
            call, KAFKA_UNRELEASED_INSTANCE_ID,
            "member %.*s cannot take group.instance.id %.*s until member %s has left",
            BYTES_ARG(call->member_id), BYTES_ARG(instance_id), holder->member->id.data);
    }
    const enum kafka_error error = check_group(group, call, holder);
    if (error == KAFKA_NONE) {
        *consumer = consumer_admit(group, call->member_id, instance_id, now);
        consumer_set_duty(group, *consumer, NEVER);
        if (call->in->member_id.size == 0) {
            consumer_await_naming(group, *consumer);
        }
    }
    return error;
}

/* It may have missed the answer with its epoch, if it has no partition that is not its own. */
static bool may_have_missed(const struct consumer_group *group, const struct consumer *consumer,
                            int32_t claimed_epoch, const struct holdings *owned)
{
    if (claimed_epoch != consumer->previous_epoch || claimed_epoch > consumer->epoch ||
        owned == NULL) {
        return false;
    }
    EACH (holding, *owned) {
        if (map_get(&group->owners, holding_key(holding)) != consumer) {
            return false;
        }
    }
    return true;
}

static enum kafka_error recognize(const struct consumer_group *group, struct heartbeat_call *call,
                                  const struct holdings *owned, struct consumer **consumer)
{
    const enum kafka_error error = identify(group, call, consumer);
    if (error != KAFKA_NONE) {
        return error;
    }
    const int32_t claimed = call->in->member_epoch;
    const int32_t actual = (*consumer)->epoch;
    if (claimed != actual && !may_have_missed(group, *consumer, claimed, owned)) {
        return HEARTBEAT_REFUSE(
            call, KAFKA_FENCED_MEMBER_EPOCH,
            "the member is at epoch %d, not %d, so it must give up its partitions and join again",
            actual, claimed);
    }
    return check_group(group, call, *consumer);
}

/* Answering */

static int32_t choose_interval_ms(const struct consumer_group *group,
                                  const struct consumer *consumer, struct instant now)
{
    const struct consumer_group_parts *parts = &group->parts;
    const int32_t usual_ms =
        group_effective_settings(parts->image, parts->id, parts->settings).heartbeat_interval_ms;

    /* It reports by itself once it has taken its new partitions. Asked before, it would deny having
     * them, or never confirm that it has dropped those that it was about to take. */
    if (consumer->owes_receipt) {
        return usual_ms;
    }
    const int64_t least_ms =
        MAX(MIN_INTERVAL_MS, (int64_t)group->roster.members.count / MAX_HEARTBEATS_PER_MS);
    const int64_t calm_ms = instant_ms_between(group->last_change, now);
    return (int32_t)MIN(MAX(calm_ms / CALM_PER_INTERVAL, least_ms), usual_ms);
}

/*
 * After an error a client sends every field, and expects its assignment whether it is new or not.
 */
static bool is_full(const struct consumer_group_heartbeat_request *in)
{
    return in->rebalance_timeout_ms != -1 && !in->topic_partitions.is_null &&
           (!in->subscribed_topic_names.is_null || !bytes_is_null(in->subscribed_topic_regex));
}

static void advance(struct consumer_group *group, struct consumer *consumer,
                    struct heartbeat_call *call, const struct holdings *owned, struct instant now)
{
    const struct consumer_group_heartbeat_request *in = call->in;
    const int32_t former_epoch = consumer->epoch;
    const struct consumer_profile profile =
        profile_of(call, assignor_named(group->parts.settings, in->server_assignor));
    if (consumer_describe(group, consumer, &profile)) {
        target_outdate(group,
                       former_epoch == EPOCH_JOINING ? "a member joined"
                                                     : "a member's subscription changed",
                       now);
    }
    /* As in Kafka, a new member gets the topics that it names without waiting for a search. */
    struct subscription *subscription = consumer->subscription;
    subscription->is_search_deferred |=
        former_epoch == EPOCH_JOINING && subscription->member_count == 1 &&
        subscription->names.count > 0 && subscription->regex.size > 0;
    consumer_renew_session(group, consumer, now);
    if (owned != NULL) {
        consumer->owes_receipt = in->member_epoch == EPOCH_JOINING && consumer->assigned.count > 0;
    }
    target_refresh(group, now);
    const bool has_changed = reconcile(group, consumer, owned, now);
    if (consumer->epoch != former_epoch) {
        consumer->previous_epoch = in->member_epoch;
    }

    struct consumer_group_heartbeat_response *out = call->out;
    out->member_id = call->member_id;
    out->member_epoch = consumer->epoch;
    out->heartbeat_interval_ms = choose_interval_ms(group, consumer, now);
    out->has_assignment = has_changed || is_full(in) || in->member_epoch != former_epoch;
    if (out->has_assignment) {
        out->assignment.topic_partitions = holdings_to_ids(&consumer->assigned, call->call.arena);
    }
}

static enum kafka_error leave(struct consumer_group *group, struct heartbeat_call *call,
                              struct instant now)
{
    struct consumer *consumer = NULL;
    const enum kafka_error error = identify(group, call, &consumer);
    if (error != KAFKA_NONE) {
        return error;
    }
    if (call->in->member_epoch == EPOCH_AWAY) {
        reconcile_release(group, &consumer->revoking);
        reconcile_set(group, consumer, EPOCH_AWAY, CONSUMER_STABLE);
        consumer_set_duty(group, consumer, NEVER);
    } else {
        consumer_remove(group, consumer, "a member left", now);
    }
    call->out->member_id = call->member_id;
    call->out->member_epoch = call->in->member_epoch;
    return KAFKA_NONE;
}

enum kafka_error consumer_group_heartbeat(struct consumer_group *group, struct heartbeat_call *call,
                                          struct instant now)
{
    const struct consumer_group_heartbeat_request *in = call->in;
    if (in->member_epoch < EPOCH_JOINING) {
        return leave(group, call, now);
    }
    struct holdings reported = holdings_from_ids(in->topic_partitions);
    const struct holdings *owned = in->topic_partitions.is_null ? NULL : &reported;
    struct consumer *consumer = NULL;
    const enum kafka_error error = in->member_epoch == EPOCH_JOINING
                                       ? admit(group, call, &consumer, now)
                                       : recognize(group, call, owned, &consumer);
    if (error == KAFKA_NONE) {
        advance(group, consumer, call, owned, now);
    }
    ARRAY_DEINIT(reported);
    return error;
}
