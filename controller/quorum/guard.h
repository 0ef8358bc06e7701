/*
 * Corrections to the messages that libraft 0.15.0 takes and gives, for faults of its own.
 * docs/quorum.md lists them, with the guards that are a matter of order and lie elsewhere.
 */
#pragma once

#include "controller/quorum/libraft.h"

/* What the message being handled has shown. One is handled to its end before the next begins. */
struct guard {
    raft_index matched_index; /* This log equals the sender's through here, if it is accepted. */
    raft_term snapshot_term;  /* An InstallSnapshot's `last_term`, as it was sent. */
};

/* False if `message` contradicts what is committed, so that the library must not see it. */
bool guard_incoming(struct guard *guard, const struct raft *raft, struct raft_message *message);

/* When the library asks for a leader's snapshot to be stored. */
void guard_installing(const struct guard *guard, struct raft *raft, struct raft_snapshot *snapshot);

void guard_outgoing(const struct guard *guard, const struct raft *raft,
                    struct raft_message *message);
