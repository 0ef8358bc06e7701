/*
 * The other controllers: a link to each, and the routes by which their messages arrive. Loop thread
 * only. Any message may be lost, which Raft tolerates.
 *
 * There is a link to each address in the settings or the roster, and to each that a controller has
 * lately given as its own. So a voter may move, and one that is behind can answer a leader that it
 * has never heard of. A Raft message names the member that it is for, and nobody else takes it.
 */
#pragma once

#include "common/settings/settings.h"
#include "controller/quorum/roster.h"
#include "net/server.h"

struct peers;

struct peers_listener {
    /* Takes over what `message` owns. */
    void (*received)(void *context, const struct raft_message *message);

    /* A controller has greeted this one, or has been greeted by it. */
    void (*greeted)(void *context);

    /* Nothing listens where that member did. Repeats for as long as that holds. */
    void (*refused)(void *context, raft_id member_id);
    void *context;
};

/* All are borrowed, and the last three are read as they change. */
struct peers_options {
    struct loop *loop;
    const struct settings *settings;
    struct keyring *keyring;
    struct server *server; /* Gets routes, and must be closed first. */
    struct peers_listener listener;
    const struct seat *own;
    const struct roster *roster;
    const raft_term *term;
};

struct peers *peers_open(const struct peers_options *options);
void peers_close(struct peers **peers); /* Accepts NULL. */

/* Opens and closes links, and repeats greetings. Call it at each tick, and for each new roster. */
void peers_tend(struct peers *peers);

/* Encodes `message` now. False if it was dropped, because the link is down or backed up. */
bool peers_send(struct peers *peers, const struct raft_message *message);

/* Tells the operator why a member's message was ignored. They repeat themselves, so not always. */
void peers_complain(struct peers *peers, raft_id member_id, const char *fault);

/* The controllers that have spoken in the last `span_ms`, voters or not, as they last did. */
struct callers {
    struct seat items[2 * ROSTER_MAX_SEATS];
    size_t count;
};

void peers_list_callers(const struct peers *peers, int64_t span_ms, struct callers *callers);

/* The member's last message showed that it had all of this controller's log. */
void peers_note_caught_up(struct peers *peers, raft_id member_id);

/* How long ago a member last spoke, and last was caught up. INT64_MAX if that is not known. */
struct contact {
    int64_t silent_ms;
    int64_t behind_ms;
};

struct contact peers_contact(const struct peers *peers, raft_id member_id);

/* Where the seat's member was last heard from, or else what the seat says. */
const struct address *peers_locate(const struct peers *peers, const struct seat *seat);

/*
 * Fills `founder` if the controller with that node id is connected, and has said that it is blank
 * and that its settings name the same ids as this one's.
 */
bool peers_find_founder(const struct peers *peers, int32_t node_id, struct seat *founder);
