/*
 * One group on its coordinator: its members, its offsets, and the driver that carries out what the
 * rules of membership.h decide. Loop thread only.
 */
#pragma once

#include "broker/coordinator/shard.h"
#include "broker/group/membership.h"
#include "broker/group/offsets.h"

/* The groups whose ids hash to one partition of the offsets topic. */
struct group_table {
    struct loop *loop;
    const struct image *image;
    struct shard *shard;
    struct membership_limits limits;
    struct map groups; /* By id. */
};

struct group {
    struct string id;
    struct membership membership;
    struct offsets offsets;

    /* The rest is the driver's. */
    struct group_table *table;
    struct timer timer;
    bool is_vacant; /* Nobody is in it or invited, and `timer` runs to its next sweep. */
    int32_t reported_generation;

    /* One store at a time, so that a burst of changes to a large group shares a record. */
    int64_t storing_revision; /* 0 if none is under way. */
    struct shard_write store;
    struct task stored;
};

/* Adds an empty group to `table`, unless it has one of that id. */
struct group *group_obtain(struct group_table *table, struct bytes id);

/*
 * Call it after each step of the membership and each change of the offsets. It closes a group that
 * holds nothing and never has, so do not use `group` afterwards.
 */
void group_settle(struct group *group);

/* Takes it out of its table. Waiting calls get NOT_COORDINATOR. */
void group_close(struct group **group);
