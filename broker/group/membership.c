/* What members do once they have joined, and what time does to them. */
#include "broker/group/membership.h"

#include "broker/group/answer.h"
#include "broker/group/rebalance.h"

void membership_init(struct membership *membership, struct group_limits limits)
{
    *membership = (struct membership){.limits = limits, .state = GROUP_EMPTY, .phase_end = NEVER};
}

void membership_dismiss_calls(struct membership *membership, enum kafka_error error)
{
    MAP_EACH (entry, &membership->roster.members) {
        answer_dismiss(membership, entry->value, error);
    }
}

void membership_deinit(struct membership *membership)
{
    ASSERT(list_is_empty(&membership->answered));
    roster_clear(&membership->roster);
    string_deinit(&membership->protocol_type);
    string_deinit(&membership->protocol);
}

void membership_clear(struct membership *membership)
{
    const int64_t revision = membership->revision;
    membership_deinit(membership);
    membership_init(membership, membership->limits);
    membership->revision = revision + 1; /* A store that is under way is of no later generation. */
}

bool membership_has_consumers(const struct membership *membership)
{
    return bytes_equal(string_bytes(membership->protocol_type), CONSUMER_PROTOCOL_TYPE);
}

const char *group_state_name(enum group_state state)
{
    switch (state) {
    case GROUP_EMPTY:
        return "Empty";
    case GROUP_PREPARING:
        return "PreparingRebalance";
    case GROUP_COMPLETING:
        return "CompletingRebalance";
    case GROUP_STABLE:
        return "Stable";
    }
    UNREACHABLE();
}

static enum kafka_error verify_claim(const struct membership *membership,
                                     const struct member_claim *claim, struct member **member)
{
    const enum kafka_error error =
        roster_identify(&membership->roster, claim->member_id, claim->instance_id, member);
    if (error != KAFKA_NONE) {
        return error;
    }
    return claim->generation == membership->generation ? KAFKA_NONE : KAFKA_ILLEGAL_GENERATION;
}

static enum kafka_error verify_sync(const struct membership *membership,
                                    const struct sync_group_request *in, struct member **member)
{
    const struct member_claim claim = sync_claim(in);
    const enum kafka_error error = verify_claim(membership, &claim, member);
    if (error != KAFKA_NONE) {
        return error;
    }
    if (!sync_agrees(in, string_bytes(membership->protocol_type),
                     string_bytes(membership->protocol))) {
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    }
    return membership->state == GROUP_PREPARING ? KAFKA_REBALANCE_IN_PROGRESS : KAFKA_NONE;
}

/* A member that the leader leaves out gets nothing, and a stranger that it names is ignored. */
static void take_assignments(struct membership *membership, const struct sync_group_request *in,
                             struct instant now)
{
    size_t size = 0;
    EACH (given, in->assignments) {
        size += given->assignment.size;
    }
    if (size > membership->limits.max_bytes) {
        rebalance_abandon(membership, KAFKA_UNKNOWN_SERVER_ERROR, now); /* As Kafka answers. */
        return;
    }

    MAP_EACH (entry, &membership->roster.members) {
        string_deinit(&((struct member *)entry->value)->assignment);
    }
    EACH (given, in->assignments) {
        struct member *member = map_get(&membership->roster.members, given->member_id);
        if (member != NULL) {
            string_set(&member->assignment, given->assignment);
        }
    }
    rebalance_ask_to_store(membership);
}

void membership_sync(struct membership *membership, struct sync_call *sync, struct instant now)
{
    struct member *member = NULL;
    const enum kafka_error error = verify_sync(membership, sync->in, &member);
    if (error != KAFKA_NONE) {
        answer_call(membership, &sync->call, error);
        return;
    }
    member->owes_sync = false;
    if (membership->state == GROUP_STABLE) {
        answer_renew_session(membership, member, now);
        answer_sync(membership, sync, member);
        return;
    }
    answer_later(membership, member, &sync->call, MEMBER_SYNCING);
    if (member == membership->leader) {
        take_assignments(membership, sync->in, now);
    }
}

enum kafka_error membership_heartbeat(struct membership *membership,
                                      const struct member_claim *claim, struct instant now)
{
    struct member *member = NULL;
    const enum kafka_error error = verify_claim(membership, claim, &member);
    if (error != KAFKA_NONE) {
        return error;
    }
    answer_renew_session(membership, member, now);
    return membership->state == GROUP_PREPARING ? KAFKA_REBALANCE_IN_PROGRESS : KAFKA_NONE;
}

enum kafka_error membership_permit_commit(struct membership *membership,
                                          const struct member_claim *claim, struct instant now)
{
    /* Admin tools, and consumers that assign themselves, commit to a group without members. */
    if ((claim->generation < 0 && membership->state == GROUP_EMPTY) || claim_is_exempt(claim)) {
        return KAFKA_NONE;
    }
    struct member *member = NULL;
    const enum kafka_error error = verify_claim(membership, claim, &member);
    /* A producer says nothing of its consumer's health, and has no way to wait out a rebalance. */
    if (error != KAFKA_NONE || claim->producer != NULL) {
        return error;
    }
    /* While PREPARING, members commit what they are about to give up. After, they own nothing. */
    if (membership->state == GROUP_COMPLETING) {
        return KAFKA_REBALANCE_IN_PROGRESS;
    }
    answer_renew_session(membership, member, now);
    return KAFKA_NONE;
}

static void expel(struct membership *membership, struct member *member, const char *reason,
                  struct instant now)
{
    const bool was_member = member->status != MEMBER_INVITED;
    rebalance_evict(membership, member);
    if (was_member) {
        rebalance_note_change(membership, reason, now);
    } else {
        rebalance_check_joined(membership, now);
    }
}

enum kafka_error membership_leave(struct membership *membership, struct bytes member_id,
                                  struct bytes instance_id, struct instant now)
{
    struct member *member = member_id.size == 0 && !bytes_is_null(instance_id)
                                ? map_get(&membership->roster.instances, instance_id)
                                : map_get(&membership->roster.invited, member_id);
    if (member == NULL) {
        const enum kafka_error error =
            roster_identify(&membership->roster, member_id, instance_id, &member);
        if (error != KAFKA_NONE) {
            return error;
        }
    }
    expel(membership, member, "a member left", now);
    return KAFKA_NONE;
}

struct instant membership_deadline(const struct membership *membership)
{
    const struct member *member = roster_first_to_expire(&membership->roster);
    return member != NULL && instant_before(member->expiry, membership->phase_end)
               ? member->expiry
               : membership->phase_end;
}

void membership_expire(struct membership *membership, struct instant now)
{
    struct member *member = roster_first_to_expire(&membership->roster);
    while (member != NULL && !instant_before(now, member->expiry)) {
        expel(membership, member, "a member's session ran out", now);
        member = roster_first_to_expire(&membership->roster);
    }
    if (!instant_before(now, membership->phase_end)) {
        rebalance_time_out(membership, now);
    }
}
