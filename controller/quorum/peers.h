/*
 * The other voters: a link to each, and the routes by which their messages arrive. Loop thread
 * only. Any message may be lost, which Raft tolerates.
 *
 * A voter is heard only while it has the same roster as this one, and the disk that it was first
 * seen with: one that was formatted again has forgotten its votes and its log.
 */
#pragma once

#include "controller/quorum/roster.h"
#include "net/server.h"

struct peers;

struct peers_listener {
    /* Takes over what `message` owns. */
    void (*received)(void *context, const struct raft_message *message);

    /* The seat has just got its disk id. Comes before that voter's first message. */
    void (*met)(void *context, const struct seat *seat);

    /* Nothing listens at that voter's address. Repeats for as long as that holds. */
    void (*refused)(void *context, const struct seat *seat);
    void *context;
};

/* Borrows `roster`, and adds routes to `server`, which must be closed first. */
struct peers *peers_open(struct loop *loop, struct roster *roster, const struct cluster_key *key,
                         struct server *server, struct peers_listener listener);
void peers_close(struct peers **peers); /* Accepts NULL. */

/* Encodes `message` now. False if it was dropped, because the link is down or backed up. */
bool peers_send(struct peers *peers, const struct raft_message *message);

/* Tells the operator why a voter's message was ignored. Voters repeat themselves, so not always. */
void peers_complain(struct peers *peers, int32_t voter_id, const char *fault);

/* Whether that voter has been heard in the last `span_ms`. */
bool peers_heard_within(const struct peers *peers, int32_t voter_id, int64_t span_ms);
