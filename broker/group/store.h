/*
 * Keeps a group's records, apart from its offsets, in step with its members. One write is under way
 * at a time, so that a burst of changes shares the next.
 */
#pragma once

#include "broker/coordinator/shard.h"
#include "broker/group/call.h"

struct group;

/* What a list of groups says of one. */
struct group_headline {
    const char *state; /* NULL if the group is not listed. */
    bool has_consumers;
};

struct group_store {
    struct group_headline headline; /* Of a group with the consumer protocol: as it is stored. */
    bool has_picture;               /* The log may hold a record of the classic membership. */
    bool owes_deletion;             /* Its records must go. */
    bool keeps_date; /* But for a picture without members, which tells when the last one went. */
    struct map discards; /* The keys of consumers' records that must go with the next write. */

    /* The write that is under way. */
    bool is_busy;
    bool drops_picture;
    struct map discarding;
    struct group_headline next_headline;
    int64_t revision; /* Of the classic membership, if it holds that; or 0. */
    struct shard_write write;
    struct task written;

    struct list calls;      /* They wait for that write. */
    struct list next_calls; /* They wait for the one after. */
    struct timer rest;      /* After a failure. */
};

void store_init(struct group *group);

/* Waiting calls get NOT_COORDINATOR. */
void store_deinit(struct group *group);

/* After every change. Starts a write if there is something to store and none is under way. */
void store_advance(struct group *group);

/*
 * Answers `call` once the group as it is now has been stored, which may be at once. If that fails,
 * the call gets the error, and the store tries again later.
 */
void store_await(struct group *group, struct group_call *call);

/* Whether all that must be stored has been. */
bool store_is_current(const struct group *group);

/* Whether the log holds nothing of the group but offsets, and no write is under way. */
bool store_is_blank(const struct group *group);
