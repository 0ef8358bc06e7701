/* What the steps of consumer_group.h share. For those steps, and for migration.c. */
#pragma once

#include "broker/group/consumer/consumer_group.h"

enum consumer_record {
    RECORD_PROFILE = 1,
    RECORD_TARGET = 2,
    RECORD_PROGRESS = 4,
    ALL_RECORDS = 7,
};

/* What a member says about itself. Null, -1 and ASSIGNOR_NONE keep what it has said before. */
struct consumer_profile {
    struct bytes group_id;
    struct bytes client_id;
    struct bytes client_host;
    struct bytes rack;
    int32_t rebalance_timeout_ms;
    enum assignor assignor;
    struct string_array names;
    struct bytes regex;
    struct asker asker; /* Whose rights bound what `regex` finds. Each profile replaces it. */

    /* Only in the classic protocol. Each profile replaces these. */
    int32_t session_timeout_ms;
    struct join_group_request_protocol_array protocols;
};

/* ASSIGNOR_NONE unless the settings offer one of that name. */
enum assignor assignor_named(const struct settings *settings, struct bytes name);

/* NULL for NULL. */
static inline struct consumer *consumer_of(const struct member *member)
{
    return member != NULL ? member->consumer : NULL;
}

/* Members */

/* For a member of the group's roster. It starts out joining, and subscribed to nothing. */
struct consumer *consumer_attach(struct consumer_group *group, struct member *member);

/* Frees the consumer and its partitions, but leaves its member in the roster. */
void consumer_detach(struct consumer_group *group, struct consumer *consumer);

/*
 * Gives the consumer that joins as `id`: the static one that it replaces, the one that has the id,
 * or a new one.
 */
struct consumer *consumer_admit(struct consumer_group *group, struct bytes id,
                                struct bytes instance_id, struct instant now);

/* The one that consumer_admit would give, or NULL for a new one. */
struct consumer *consumer_foresee(const struct consumer_group *group, struct bytes id,
                                  struct bytes instance_id);

void consumer_remove(struct consumer_group *group, struct consumer *consumer, const char *reason,
                     struct instant now);

/*
 * Whether the group has room for the subscription of `profile`. `consumer` is NULL for a new one.
 */
bool consumer_may_subscribe(const struct consumer_group *group, const struct consumer *consumer,
                            const struct consumer_profile *profile);

/* What `consumer`, which may be NULL, would weigh in the roster with `profile`. */
size_t consumer_weigh(const struct consumer *consumer, struct bytes id, struct bytes instance_id,
                      const struct consumer_profile *profile);

/* Gives whether the group needs a new target for it. */
bool consumer_describe(struct consumer_group *group, struct consumer *consumer,
                       const struct consumer_profile *profile);

/* Reads the subscription out of a classic member's first protocol. False if there is none. */
bool consumer_read_classic(struct consumer_profile *profile, const struct image *image,
                           struct arena *arena, struct holdings *owned);

void consumer_renew_session(struct consumer_group *group, struct consumer *consumer,
                            struct instant now);

/* It is removed at `end`, which may be NEVER, unless this is called again. */
void consumer_set_duty(struct consumer_group *group, struct consumer *consumer, struct instant end);

void consumer_note_change(struct consumer_group *group, struct consumer *consumer,
                          unsigned records);

/* Its id is of our making. Unless the next draft is stored, it never hears it, and is removed. */
void consumer_await_naming(const struct consumer_group *group, struct consumer *consumer);

/* Adds the keys of its records to the discards. */
void consumer_discard(struct consumer_group *group, struct consumer *consumer);

/* The target */

/* The target is out of date. */
void target_outdate(struct consumer_group *group, const char *reason, struct instant now);

/* Follows the image's topics, and makes a new target if one is needed and due. */
void target_refresh(struct consumer_group *group, struct instant now);

/* Reconciling */

/* Every change of a consumer's epoch or state is made here. */
void reconcile_set(struct consumer_group *group, struct consumer *consumer, int32_t epoch,
                   enum consumer_state state);

/* Makes it the owner of `holding`, and pushes that to `list`: its assigned or its revoking. */
void reconcile_grant(struct consumer_group *group, struct consumer *consumer, struct holdings *list,
                     struct holding holding);

/* Empties `list`. Those partitions have no owner now. */
void reconcile_release(struct consumer_group *group, struct holdings *list);

/* Whether part of its target that it lacks has no owner. */
bool reconcile_can_gain(const struct consumer_group *group, const struct consumer *consumer);

/*
 * Moves it as far towards its target as is safe. `owned` is what it says that it has, or NULL if it
 * does not say. Gives whether its assigned partitions changed.
 */
bool reconcile(struct consumer_group *group, struct consumer *consumer,
               const struct holdings *owned, struct instant now);
