/*
 * libraft's `raft_fsm`: the roster, and the state of the quorum's listener. It also decides when to
 * take snapshots.
 */
#pragma once

#include "controller/quorum/quorum.h"
#include "controller/quorum/roster.h"

/* The first byte of a command in the log. These numbers are stored. */
enum entry_kind {
    ENTRY_OF_LISTENER = 1,
    ENTRY_OF_ROSTER = 2,
};

struct machine {
    struct raft_fsm methods;
    struct raft *raft;
    const struct quorum_listener *listener;
    unsigned interval_entries;
    struct roster roster; /* The last that was applied. */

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

/* These three give memory that the library frees. */
struct raft_buffer machine_wrap_entry(struct bytes entry);
struct raft_buffer machine_wrap_roster(const struct roster *roster);

/* A snapshot of `roster`, and of a listener that has applied nothing yet. */
struct raft_buffer machine_first_snapshot(const struct machine *machine,
                                          const struct roster *roster);

/* The last in the log, whether or not it is committed. */
void machine_find_newest_roster(const struct machine *machine, struct roster *roster);

/* Whether the entries or the snapshot that a received message carries could be applied. */
bool machine_can_read(const struct machine *machine, const struct raft_message *message,
                      struct error *err);
