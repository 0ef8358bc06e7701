#include "broker/group/rebalance.h"

#include "broker/group/answer.h"

/* So that a rebalance timeout of zero cannot make a group of absent static members spin. */
#define MIN_REJOIN_WAIT_MS 1000

enum group_event {
    EVENT_MEMBERS_CHANGED,
    EVENT_JOINING_OVER,
    EVENT_ASSIGNMENT_STORED,
};

void rebalance_ask_to_store(struct membership *membership)
{
    membership->revision++;
    membership->wants_store = true;
}

void rebalance_evict(struct membership *membership, struct member *member)
{
    answer_dismiss(membership, member, KAFKA_UNKNOWN_MEMBER_ID);
    if (membership->leader == member) {
        membership->leader = NULL;
    }
    roster_remove(&membership->roster, member);
}

static void dismiss_syncs(struct membership *membership, enum kafka_error error, struct instant now)
{
    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        if (member->status == MEMBER_SYNCING) {
            answer_dismiss(membership, member, error);
            answer_renew_session(membership, member, now);
        }
    }
}

/* Entering a state */

static void enter_preparing(struct membership *membership, enum group_state from,
                            struct instant now)
{
    /* Halfway through a rebalance, the members and the assignment do not belong together. */
    membership->wants_store = false;

    if (from == GROUP_COMPLETING) {
        dismiss_syncs(membership, KAFKA_REBALANCE_IN_PROGRESS, now);
    }

    const struct instant end = instant_after(now, roster_rebalance_timeout_ms(&membership->roster));
    membership->gathering = (struct gathering){.is_open = from == GROUP_EMPTY, .latest_end = end};
    membership->phase_end =
        from == GROUP_EMPTY ? instant_after(now, membership->limits.initial_delay_ms) : end;
}

static void begin_generation(struct membership *membership, struct bytes protocol)
{
    membership->generation = membership->generation < INT32_MAX ? membership->generation + 1 : 1;
    string_set(&membership->protocol, protocol);
}

static void enter_empty(struct membership *membership)
{
    begin_generation(membership, BYTES_NULL);
    membership->phase_end = NEVER;
    rebalance_ask_to_store(membership);
}

static void enter_completing(struct membership *membership, struct instant now)
{
    begin_generation(membership, roster_elect_protocol(&membership->roster));
    membership->phase_end = instant_after(now, roster_rebalance_timeout_ms(&membership->roster));

    /* No store that is under way may pass for this generation's. */
    membership->revision++;

    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        member->is_new = false;
        member->owes_sync = true;
        struct group_call *call = answer_release(membership, member, now);
        if (call != NULL) {
            answer_join(membership, CONTAINER_OF(call, struct join_call, call), member);
        }
    }
}

static void enter_stable(struct membership *membership, struct instant now)
{
    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        if (member->status != MEMBER_SYNCING) {
            continue;
        }
        struct group_call *call = answer_release(membership, member, now);
        if (call != NULL) {
            answer_sync(membership, CONTAINER_OF(call, struct sync_call, call), member);
        }
    }
}

/* Every change of a live group's state is made here. */
static void transition(struct membership *membership, enum group_event event, struct instant now)
{
    const enum group_state from = membership->state;
    switch (event) {
    case EVENT_MEMBERS_CHANGED:
        ASSERT(from != GROUP_PREPARING);
        membership->state = GROUP_PREPARING;
        enter_preparing(membership, from, now);
        break;
    case EVENT_JOINING_OVER:
        ASSERT(from == GROUP_PREPARING);
        if (membership->roster.members.count == 0) {
            membership->state = GROUP_EMPTY;
            enter_empty(membership);
        } else {
            membership->state = GROUP_COMPLETING;
            enter_completing(membership, now);
        }
        break;
    case EVENT_ASSIGNMENT_STORED:
        ASSERT(from == GROUP_COMPLETING);
        membership->state = GROUP_STABLE;
        enter_stable(membership, now);
        break;
    }
}

/* Deciding when */

/* The leader stays if it has joined. False if nobody has. */
static bool elect_leader(struct membership *membership)
{
    if (membership->leader != NULL && membership->leader->status == MEMBER_JOINING) {
        return true;
    }
    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        if (member->status == MEMBER_JOINING) {
            membership->leader = member;
            return true;
        }
    }
    return false;
}

static void end_joining(struct membership *membership, struct instant now)
{
    /* A static member keeps its place until its session ends: it may only be restarting. */
    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        if (member->status != MEMBER_JOINING && member->instance_id.data == NULL) {
            rebalance_evict(membership, member);
        }
    }
    if (elect_leader(membership) || membership->roster.members.count == 0) {
        transition(membership, EVENT_JOINING_OVER, now);
        return;
    }
    const int32_t timeout_ms = roster_rebalance_timeout_ms(&membership->roster);
    membership->phase_end = instant_after(now, MAX(timeout_ms, MIN_REJOIN_WAIT_MS));
}

void rebalance_check_joined(struct membership *membership, struct instant now)
{
    const struct roster *roster = &membership->roster;
    if (membership->state == GROUP_PREPARING && !membership->gathering.is_open &&
        roster->joining_count == roster->members.count && roster->invited.count == 0) {
        end_joining(membership, now);
    }
}

void rebalance_note_change(struct membership *membership, const char *reason, struct instant now)
{
    if (membership->state != GROUP_PREPARING) {
        membership->rebalance_reason = reason;
        transition(membership, EVENT_MEMBERS_CHANGED, now);
    }
    rebalance_check_joined(membership, now);
}

void rebalance_finish(struct membership *membership, struct instant now)
{
    transition(membership, EVENT_ASSIGNMENT_STORED, now);
}

void rebalance_abandon(struct membership *membership, enum kafka_error error, struct instant now)
{
    dismiss_syncs(membership, error, now);
    rebalance_note_change(membership, "the assignment could not be stored", now);
}

void rebalance_extend_gathering(struct membership *membership, struct instant now)
{
    if (membership->gathering.is_open) {
        const struct instant end = instant_after(now, membership->limits.initial_delay_ms);
        const int64_t end_us = MIN(end.us, membership->gathering.latest_end.us);
        membership->phase_end.us = MAX(membership->phase_end.us, end_us);
    }
}

static void end_syncing(struct membership *membership, struct instant now)
{
    membership->phase_end = NEVER;
    const size_t size = membership->roster.members.count;
    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        if (member->owes_sync) {
            rebalance_evict(membership, member);
        }
    }
    if (membership->roster.members.count < size) {
        rebalance_note_change(membership, "a member did not ask for its assignment", now);
    }
}

void rebalance_time_out(struct membership *membership, struct instant now)
{
    if (membership->state != GROUP_PREPARING) {
        end_syncing(membership, now);
    } else {
        membership->gathering.is_open = false;
        end_joining(membership, now);
    }
}
