/*
 * The rules of Kafka's classic group protocol, for one group.
 *
 * Each step is a function of the membership, an event and the time. It touches no clock, log or
 * connection, and leaves what should happen next for its driver to find: the calls in `answered`,
 * `wants_store`, and membership_deadline().
 *
 *              a member joins                all have joined, or time is up
 *     EMPTY ───────────────────> PREPARING ───────────────────────────────> COMPLETING
 *       ^       nobody is left    │   ^        the members change             │   │
 *       └─────────────────────────┘   ├───────────────────────────────────────┘   │ the assignment
 *                                     └──────────────── STABLE <──────────────────┘ is stored
 */
#pragma once

#include "broker/group/records.h"
#include "broker/group/roster.h"

enum group_state {
    GROUP_EMPTY,
    GROUP_PREPARING,  /* Waiting for the members to join. */
    GROUP_COMPLETING, /* Waiting for the leader's assignment, and then for it to be stored. */
    GROUP_STABLE,
};

/* An empty group's first rebalance waits until no member has come for the initial delay. */
struct gathering {
    bool is_open;
    struct instant latest_end;
};

struct membership {
    struct group_limits limits;
    enum group_state state;
    int32_t generation;
    struct string protocol_type;
    struct string protocol; /* This generation's; null if it has no members. */
    struct roster roster;
    struct member *leader; /* Set while COMPLETING or STABLE. */

    struct instant phase_end; /* Of joining while PREPARING, and else of syncing; or NEVER. */
    struct gathering gathering;
    const char *rebalance_reason;

    struct list answered; /* struct group_call, for the driver to wake. */
    int64_t revision;     /* Rises with each change that must be stored. */
    bool wants_store;     /* That revision can be stored now, and has not been handed out. */
};

#define CONSUMER_PROTOCOL_TYPE BYTES("consumer")
#define NEVER ((struct instant){INT64_MAX})

void membership_init(struct membership *membership, struct group_limits limits);

/* Gives every waiting call `error`. */
void membership_dismiss_calls(struct membership *membership, enum kafka_error error);

/* No call may be waiting for these two. After the first it is as new, but for its revision. */
void membership_clear(struct membership *membership);
void membership_deinit(struct membership *membership);

/* Whether its protocol type says that the members' bytes are those of consumer_protocol.schema. */
bool membership_has_consumers(const struct membership *membership);

/* As Kafka spells it, such as "PreparingRebalance". */
const char *group_state_name(enum group_state state);

/* These two answer the call, now or in a later step. */
void membership_join(struct membership *membership, struct join_call *join, struct instant now);
void membership_sync(struct membership *membership, struct sync_call *sync, struct instant now);

enum kafka_error membership_heartbeat(struct membership *membership,
                                      const struct member_claim *claim, struct instant now);

/* Whether `claim` may commit offsets. A member's commit counts as a heartbeat. */
enum kafka_error membership_permit_commit(struct membership *membership,
                                          const struct member_claim *claim, struct instant now);

/* With an empty `member_id`, the static member goes whatever its id is. */
enum kafka_error membership_leave(struct membership *membership, struct bytes member_id,
                                  struct bytes instance_id, struct instant now);

/* When membership_expire next has something to do, or NEVER. */
struct instant membership_deadline(const struct membership *membership);
void membership_expire(struct membership *membership, struct instant now);

/* When `wants_store`: fills `value`, which borrows from the membership, and gives its revision. */
int64_t membership_snapshot(struct membership *membership, struct arena *arena,
                            struct membership_value *value);

/* The snapshot of `revision` has been committed or, with an error for the members, has not. */
void membership_stored(struct membership *membership, int64_t revision, enum kafka_error error,
                       struct instant now);

/* Makes a fresh membership what `value` describes, with whole sessions. Fails on nonsense. */
bool membership_restore(struct membership *membership, const struct membership_value *value,
                        struct instant now, struct error *err);

/*
 * Gives a fresh membership the idle consumers of `roster`, which it empties, and starts a
 * rebalance: none of them knows that it leads.
 */
void membership_adopt(struct membership *membership, struct roster *roster, int32_t generation,
                      struct instant now);
