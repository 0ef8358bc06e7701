/*
 * The members of a group, indexed by id, by instance id, by protocol and by the end of their
 * session, so that nothing done for one member scans the others. Zeroed is empty.
 */
#pragma once

#include "broker/group/call.h"
#include "common/map.h"

enum member_status {
    MEMBER_INVITED, /* It has been given an id and has yet to join with it: Kafka's "pending". */
    MEMBER_IDLE,
    MEMBER_JOINING, /* It has sent JoinGroup, and had no answer. */
    MEMBER_SYNCING, /* It has sent SyncGroup, and had no answer. */
};

struct member_protocol {
    struct string name;
    struct string metadata;
};

struct member_protocols {
    ARRAY_OF(struct member_protocol);
};

/* What a member says about itself each time it joins. */
struct member_profile {
    struct string client_id;
    struct string client_host;
    int32_t session_timeout_ms;
    int32_t rebalance_timeout_ms;
};

struct member {
    /* Changed only through the roster. */
    struct string id;
    struct string instance_id;
    enum member_status status;
    struct member_protocols protocols; /* Favourite first, and no name twice. */
    struct instant expiry;
    uint64_t serial; /* Orders members that expire at once. */
    size_t weight;

    struct member_profile profile;
    struct string assignment;
    struct list call;          /* What it is JOINING or SYNCING with, unless it has hung up. */
    bool is_new;               /* It has been part of no generation. */
    bool owes_sync;            /* It has yet to ask for this generation's assignment. */
    int64_t awaited_revision;  /* What must be stored before it hears that it replaced another. */
    struct consumer *consumer; /* In a group with the consumer protocol. */
};

/* The memory of all the groups that a broker coordinates. */
struct group_budget {
    size_t used;
    size_t limit;
};

static inline bool group_budget_is_spent(const struct group_budget *budget)
{
    return budget->used >= budget->limit;
}

struct group_limits {
    int32_t initial_delay_ms;
    size_t max_size;
    size_t max_bytes; /* Of the roster's weight, and again of all classic assignments. */
    size_t member_max_bytes;
    struct group_budget *budget;
};

struct roster {
    struct map members;   /* By id. */
    struct map invited;   /* By id. These are not members yet. */
    struct map instances; /* The static members. */
    struct map expiries;
    struct map tallies; /* By protocol name. */
    size_t joining_count;
    size_t voter_count; /* The members that have protocols. */
    size_t weight;      /* Of the members and the invited together. */
    uint64_t last_serial;
};

struct member *roster_invite(struct roster *roster, struct bytes id);

/* Makes an invited member an idle one. `instance_id` is null or unused. */
void roster_admit(struct roster *roster, struct member *member, struct bytes instance_id);

void roster_rename(struct roster *roster, struct member *member, struct bytes id);
void roster_set_status(struct roster *roster, struct member *member, enum member_status status);

/* About the bytes that a member takes, in memory or in a reply, without its assignment. */
size_t member_weigh(struct bytes client_id, struct bytes instance_id,
                    struct join_group_request_protocol_array protocols);
void roster_set_weight(struct roster *roster, struct member *member, size_t weight);

/* Whether `member`, or a new one if that is NULL, may have this weight. */
bool roster_can_bear(const struct roster *roster, const struct group_limits *limits,
                     const struct member *member, size_t weight);

/* Frees `member`, which has no call. */
void roster_remove(struct roster *roster, struct member *member);
void roster_clear(struct roster *roster);

/* By its instance id, unless that is null. NULL if there is none. */
struct member *roster_find(const struct roster *roster, struct bytes id, struct bytes instance_id);

/* Sets `*member`, or gives UNKNOWN_MEMBER_ID or FENCED_INSTANCE_ID. */
enum kafka_error roster_identify(const struct roster *roster, struct bytes id,
                                 struct bytes instance_id, struct member **member);

void roster_set_expiry(struct roster *roster, struct member *member, struct instant expiry);
void roster_clear_expiry(struct roster *roster, const struct member *member);

/* NULL if nobody has an expiry. */
struct member *roster_first_to_expire(const struct roster *roster);

/* The longest that any member asks for. Scans them. */
int32_t roster_rebalance_timeout_ms(const struct roster *roster);

void roster_set_protocols(struct roster *roster, struct member *member,
                          struct join_group_request_protocol_array protocols);

/* Whether every member that has protocols supports some one of `protocols`. */
bool roster_shares_protocol(const struct roster *roster,
                            struct join_group_request_protocol_array protocols);

/* Of the protocols that all support, the one that most prefer. Needs a member, and scans them. */
struct bytes roster_elect_protocol(const struct roster *roster);

/* Whether `protocols` are the ones it has, in order and with the same metadata. */
bool member_has_protocols(const struct member *member,
                          struct join_group_request_protocol_array protocols);

/* Null if it does not support `protocol`. */
struct bytes member_metadata(const struct member *member, struct bytes protocol);
