/* libraft's `raft_fsm`, over the quorum's listener. It also decides when to take snapshots. */
#pragma once

#include "controller/quorum/libraft.h"
#include "controller/quorum/quorum.h"

struct machine {
    struct raft_fsm methods;
    struct raft *raft;
    const struct quorum_listener *listener;
    unsigned interval_entries;

    size_t applied_bytes; /* Since the last snapshot. */
    size_t snapshot_bytes;
    unsigned recent_entries; /* The last few applied, whose sizes add up to `recent_bytes`. */
    size_t recent_bytes;
    struct raft_buffer snapshot; /* While it is being stored. */

    /* After a failure nothing more is applied, and no snapshot is taken. */
    bool has_failed;
    struct error failure;
};

/* Before raft_init, to which `methods` goes. Borrows `raft` and `listener`. */
void machine_init(struct machine *machine, struct raft *raft,
                  const struct quorum_listener *listener, unsigned interval_entries);

/* Whether the listener can read the entries or the snapshot that a received message carries. */
bool machine_can_read(const struct machine *machine, const struct raft_message *message,
                      struct error *err);
