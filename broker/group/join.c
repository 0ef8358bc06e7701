/* JoinGroup: who gets in, and whether that takes a rebalance. */
#include "broker/group/answer.h"
#include "broker/group/rebalance.h"

/* A client that gave up on its first join cannot be told from one that still waits. */
#define NEW_MEMBER_MAX_WAIT_MS ((int64_t)5 * 60 * 1000)

#define MEMBER_ID_PREFIX_MAX ((size_t)255)

static struct bytes make_member_id(const struct join_call *join)
{
    const struct bytes instance_id = join->in->group_instance_id;
    const struct bytes name = bytes_is_null(instance_id) ? join->client_id : instance_id;

    /* Clients decode the id and encode it again, so it must not end in half a character. */
    size_t size = MIN(name.size, MEMBER_ID_PREFIX_MAX);
    while (size > 0 && size < name.size && (name.data[size] & 0xc0) == 0x80) {
        size--;
    }
    const struct bytes prefix = bytes_range(name, 0, size);
    return arena_format(join->call.arena, "%.*s-%s", BYTES_ARG(prefix),
                        uuid_format(join->nonce).text);
}

/* `member` is the one that `join` would renew or replace, if any. */
static bool has_room(const struct membership *membership, const struct member *member)
{
    const struct roster *roster = &membership->roster;
    if (membership->state == GROUP_PREPARING) {
        /* Counting only those who have joined lets a group shrink to a lowered limit. */
        return (member != NULL && member->status == MEMBER_JOINING) ||
               roster->joining_count < membership->limits.max_size;
    }
    return member != NULL || roster->members.count < membership->limits.max_size;
}

static size_t weigh(const struct join_call *join)
{
    return member_weigh(join->client_id, join->in->group_instance_id, join->in->protocols);
}

static bool fits_protocol(const struct membership *membership, const struct join_group_request *in)
{
    const bool fits_type =
        membership->state == GROUP_EMPTY
            ? in->protocol_type.size > 0
            : bytes_equal(in->protocol_type, string_bytes(membership->protocol_type));
    return fits_type && roster_shares_protocol(&membership->roster, in->protocols);
}

static void enrol(struct membership *membership, struct member *member, struct join_call *join)
{
    string_set(&member->profile.client_id, join->client_id);
    string_set(&member->profile.client_host, join->client_host);
    member->profile.session_timeout_ms = join->in->session_timeout_ms;
    member->profile.rebalance_timeout_ms = join->rebalance_timeout_ms;
    roster_set_protocols(&membership->roster, member, join->in->protocols);
    roster_set_weight(&membership->roster, member, weigh(join));
    answer_later(membership, member, &join->call, MEMBER_JOINING);
}

static void admit(struct membership *membership, struct member *member, struct join_call *join,
                  struct instant now)
{
    if (membership->roster.members.count == 0) {
        string_set(&membership->protocol_type, join->in->protocol_type);
        membership->leader = member;
    }
    roster_admit(&membership->roster, member, join->in->group_instance_id);
    member->is_new = true;
    roster_set_expiry(&membership->roster, member, instant_after(now, NEW_MEMBER_MAX_WAIT_MS));
    enrol(membership, member, join);

    rebalance_extend_gathering(membership, now);
    rebalance_note_change(membership, "a member joined", now);
}

/* A static member has restarted. Its predecessor is fenced, and it inherits the assignment. */
static void replace(struct membership *membership, struct member *member, struct join_call *join,
                    struct instant now)
{
    answer_dismiss(membership, member, KAFKA_FENCED_INSTANCE_ID);
    if (membership->state == GROUP_STABLE) {
        join->former_leader = arena_copy(join->call.arena, string_bytes(membership->leader->id));
    }
    const bool keeps_vote = member_has_protocols(member, join->in->protocols);
    roster_rename(&membership->roster, member, make_member_id(join));
    enrol(membership, member, join);

    if (membership->state == GROUP_STABLE &&
        (keeps_vote || bytes_equal(roster_elect_protocol(&membership->roster),
                                   string_bytes(membership->protocol)))) {
        /* Unless the new id is stored first, the next coordinator would fence it. */
        rebalance_ask_to_store(membership);
        member->awaited_revision = membership->revision;
    } else {
        /* While COMPLETING too, since the leader is assigning to the old id. */
        rebalance_note_change(membership, "a static member was replaced", now);
    }
}

static void join_without_id(struct membership *membership, struct join_call *join,
                            struct instant now)
{
    struct member *member = roster_invite(&membership->roster, make_member_id(join));
    if (!join->accepts_invitation || !bytes_is_null(join->in->group_instance_id)) {
        admit(membership, member, join, now);
        return;
    }
    /* With an id to retry under, a client that times out leaves no ghost members (KIP-394). */
    roster_set_expiry(&membership->roster, member,
                      instant_after(now, join->in->session_timeout_ms));
    join->out->member_id = arena_copy(join->call.arena, string_bytes(member->id));
    answer_call(membership, &join->call, KAFKA_MEMBER_ID_REQUIRED);
}

static void rejoin(struct membership *membership, struct member *member, struct join_call *join,
                   struct instant now)
{
    /* A leader rejoins to say that the assignment is out of date, as when a topic has grown. */
    const bool leader_asks = membership->state == GROUP_STABLE && member == membership->leader;
    if (membership->state != GROUP_PREPARING && !leader_asks &&
        member_has_protocols(member, join->in->protocols)) {
        answer_join(membership, join, member); /* It must have missed the answer. */
        return;
    }
    enrol(membership, member, join);
    rebalance_note_change(
        membership, leader_asks ? "the leader joined again" : "a member's metadata changed", now);
}

static void join_with_id(struct membership *membership, struct join_call *join, struct instant now)
{
    const struct join_group_request *in = join->in;
    struct member *member = map_get(&membership->roster.invited, in->member_id);
    if (member != NULL && bytes_is_null(in->group_instance_id)) {
        admit(membership, member, join, now);
        return;
    }
    const enum kafka_error error =
        roster_identify(&membership->roster, in->member_id, in->group_instance_id, &member);
    if (error != KAFKA_NONE) {
        answer_call(membership, &join->call, error);
        return;
    }
    rejoin(membership, member, join, now);
}

void membership_join(struct membership *membership, struct join_call *join, struct instant now)
{
    const struct join_group_request *in = join->in;
    const bool has_id = in->member_id.size > 0;
    struct member *member = !has_id && !bytes_is_null(in->group_instance_id)
                                ? map_get(&membership->roster.instances, in->group_instance_id)
                                : map_get(&membership->roster.members, in->member_id);

    if (!has_room(membership, member)) {
        join->out->member_id = BYTES("");
        answer_call(membership, &join->call, KAFKA_GROUP_MAX_SIZE_REACHED);
        if (member != NULL) {
            rebalance_evict(membership, member);
            rebalance_check_joined(membership, now);
        }
    } else if (!roster_can_bear(&membership->roster, &membership->limits, member, weigh(join))) {
        answer_call(membership, &join->call, KAFKA_GROUP_MAX_SIZE_REACHED);
    } else if (!fits_protocol(membership, in)) {
        answer_call(membership, &join->call, KAFKA_INCONSISTENT_GROUP_PROTOCOL);
    } else if (has_id) {
        join_with_id(membership, join, now);
    } else if (member != NULL) {
        replace(membership, member, join, now);
    } else {
        join_without_id(membership, join, now);
    }
}
