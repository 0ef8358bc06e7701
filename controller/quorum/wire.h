/*
 * Between libraft's messages and those of messages.schema. libraft trusts what it is given, so
 * reading refuses whatever no correct voter could have sent.
 */
#pragma once

#include "controller/quorum/messages.h"
#include "controller/quorum/roster.h"
#include "net/link.h"

/* An AppendEntries is cut to about 4 MiB, or one entry, and a snapshot goes in such pieces. */
void wire_send(struct link *link, struct quorum_sender sender, const struct raft_message *message);

/* On success, these fill all of `out` but its sender, and the caller owns its contents. */
bool wire_read_vote(const struct quorum_vote_request *in, struct raft_message *out);
bool wire_read_vote_result(const struct quorum_vote_result_request *in, struct raft_message *out);
bool wire_read_append(const struct quorum_append_request *in, struct raft_message *out);
bool wire_read_append_result(const struct quorum_append_result_request *in,
                             struct raft_message *out);

/* The pieces of one sender's snapshot so far. Zeroed is empty. */
struct snapshot_assembly {
    int64_t last_index;
    struct buffer data;
};

/* Leaves `out` alone until a snapshot's last piece. */
bool wire_read_snapshot(const struct quorum_snapshot_request *in,
                        struct snapshot_assembly *assembly, struct raft_message *out);
