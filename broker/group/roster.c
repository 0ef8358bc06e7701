#include "broker/group/roster.h"

/* For the structs, the entries in the indexes, and a member's id and host. */
#define MEMBER_BASE_WEIGHT ((size_t)512)
#define PROTOCOL_BASE_WEIGHT ((size_t)128)

/* With the budget spent, members must still be able to rebalance, which changes their metadata. */
#define WEIGHT_OUTSIDE_BUDGET (16 * KIB)

struct protocol_tally {
    size_t supporters;
    size_t votes; /* Only during an election. */
};

struct expiry_key {
    uint8_t data[2 * sizeof(int64_t)];
};

/* Members */

struct member *roster_invite(struct roster *roster, struct bytes id)
{
    struct member *member = NEW(struct member);
    member->id = string_copy(id);
    member->status = MEMBER_INVITED;
    member->serial = ++roster->last_serial;
    map_put(&roster->invited, id, member);
    roster_set_weight(roster, member, MEMBER_BASE_WEIGHT);
    return member;
}

void roster_admit(struct roster *roster, struct member *member, struct bytes instance_id)
{
    ASSERT(member->status == MEMBER_INVITED);
    member->status = MEMBER_IDLE;
    map_remove(&roster->invited, string_bytes(member->id));
    map_put(&roster->members, string_bytes(member->id), member);
    if (!bytes_is_null(instance_id)) {
        member->instance_id = string_copy(instance_id);
        map_put(&roster->instances, instance_id, member);
    }
}

void roster_rename(struct roster *roster, struct member *member, struct bytes id)
{
    map_remove(&roster->members, string_bytes(member->id));
    string_set(&member->id, id);
    map_put(&roster->members, id, member);
}

void roster_set_status(struct roster *roster, struct member *member, enum member_status status)
{
    roster->joining_count -= member->status == MEMBER_JOINING;
    roster->joining_count += status == MEMBER_JOINING;
    member->status = status;
}

size_t member_weigh(struct bytes client_id, struct bytes instance_id,
                    struct join_group_request_protocol_array protocols)
{
    size_t weight = MEMBER_BASE_WEIGHT + client_id.size + instance_id.size;
    EACH (protocol, protocols) {
        weight += PROTOCOL_BASE_WEIGHT + protocol->name.size + protocol->metadata.size;
    }
    return weight;
}

void roster_set_weight(struct roster *roster, struct member *member, size_t weight)
{
    roster->weight = roster->weight - member->weight + weight;
    member->weight = weight;
}

bool roster_can_bear(const struct roster *roster, const struct group_limits *limits,
                     const struct member *member, size_t weight)
{
    const size_t former = member != NULL ? member->weight : 0;
    if (weight <= former) {
        return true;
    }
    if (group_budget_is_spent(limits->budget) &&
        (member == NULL || weight > WEIGHT_OUTSIDE_BUDGET)) {
        return false;
    }
    return weight <= limits->member_max_bytes &&
           roster->weight - former + weight <= limits->max_bytes;
}

void roster_remove(struct roster *roster, struct member *member)
{
    ASSERT(list_is_empty(&member->call));
    map_remove(member->status == MEMBER_INVITED ? &roster->invited : &roster->members,
               string_bytes(member->id));
    if (member->instance_id.data != NULL) {
        map_remove(&roster->instances, string_bytes(member->instance_id));
    }
    roster_set_status(roster, member, MEMBER_IDLE);
    roster_set_protocols(roster, member, (struct join_group_request_protocol_array){0});
    roster_clear_expiry(roster, member);
    roster_set_weight(roster, member, 0);

    string_deinit(&member->id);
    string_deinit(&member->instance_id);
    string_deinit(&member->profile.client_id);
    string_deinit(&member->profile.client_host);
    string_deinit(&member->assignment);
    memory_free(member);
}

void roster_clear(struct roster *roster)
{
    MAP_EACH (entry, &roster->members) {
        roster_remove(roster, entry->value);
    }
    MAP_EACH (entry, &roster->invited) {
        roster_remove(roster, entry->value);
    }
}

struct member *roster_find(const struct roster *roster, struct bytes id, struct bytes instance_id)
{
    return bytes_is_null(instance_id) ? map_get(&roster->members, id)
                                      : map_get(&roster->instances, instance_id);
}

enum kafka_error roster_identify(const struct roster *roster, struct bytes id,
                                 struct bytes instance_id, struct member **member)
{
    *member = roster_find(roster, id, instance_id);
    if (*member == NULL) {
        return KAFKA_UNKNOWN_MEMBER_ID;
    }
    return bytes_equal(string_bytes((*member)->id), id) ? KAFKA_NONE : KAFKA_FENCED_INSTANCE_ID;
}

/* Time */

