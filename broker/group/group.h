/*
 * One group on its coordinator: its members, its offsets, and the driver that carries out what the
 * rules of membership.h decide. Loop thread only.
 */
#pragma once

#include "broker/group/membership.h"
#include "broker/group/offsets.h"
#include "broker/group/store.h"

/* The groups whose ids hash to one partition of the offsets topic. */
struct group_table {
    struct loop *loop;
    const struct settings *settings;
    const struct image *image;
    struct shard *shard;
    struct membership_limits limits;
    struct map groups; /* By id. */
};

struct group {
    struct string id;
    struct membership membership;
    struct offsets offsets;
    int64_t emptied_wall_ms; /* When its last member went; 0 if it never had one. */

    /* The rest is the driver's. */
    struct group_table *table;
    struct group_store store;
    struct timer deadline;
    struct timer sweep;
    bool had_members;
    int32_t reported_generation;
};

/* Adds an empty group to `table`, unless it has one of that id. */
struct group *group_obtain(struct group_table *table, struct bytes id);

bool group_has_members(const struct group *group);

/* Leaves a group without members as if it had never had any, and has its records deleted. */
void group_forget_members(struct group *group);

/*
 * Call it after each step of the membership and each change of the offsets. It closes a group that
 * holds nothing and has no record, so do not use `group` afterwards.
 */
void group_settle(struct group *group);

/* Takes it out of its table. Waiting calls get NOT_COORDINATOR. */
void group_close(struct group **group);
