/*
 * The rules of Kafka's consumer protocol (KIP-848), for one group.
 *
 * The group's epoch rises whenever its members or their topics change. The coordinator then makes a
 * target assignment for that epoch, and each member moves to its part by itself, over its
 * heartbeats: it first gives up what it must, then takes the new epoch, and gets each new partition
 * once that has no other owner.
 *
 * Like those of membership.h, these steps touch no clock, log or connection. They fill a response
 * at once, and the driver holds it back until what they changed has been stored.
 */
#pragma once

#include "broker/coordinator/draft.h"
#include "broker/group/consumer/holdings.h"
#include "broker/group/consumer/subscription.h"
#include "broker/group/membership.h"
#include "broker/group/offsets.h"
#include "common/settings/settings.h"

enum assignor {
    ASSIGNOR_NONE,
    ASSIGNOR_UNIFORM,
    ASSIGNOR_RANGE,
};

/* The numbers are stored. */
enum consumer_state {
    CONSUMER_STABLE = 0,
    CONSUMER_REVOKING = 1, /* It has been told to give partitions up, and has not yet. */
    CONSUMER_AWAITING = 2, /* Others still own part of its target. */
};

/* In place of a member's epoch. */
enum {
    EPOCH_JOINING = 0,
    EPOCH_LEAVING = -1,
    EPOCH_AWAY = -2, /* A static member that has left, and keeps its place for a session. */
};

struct consumer {
    struct member *member; /* It has protocols if it speaks the classic one. */
    struct string rack;
    enum assignor assignor;
    struct subscription *subscription;
    struct viewer *viewer; /* NULL without a regular expression. */

    int32_t epoch;
    int32_t previous_epoch; /* The one that it has if it missed our last answer. */
    enum consumer_state state;
    struct holdings assigned;
    struct holdings revoking;
    struct holdings target;
    bool owes_receipt; /* It has been given partitions, and has not said what it owns since. */

    struct instant session_end;
    struct instant duty_end; /* For revoking or, in the classic protocol, to join or to sync. */

    struct list_node changed;
    unsigned changes;     /* enum consumer_record: those that must be stored. */
    int64_t naming_draft; /* If we made up its id: the draft after which it hears that. */
    bool is_recorded;     /* The log may hold its records. */
};

/* All are borrowed. */
struct consumer_group_parts {
    struct bytes id;
    const struct image *image;
    const struct settings *settings;
    const struct group_limits *limits;
    struct map *discards; /* Gets the keys of records that must be deleted. */
};

struct consumer_group {
    struct consumer_group_parts parts;
    int32_t epoch;
    int32_t target_epoch;
    struct roster roster;
    struct map subscriptions;
    struct map owners; /* By holding_key: the consumer that has it assigned or is revoking it. */
    size_t votes[ASSIGNOR_RANGE + 1];
    size_t reconciled_count; /* Of the members that are STABLE in the target's epoch. */

    int64_t topics_hash;
    size_t mention_count;       /* Of existing topics, over all subscriptions. */
    int64_t topics_version;     /* The subscription_image_version of the last look at them. */
    bool is_surveyed;           /* That look is over. */
    struct instant next_target; /* None is made before. */
    struct instant last_change;
    const char *rebalance_reason;

    struct list changed; /* struct consumer */
    int64_t draft_count;
    bool has_new_epoch;
    bool has_new_target_epoch;
};

struct heartbeat_call {
    struct group_call call;
    const struct consumer_group_heartbeat_request *in;
    struct consumer_group_heartbeat_response *out;
    struct bytes client_id;
    struct bytes client_host;
    struct asker asker;
    struct bytes member_id; /* Made up, if an old version joins without one. */
};

struct consumer_group *consumer_group_open(const struct consumer_group_parts *parts);
void consumer_group_close(struct consumer_group **group); /* Accepts NULL. */

/* As Kafka spells them. ASSIGNOR_NONE has a null name. */
const char *consumer_group_state_name(const struct consumer_group *group);
struct bytes assignor_name(enum assignor assignor);

/* The one that most members ask for, or else the default. */
enum assignor consumer_group_assignor(const struct consumer_group *group);

static inline bool consumer_is_classic(const struct consumer *consumer)
{
    return consumer->member->protocols.count > 0;
}

static inline bool consumer_group_is_stable(const struct consumer_group *group)
{
    return group->epoch == group->target_epoch &&
           group->reconciled_count == group->roster.members.count;
}

/* Gives `error`, having put the message into the call's response. */
#define HEARTBEAT_REFUSE(heartbeat, error, ...)                                                    \
    ((heartbeat)->out->error_message = arena_format((heartbeat)->call.arena, __VA_ARGS__), (error))

/* Refuses what no group would take. */
enum kafka_error heartbeat_check(struct heartbeat_call *call, const struct settings *settings);

/* Whether a roster of either protocol has room for the checked call's member. */
enum kafka_error heartbeat_check_room(struct heartbeat_call *call, const struct roster *roster,
                                      const struct group_limits *limits);

/* Takes a checked call. */
enum kafka_error consumer_group_heartbeat(struct consumer_group *group, struct heartbeat_call *call,
                                          struct instant now);

/* The classic protocol, for members that are still to move, or have moved back. */
enum kafka_error consumer_group_join(struct consumer_group *group, struct join_call *join,
                                     struct instant now);
enum kafka_error consumer_group_sync(struct consumer_group *group, struct sync_call *sync,
                                     struct instant now);
enum kafka_error consumer_group_classic_heartbeat(struct consumer_group *group,
                                                  const struct member_claim *claim,
                                                  struct instant now);

/* With an empty `member_id`, the static member goes whatever its id is. */
enum kafka_error consumer_group_leave(struct consumer_group *group, struct bytes member_id,
                                      struct bytes instance_id, struct instant now);

/* An older epoch will do for partitions that the member has had ever since. */
enum kafka_error consumer_group_permit_commit(const struct consumer_group *group,
                                              const struct member_claim *claim,
                                              const struct offset_entry *entries, size_t count);
enum kafka_error consumer_group_permit_fetch(const struct consumer_group *group,
                                             const struct member_claim *claim);

/* When consumer_group_expire next has something to do, or NEVER. */
struct instant consumer_group_deadline(const struct consumer_group *group);
void consumer_group_expire(struct consumer_group *group, struct instant now);

/* Whether all its members speak the classic protocol, and it may become a classic group. */
bool consumer_group_wants_downgrade(const struct consumer_group *group);

/* Storing */

bool consumer_group_has_changes(const struct consumer_group *group);

/* Adds the records that have changed. They must follow the tombstones of the discards. */
void consumer_group_draft(struct consumer_group *group, int64_t wall_ms, struct draft *draft);

/* The next draft holds everything. */
void consumer_group_change_all(struct consumer_group *group);

/* The last draft may not have been stored, and the calls that waited for it have been refused. */
void consumer_group_draft_failed(struct consumer_group *group, struct instant now);

/* Adds the keys of all its records to the discards. */
void consumer_group_discard(struct consumer_group *group);

/* Whether a record's key, which starts with this version, is of a group with this protocol. */
bool consumer_group_has_key_kind(int16_t kind);

/*
 * Makes a fresh group what `records` describe, with whole sessions. They are each a struct string,
 * by key. Sets `*wall_ms` to when its last member went, if none is left. Fails on nonsense.
 */
bool consumer_group_restore(struct consumer_group *group, const struct map *records,
                            struct instant now, int64_t *wall_ms, struct error *err);
