#include "broker/group/answer.h"

void answer_call(struct membership *membership, struct group_call *call, enum kafka_error error)
{
    *call->error = error;
    call->is_answered = true;
    list_append(&membership->answered, &call->node);
}

static void list_members(const struct membership *membership, struct join_call *join)
{
    struct arena *arena = join->call.arena;
    join_group_response_member_array_alloc(&join->out->members, arena,
                                           membership->roster.members.count);
    struct join_group_response_member *listed = join->out->members.items;
    MAP_EACH (entry, &membership->roster.members) {
        const struct member *member = entry->value;
        *listed++ = (struct join_group_response_member){
            .member_id = arena_copy(arena, string_bytes(member->id)),
            .group_instance_id = arena_copy(arena, string_bytes(member->instance_id)),
            .metadata =
                arena_copy(arena, member_metadata(member, string_bytes(membership->protocol))),
        };
    }
}

void answer_join(struct membership *membership, struct join_call *join, const struct member *member)
{
    struct arena *arena = join->call.arena;
    struct join_group_response *out = join->out;
    out->generation_id = membership->generation;
    out->protocol_type = arena_copy(arena, string_bytes(membership->protocol_type));
    out->protocol_name = arena_copy(arena, string_bytes(membership->protocol));
    out->leader = arena_copy(arena, string_bytes(membership->leader->id));
    out->member_id = arena_copy(arena, string_bytes(member->id));
    if (member == membership->leader) {
        list_members(membership, join);
    }
    answer_call(membership, &join->call, KAFKA_NONE);
}

void answer_sync(struct membership *membership, struct sync_call *sync, const struct member *member)
{
    struct arena *arena = sync->call.arena;
    sync->out->protocol_type = arena_copy(arena, string_bytes(membership->protocol_type));
    sync->out->protocol_name = arena_copy(arena, string_bytes(membership->protocol));
    sync->out->assignment = arena_copy(arena, string_bytes(member->assignment));
    answer_call(membership, &sync->call, KAFKA_NONE);
}

static struct group_call *stop_waiting(struct membership *membership, struct member *member)
{
    if (member->status != MEMBER_INVITED) {
        roster_set_status(&membership->roster, member, MEMBER_IDLE);
    }
    return LIST_POP(&member->call, struct group_call, node);
}

void answer_dismiss(struct membership *membership, struct member *member, enum kafka_error error)
{
    struct group_call *call = stop_waiting(membership, member);
    if (call != NULL) {
        answer_call(membership, call, error);
    }
}

void answer_later(struct membership *membership, struct member *member, struct group_call *call,
                  enum member_status status)
{
    answer_dismiss(membership, member, KAFKA_REBALANCE_IN_PROGRESS);
    roster_set_status(&membership->roster, member, status);
    list_append(&member->call, &call->node);

    /* A member that waits for us sends no heartbeats. A new one keeps its limit on waiting. */
    if (!member->is_new) {
        roster_clear_expiry(&membership->roster, member);
    }
}

struct group_call *answer_release(struct membership *membership, struct member *member,
                                  struct instant now)
{
    struct group_call *call = stop_waiting(membership, member);
    answer_renew_session(membership, member, now);
    return call;
}

void answer_renew_session(struct membership *membership, struct member *member, struct instant now)
{
    if (member->status == MEMBER_IDLE) {
        roster_set_expiry(&membership->roster, member,
                          instant_after(now, member->profile.session_timeout_ms));
    }
}
