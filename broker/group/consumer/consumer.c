/* A group's members: how they come, describe themselves, run out of time and go. */
#include "broker/group/consumer/consumer.h"

#include "metadata/group_settings.h"

#define RECORDS_PER_CONSUMER 3
#define NAME_BASE_WEIGHT ((size_t)32)

struct consumer *consumer_attach(struct consumer_group *group, struct member *member)
{
    struct consumer *consumer = NEW(struct consumer);
    consumer->member = member;
    consumer->subscription =
        subscription_retain(&group->subscriptions, (struct string_array){0}, BYTES_NULL);
    consumer->previous_epoch = -1;
    consumer->duty_end = NEVER;
    member->consumer = consumer;
    group->votes[ASSIGNOR_NONE]++;
    consumer_note_change(group, consumer, ALL_RECORDS);
    return consumer;
}

void consumer_detach(struct consumer_group *group, struct consumer *consumer)
{
    reconcile_set(group, consumer, EPOCH_LEAVING, CONSUMER_STABLE);
    reconcile_release(group, &consumer->assigned);
    reconcile_release(group, &consumer->revoking);
    ARRAY_DEINIT(consumer->target);
    subscription_release_viewer(&consumer->viewer, group->parts.image);
    subscription_release(&group->subscriptions, &consumer->subscription);
    group->votes[consumer->assignor]--;
    list_remove(&consumer->changed);
    string_deinit(&consumer->rack);
    consumer->member->consumer = NULL;
    memory_free(consumer);
}

void consumer_remove(struct consumer_group *group, struct consumer *consumer, const char *reason,
                     struct instant now)
{
    struct member *member = consumer->member;
    consumer_discard(group, consumer);
    consumer_detach(group, consumer);
    roster_remove(&group->roster, member);
    target_outdate(group, reason, now);
    if (group->roster.members.count == 0) {
        group->target_epoch = group->epoch;
        group->has_new_target_epoch = true;
        group->mention_count = 0;
    }
}

struct consumer *consumer_foresee(const struct consumer_group *group, struct bytes id,
                                  struct bytes instance_id)
{
    return consumer_of(roster_find(&group->roster, id, instance_id));
}

struct consumer *consumer_admit(struct consumer_group *group, struct bytes id,
                                struct bytes instance_id, struct instant now)
{
    struct consumer *consumer = consumer_foresee(group, id, instance_id);
    struct consumer *namesake = consumer_of(map_get(&group->roster.members, id));
    if (namesake != NULL && namesake != consumer) {
        consumer_remove(group, namesake, "a member changed its instance id", now);
    }
    if (consumer == NULL) {
        struct member *member = roster_invite(&group->roster, id);
        roster_admit(&group->roster, member, instance_id);
        return consumer_attach(group, member);
    }
    if (namesake != consumer) {
        consumer_discard(group, consumer);
        roster_rename(&group->roster, consumer->member, id);
        consumer_note_change(group, consumer, ALL_RECORDS);
    }
    return consumer;
}

/* Profiles */

static struct string_array names_of(const struct consumer *consumer,
                                    const struct consumer_profile *profile)
{
    return profile->names.is_null && consumer != NULL ? consumer->subscription->names
                                                      : profile->names;
}

static struct bytes regex_of(const struct consumer *consumer,
                             const struct consumer_profile *profile)
{
    return bytes_is_null(profile->regex) && consumer != NULL ? consumer->subscription->regex
                                                             : profile->regex;
}

static bool keeps_subscription(const struct consumer_profile *profile)
{
    return profile->names.is_null && bytes_is_null(profile->regex);
}

bool consumer_may_subscribe(const struct consumer_group *group, const struct consumer *consumer,
                            const struct consumer_profile *profile)
{
    return keeps_subscription(profile) ||
           subscription_has_room(&group->subscriptions, names_of(consumer, profile),
                                 regex_of(consumer, profile));
}

size_t consumer_weigh(const struct consumer *consumer, struct bytes id, struct bytes instance_id,
                      const struct consumer_profile *profile)
{
    size_t weight = member_weigh(profile->client_id, instance_id, profile->protocols) +
                    RECORDS_PER_CONSUMER * (profile->group_id.size + id.size) + profile->rack.size +
                    regex_of(consumer, profile).size;
    if (regex_of(consumer, profile).size > 0) {
        weight += profile->asker.principal.size;
    }
    if (consumer != NULL) {
        weight += bytes_is_null(instance_id) ? consumer->member->instance_id.size : 0;
        weight += bytes_is_null(profile->rack) ? consumer->rack.size : 0;
    }
    if (consumer != NULL && profile->names.is_null) {
        const struct subscription *kept = consumer->subscription;
        return weight + kept->names.count * NAME_BASE_WEIGHT + kept->names_size;
    }
    EACH (name, profile->names) {
        weight += NAME_BASE_WEIGHT + name->size;
    }
    return weight;
}

static bool update_text(struct string *text, struct bytes given)
{
    const bool differs =
        !bytes_is_null(given) && (text->data == NULL || !bytes_equal(given, string_bytes(*text)));
    if (differs) {
        string_set(text, given);
    }
    return differs;
}

