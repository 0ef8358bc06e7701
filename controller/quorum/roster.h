/*
 * Who the voters are. The set of ids is fixed at the first start. Addresses stay out of Raft's
 * configuration, so a voter may move.
 */
#pragma once

#include "common/settings/settings.h"
#include "common/uuid.h"
#include "controller/quorum/libraft.h"

/* The log's first entry, the same on every voter, is the roster. No later one changes it. */
#define ROSTER_INDEX 1

struct seat {
    int32_t id;
    struct address address;
    struct uuid disk_id; /* The disk it was first seen with; none until then. */
};

struct roster {
    ARRAY_OF(struct seat); /* Sorted by id. */
    struct seat *own;
    struct string ids; /* Such as "1,2,3". */
};

/* Fails unless this node is one of the voters. */
bool roster_init(struct roster *roster, const struct settings *settings, struct uuid own_disk_id,
                 struct error *err);
void roster_deinit(struct roster *roster);

/* NULL if there is no such voter. */
struct seat *roster_find(const struct roster *roster, int64_t id);

/* From 0, in the order of ids. */
size_t roster_rank(const struct roster *roster, const struct seat *seat);

/* The caller closes it. */
struct raft_configuration roster_configuration(const struct roster *roster);

/* A node's id may be 0, which to libraft means nobody. */
static inline raft_id raft_id_of(int32_t voter_id)
{
    return (raft_id)voter_id + 1;
}

static inline int32_t voter_id_of(raft_id id)
{
    return (int32_t)(id - 1);
}
