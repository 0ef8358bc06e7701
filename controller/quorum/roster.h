/*
 * Who the voters are. A plain value, which the log and its snapshots carry.
 *
 * Raft knows a voter by its member id, which is drawn at random when its database is made. So a
 * controller that has lost its Raft state is a stranger, whatever its node id and its address.
 */
#pragma once

#include "common/address.h"
#include "common/buffer.h"
#include "controller/quorum/libraft.h"

#define ROSTER_MAX_SEATS 9

/* Every log begins with a snapshot at this index and in this term, which holds the first roster. */
#define FOUNDING_INDEX 1
#define FOUNDING_TERM 1

struct seat {
    int32_t node_id;
    raft_id member_id;
    struct address address;
};

/* Zeroed is that of a controller which has no log yet. */
struct roster {
    raft_id quorum_id; /* The founder's member id, which tells one history from another. */
    int64_t version;   /* 1 at the founding, and one more with each change. */
    struct seat items[ROSTER_MAX_SEATS]; /* Sorted by node id. */
    size_t count;
};

/* NULL if there is no such voter. */
const struct seat *roster_find_node(const struct roster *roster, int32_t node_id);
const struct seat *roster_find_member(const struct roster *roster, raft_id member_id);

/* There must be room, and neither of the seat's ids may be taken. */
void roster_seat(struct roster *roster, const struct seat *seat);
void roster_unseat(struct roster *roster, int32_t node_id);

/* Adds the node ids, such as "1,2,3". */
void roster_format(const struct roster *roster, struct buffer *out);

void roster_encode(const struct roster *roster, struct buffer *out);

/* Takes a roster off the front of `*rest`. Refuses one that no correct leader would have made. */
bool roster_decode(struct bytes *rest, struct roster *roster, struct error *err);
