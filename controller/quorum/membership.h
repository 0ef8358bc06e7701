/*
 * Who votes: the founding of a quorum, the roster in force, and its changes. Loop thread only.
 *
 * libraft's own changes of configuration are not used, since 0.15.0 rolls them back wrongly. A
 * roster is an ordinary entry to it. The newest in the log is in force, committed or not, and the
 * library is told the voters afresh after each input. One voter comes or goes at a time.
 */
#pragma once

#include "controller/quorum/io.h"
#include "controller/quorum/machine.h"

struct membership {
    /* Borrowed. */
    struct loop *loop;
    const struct settings *settings;
    struct raft *raft;
    const struct machine *machine;
    struct peers *peers;
    struct io *io;

    struct seat own;
    struct roster roster;     /* In force. */
    int64_t reported_version; /* Of the last committed one that the operator was told of. */

    /* A leader's plans, which end with its lead. */
    raft_id recruit;    /* Is sent the log without a vote, until it has caught up. */
    struct roster next; /* Empty unless it waits to be appended. */
    struct raft_apply request;
    bool must_step_aside;
};

/* Once the library has started. */
void membership_start(struct membership *membership, struct io *io);

/* Brings the roster and the library's voters in line with the log. Call it after every input. */
void membership_follow_log(struct membership *membership);

/* Anybody may be asked for a vote or sent entries, but only a voter stands for election. */
bool membership_is_voter(const struct membership *membership);

/* Gives the library one input, if the founding, a candidacy or a change calls for one. */
bool membership_feed(struct membership *membership);

/* For a leader that has committed in its term. See quorum_add and quorum_remove. */
enum quorum_change membership_add(struct membership *membership, int32_t node_id,
                                  struct error *err);
enum quorum_change membership_remove(struct membership *membership, int32_t node_id,
                                     struct error *err);

void membership_describe(const struct membership *membership, struct arena *arena,
                         struct quorum_view *view);

/* For a leader. */
void membership_describe_progress(const struct membership *membership,
                                  struct quorum_progress *progress);
