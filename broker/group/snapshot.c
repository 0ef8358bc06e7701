/* A membership as a record: making one, waiting for it to be stored, and starting from one. */
#include "broker/group/answer.h"
#include "broker/group/rebalance.h"

int64_t membership_snapshot(struct membership *membership, struct arena *arena,
                            struct membership_value *value)
{
    ASSERT(membership->wants_store && membership->state != GROUP_PREPARING);
    membership->wants_store = false;

    *value = (struct membership_value){
        .protocol_type = string_bytes(membership->protocol_type),
        .generation = membership->generation,
        .protocol = string_bytes(membership->protocol),
        .leader = membership->leader != NULL ? string_bytes(membership->leader->id) : BYTES_NULL,
    };
    MAP_EACH (entry, &membership->roster.members) {
        const struct member *member = entry->value;
        *membership_value_member_array_push(&value->members, arena) =
            (struct membership_value_member){
                .member_id = string_bytes(member->id),
                .instance_id = string_bytes(member->instance_id),
                .client_id = string_bytes(member->profile.client_id),
                .client_host = string_bytes(member->profile.client_host),
                .rebalance_timeout_ms = member->profile.rebalance_timeout_ms,
                .session_timeout_ms = member->profile.session_timeout_ms,
                .metadata = member_metadata(member, value->protocol),
                .assignment = string_bytes(member->assignment),
            };
    }
    return membership->revision;
}

static void welcome_replacement(struct membership *membership, struct join_call *join,
                                const struct member *member)
{
    answer_join(membership, join, member);
    if (member != membership->leader) {
        return;
    }
    /* A stable group takes no assignment. A leader that cannot be told so (KIP-814) is told that
     * its predecessor leads. */
    if (join->can_skip_assignment) {
        join->out->skip_assignment = true;
    } else {
        join->out->leader = join->former_leader;
        join->out->members.count = 0;
    }
}

static void answer_replacements(struct membership *membership, int64_t revision,
                                enum kafka_error error, struct instant now)
{
    MAP_EACH (entry, &membership->roster.members) {
        struct member *member = entry->value;
        if (member->status != MEMBER_JOINING || member->awaited_revision > revision) {
            continue;
        }
        struct group_call *call = answer_release(membership, member, now);
        if (call != NULL && error != KAFKA_NONE) {
            answer_call(membership, call, error);
        } else if (call != NULL) {
            welcome_replacement(membership, CONTAINER_OF(call, struct join_call, call), member);
        }
    }
}

void membership_stored(struct membership *membership, int64_t revision, enum kafka_error error,
                       struct instant now)
{
    if (membership->state == GROUP_STABLE) {
        answer_replacements(membership, revision, error, now);
    } else if (membership->state == GROUP_COMPLETING && revision == membership->revision) {
        if (error == KAFKA_NONE) {
            rebalance_finish(membership, now);
        } else {
            rebalance_abandon(membership, error, now);
        }
    }
}

static bool restore_member(struct membership *membership,
                           const struct membership_value_member *stored, struct instant now)
{
    struct roster *roster = &membership->roster;
    if (stored->member_id.size == 0 || map_get(&roster->members, stored->member_id) != NULL ||
        (!bytes_is_null(stored->instance_id) &&
         map_get(&roster->instances, stored->instance_id) != NULL)) {
        return false;
    }
    struct member *member = roster_invite(roster, stored->member_id);
    roster_admit(roster, member, stored->instance_id);
    member->profile = (struct member_profile){
        .client_id = string_copy(stored->client_id),
        .client_host = string_copy(stored->client_host),
        .session_timeout_ms = stored->session_timeout_ms,
        .rebalance_timeout_ms = stored->rebalance_timeout_ms,
    };
    member->assignment = string_copy(stored->assignment);

    struct join_group_request_protocol only = {string_bytes(membership->protocol),
                                               stored->metadata};
    const struct join_group_request_protocol_array protocols = {.items = &only, .count = 1};
    roster_set_protocols(roster, member, protocols);
    roster_set_weight(roster, member,
                      member_weigh(stored->client_id, stored->instance_id, protocols));
    answer_renew_session(membership, member, now);
    return true;
}

bool membership_restore(struct membership *membership, const struct membership_value *value,
                        struct instant now, struct error *err)
{
    membership->generation = value->generation;
    string_set(&membership->protocol_type, value->protocol_type);
    string_set(&membership->protocol, value->protocol);
    EACH (stored, value->members) {
        if (!restore_member(membership, stored, now)) {
            return error_set(err, "a member has no id of its own");
        }
    }
    if (value->members.count == 0) {
        return true;
    }

    membership->leader = map_get(&membership->roster.members, value->leader);
    if (membership->leader == NULL) {
        return error_set(err, "the leader is not a member");
    }
    membership->state = GROUP_STABLE;
    if (value->members.count > membership->limits.max_size) {
        rebalance_note_change(membership, "the group is over group.max.size", now);
    }
    return true;
}

void membership_adopt(struct membership *membership, struct roster *roster, int32_t generation,
                      struct instant now)
{
    membership->roster = *roster;
    *roster = (struct roster){0};
    membership->generation = generation;
    string_set(&membership->protocol_type, CONSUMER_PROTOCOL_TYPE);
    string_set(&membership->protocol, roster_elect_protocol(&membership->roster));
    MAP_EACH (entry, &membership->roster.members) {
        answer_renew_session(membership, entry->value, now);
    }
    membership->state = GROUP_STABLE;
    rebalance_note_change(membership, "only classic members are left", now);
}
