/*
 * A controller's durable state: its member id, its term and vote, its log and its snapshot. These
 * calls block, and one thread at a time may make them. docs/quorum.md describes the stored format.
 */
#pragma once

#include "controller/quorum/libraft.h"
#include "platform/file.h"

struct database;

/* Stored with every commit. */
struct standing {
    raft_id member_id;
    raft_term term;
    raft_id vote;
    raft_index end_index; /* Of the log. */
};

/* In libraft's memory, ready to be handed over. */
struct stored_state {
    struct standing standing;
    struct raft_snapshot *snapshot; /* NULL if there is none. */
    raft_index first_index;
    struct raft_entry *entries;
    size_t entry_count;
};

void stored_state_deinit(struct stored_state *state);

/*
 * Loads `state`. A folder that has never had Raft state gets a new member id, and an empty log in
 * term 0. Refuses a database that is lost, damaged or of a newer format. Borrows `dir`.
 */
struct database *database_open(struct loop *loop, struct dir *dir, struct stored_state *state,
                               struct error *err);
void database_close(struct database **database); /* Accepts NULL. */

/* Changes are made between these two, and become durable together or not at all. */
void database_begin(struct database *database);
bool database_commit(struct database *database, struct standing standing, struct error *err);

void database_put_entry(struct database *database, raft_index index,
                        const struct raft_entry *entry);

/* Removes the entries in [from, to). */
void database_remove_entries(struct database *database, raft_index from, raft_index to);

#define DATABASE_INDEX_END ((raft_index)INT64_MAX)

/* Replaces any earlier one. */
void database_put_snapshot(struct database *database, const struct raft_snapshot *snapshot);

/* NULL if there is none. If it cannot be read, the commit fails too. */
struct raft_snapshot *database_get_snapshot(struct database *database);