static bool update_timeout(int32_t *timeout_ms, int32_t given_ms)
{
    const bool differs = given_ms != -1 && given_ms != *timeout_ms;
    if (differs) {
        *timeout_ms = given_ms;
    }
    return differs;
}

static bool update_subscription(struct consumer_group *group, struct consumer *consumer,
                                const struct consumer_profile *profile)
{
    if (keeps_subscription(profile)) {
        return false;
    }
    struct subscription *former = consumer->subscription;
    consumer->subscription = subscription_retain(&group->subscriptions, names_of(consumer, profile),
                                                 regex_of(consumer, profile));
    const bool differs = consumer->subscription != former;
    if (differs) {
        subscription_release_viewer(&consumer->viewer, group->parts.image);
    }
    subscription_release(&group->subscriptions, &former);
    return differs;
}

static bool update_viewer(struct consumer_group *group, struct consumer *consumer,
                          const struct asker *asker)
{
    struct subscription *subscription = consumer->subscription;
    if (subscription->regex.size == 0) {
        return false;
    }
    struct viewer *former = consumer->viewer;
    consumer->viewer = subscription_retain_viewer(subscription, asker, group->parts.image);
    const bool differs = consumer->viewer != former;
    if (differs && former != NULL) {
        group->is_surveyed = false;
    }
    subscription_release_viewer(&former, group->parts.image);
    return differs;
}

bool consumer_describe(struct consumer_group *group, struct consumer *consumer,
                       const struct consumer_profile *profile)
{
    struct member *member = consumer->member;
    roster_set_weight(&group->roster, member,
                      consumer_weigh(consumer, string_bytes(member->id),
                                     string_bytes(member->instance_id), profile));

    const bool subscribes_anew = update_subscription(group, consumer, profile);
    bool has_changed = subscribes_anew;
    has_changed |= update_viewer(group, consumer, &profile->asker);
    has_changed |= update_text(&member->profile.client_id, profile->client_id);
    has_changed |= update_text(&member->profile.client_host, profile->client_host);
    has_changed |= update_text(&consumer->rack, profile->rack);
    has_changed |=
        update_timeout(&member->profile.rebalance_timeout_ms, profile->rebalance_timeout_ms);
    has_changed |= update_timeout(&member->profile.session_timeout_ms, profile->session_timeout_ms);
    if (!member_has_protocols(member, profile->protocols)) {
        roster_set_protocols(&group->roster, member, profile->protocols);
        has_changed = true;
    }

    const enum assignor elected = consumer_group_assignor(group);
    if (profile->assignor != ASSIGNOR_NONE && profile->assignor != consumer->assignor) {
        group->votes[consumer->assignor]--;
        group->votes[profile->assignor]++;
        consumer->assignor = profile->assignor;
        has_changed = true;
    }
    if (has_changed) {
        consumer_note_change(group, consumer, RECORD_PROFILE);
    }
    return subscribes_anew || elected != consumer_group_assignor(group);
}

bool consumer_read_classic(struct consumer_profile *profile, const struct image *image,
                           struct arena *arena, struct holdings *owned)
{
    struct classic_subscription subscription;
    struct error ignored;
    if (profile->protocols.count == 0 ||
        !stored_decode_prefix(&classic_subscription_stored, profile->protocols.items[0].metadata,
                              arena, &subscription, &ignored)) {
        return false;
    }
    profile->names = subscription.topics;
    profile->regex = BYTES("");
    profile->rack = subscription.rack_id;
    *owned = holdings_from_names(subscription.owned_partitions, image);
    return true;
}

/* Time */

void consumer_set_duty(struct consumer_group *group, struct consumer *consumer, struct instant end)
{
    consumer->duty_end = end;
    roster_set_expiry(&group->roster, consumer->member,
                      instant_before(end, consumer->session_end) ? end : consumer->session_end);
}

void consumer_renew_session(struct consumer_group *group, struct consumer *consumer,
                            struct instant now)
{
    const struct consumer_group_parts *parts = &group->parts;
    const int32_t timeout_ms =
        consumer_is_classic(consumer)
            ? consumer->member->profile.session_timeout_ms
            : group_effective_settings(parts->image, parts->id, parts->settings).session_timeout_ms;
    consumer->session_end = instant_after(now, timeout_ms);
    consumer_set_duty(group, consumer, consumer->duty_end);
}

struct instant consumer_group_deadline(const struct consumer_group *group)
{
    const struct member *member = roster_first_to_expire(&group->roster);
    return member != NULL ? member->expiry : NEVER;
}

void consumer_group_expire(struct consumer_group *group, struct instant now)
{
    while (!instant_before(now, consumer_group_deadline(group))) {
        struct consumer *consumer = consumer_of(roster_first_to_expire(&group->roster));
        consumer_remove(group, consumer,
                        instant_before(now, consumer->session_end)
                            ? "a member's rebalance timeout ran out"
                            : "a member's session ran out",
                        now);
    }
}
