/*
 * A voter's durable state: its term and vote, its log, its snapshot and the roster. These calls
 * block, and one thread at a time may make them. docs/quorum.md describes the stored format.
 */
#pragma once

#include "controller/quorum/roster.h"
#include "platform/file.h"

struct database;

/* In libraft's memory, ready to be handed over. */
struct stored_state {
    raft_term term;
    raft_id vote;
    struct raft_snapshot *snapshot; /* NULL if there is none. */
    raft_index first_index;
    struct raft_entry *entries;
    size_t entry_count;
};

void stored_state_deinit(struct stored_state *state);

/*
 * Loads `state`, and the disk ids of `roster`. A folder that has never had Raft state starts with
 * the roster as its first entry. Refuses a database that is lost, damaged, of a newer format, or
 * made for other voters. Borrows `dir` and `roster`.
 */
struct database *database_open(struct loop *loop, struct dir *dir, struct roster *roster,
                               struct stored_state *state, struct error *err);
void database_close(struct database **database); /* Accepts NULL. */

/* Changes are made between these two, and become durable together or not at all. */
void database_begin(struct database *database);
bool database_commit(struct database *database, struct error *err);

void database_put_vote(struct database *database, raft_term term, raft_id vote);
void database_put_disk_id(struct database *database, int32_t voter_id, struct uuid disk_id);
void database_put_entry(struct database *database, raft_index index,
                        const struct raft_entry *entry);

/* Removes the entries in [from, to). */
void database_remove_entries(struct database *database, raft_index from, raft_index to);

#define DATABASE_INDEX_END ((raft_index)INT64_MAX)

/* Replaces any earlier one. */
void database_put_snapshot(struct database *database, const struct raft_snapshot *snapshot);

/* NULL if there is none. If it cannot be read, the commit fails too. */
struct raft_snapshot *database_get_snapshot(struct database *database);