static struct expiry_key expiry_key(const struct member *member)
{
    /* With its sign bit flipped, a big-endian number sorts as its bytes do. */
    struct expiry_key key;
    store_int64(key.data, member->expiry.us ^ INT64_MIN);
    store_int64(key.data + sizeof(int64_t), (int64_t)member->serial);
    return key;
}

void roster_clear_expiry(struct roster *roster, const struct member *member)
{
    const struct expiry_key key = expiry_key(member);
    map_remove(&roster->expiries, bytes_at(key.data, sizeof key.data));
}

void roster_set_expiry(struct roster *roster, struct member *member, struct instant expiry)
{
    roster_clear_expiry(roster, member);
    member->expiry = expiry;
    const struct expiry_key key = expiry_key(member);
    map_put(&roster->expiries, bytes_at(key.data, sizeof key.data), member);
}

struct member *roster_first_to_expire(const struct roster *roster)
{
    return roster->expiries.first != NULL ? roster->expiries.first->value : NULL;
}

int32_t roster_rebalance_timeout_ms(const struct roster *roster)
{
    int32_t longest_ms = 0;
    MAP_EACH (entry, &roster->members) {
        const struct member *member = entry->value;
        longest_ms = MAX(longest_ms, member->profile.rebalance_timeout_ms);
    }
    return longest_ms;
}

/* Protocols */

static struct protocol_tally *tally_of(const struct roster *roster, struct string name)
{
    return map_get(&roster->tallies, string_bytes(name));
}

static void withdraw_protocols(struct roster *roster, struct member *member)
{
    EACH (protocol, member->protocols) {
        struct protocol_tally *tally = tally_of(roster, protocol->name);
        if (--tally->supporters == 0) {
            memory_free(map_remove(&roster->tallies, string_bytes(protocol->name)));
        }
        string_deinit(&protocol->name);
        string_deinit(&protocol->metadata);
    }
    ARRAY_DEINIT(member->protocols);
}

void roster_set_protocols(struct roster *roster, struct member *member,
                          struct join_group_request_protocol_array protocols)
{
    roster->voter_count -= member->protocols.count > 0;
    roster->voter_count += protocols.count > 0;
    withdraw_protocols(roster, member);

    /* A name given twice must count once, or it could pass for one that everybody supports. */
    struct map seen = {0};
    EACH (protocol, protocols) {
        if (map_put(&seen, protocol->name, protocol) != NULL) {
            continue;
        }
        struct protocol_tally *tally = map_get(&roster->tallies, protocol->name);
        if (tally == NULL) {
            tally = NEW(struct protocol_tally);
            map_put(&roster->tallies, protocol->name, tally);
        }
        tally->supporters++;
        ARRAY_PUSH(member->protocols, (struct member_protocol){string_copy(protocol->name),
                                                               string_copy(protocol->metadata)});
    }
    map_deinit(&seen);
}

static bool all_support(const struct roster *roster, struct bytes name)
{
    const struct protocol_tally *tally = map_get(&roster->tallies, name);
    return (tally != NULL ? tally->supporters : 0) == roster->voter_count;
}

bool roster_shares_protocol(const struct roster *roster,
                            struct join_group_request_protocol_array protocols)
{
    EACH (protocol, protocols) {
        if (all_support(roster, protocol->name)) {
            return true;
        }
    }
    return false;
}

static struct string vote_of(const struct roster *roster, const struct member *member)
{
    EACH (protocol, member->protocols) {
        if (all_support(roster, string_bytes(protocol->name))) {
            return protocol->name;
        }
    }
    UNREACHABLE(); /* Nobody gets in without sharing a protocol with all the others. */
}

struct bytes roster_elect_protocol(const struct roster *roster)
{
    MAP_EACH (entry, &roster->tallies) {
        ((struct protocol_tally *)entry->value)->votes = 0;
    }
    struct bytes winner = BYTES_NULL;
    size_t most_votes = 0;
    MAP_EACH (entry, &roster->members) {
        const struct string vote = vote_of(roster, entry->value);
        const size_t votes = ++tally_of(roster, vote)->votes;
        if (votes > most_votes) {
            most_votes = votes;
            winner = string_bytes(vote);
        }
    }
    return winner;
}

bool member_has_protocols(const struct member *member,
                          struct join_group_request_protocol_array protocols)
{
    if (protocols.count != member->protocols.count) {
        return false;
    }
    for (size_t i = 0; i < protocols.count; i++) {
        const struct member_protocol *held = &member->protocols.items[i];
        if (!bytes_equal(string_bytes(held->name), protocols.items[i].name) ||
            !bytes_equal(string_bytes(held->metadata), protocols.items[i].metadata)) {
            return false;
        }
    }
    return true;
}

struct bytes member_metadata(const struct member *member, struct bytes protocol)
{
    EACH (held, member->protocols) {
        if (bytes_equal(string_bytes(held->name), protocol)) {
            return string_bytes(held->metadata);
        }
    }
    return BYTES_NULL;
}
