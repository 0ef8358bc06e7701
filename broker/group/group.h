/*
 * One group on its coordinator: its members, its offsets, and the driver that carries out what the
 * rules of its protocol decide. Loop thread only.
 */
#pragma once

#include "broker/group/consumer/consumer_group.h"
#include "broker/group/store.h"
#include "broker/partition/waitlist.h"

/* The groups whose ids hash to one partition of the offsets topic. */
struct group_table {
    struct loop *loop;
    const struct settings *settings;
    const struct image *image;
    struct shard *shard;
    struct group_limits limits;
    struct group_limits consumer_limits;
    struct map groups; /* By id. */
};

struct group {
    struct string id;
    struct membership membership;     /* The classic protocol's. */
    struct consumer_group *consumers; /* If set, it has that protocol, and `membership` is clear. */
    struct offsets offsets;
    struct waitlist markers; /* Woken when a transaction's offsets are resolved, or it closes. */
    int64_t emptied_wall_ms; /* When its last member went; 0 if it never had one. */

    /* The rest is the driver's. */
    struct group_table *table;
    struct group_store store;
    struct timer deadline;
    struct timer sweep;
    size_t weight; /* As the budget has it. */
    bool had_members;
    int32_t reported_generation;
};

/* Adds an empty group to `table`, unless it has one of that id. */
struct group *group_obtain(struct group_table *table, struct bytes id);

bool group_has_members(const struct group *group);

/* False for one that has just been added, or is about to be closed. */
bool group_exists(const struct group *group);

/* Gives the group the consumer protocol. The caller deals with any classic members. */
void group_open_consumers(struct group *group);

/* Gives it the classic protocol again. Its records go with the next ones that are stored. */
void group_close_consumers(struct group *group);

/* Wakes the calls that the classic membership has answered, and clears it. */
void group_clear_membership(struct group *group);

/* Leaves a group without members as if it had never had any, and has its records deleted. */
void group_forget_members(struct group *group);

/*
 * Call it after each step of the membership and each change of the offsets. It closes a group that
 * holds nothing and has no record, so do not use `group` afterwards.
 */
void group_settle(struct group *group);

/* Takes it out of its table. Waiting calls get NOT_COORDINATOR. */
void group_close(struct group **group);
