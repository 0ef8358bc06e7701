/* libraft's header, and what the library needs from its user or does not export. */
#pragma once

#include <raft.h>

#include "common/bytes.h"

/* Memory that the library may free. Never NULL, even for a size of 0. */
void *libraft_alloc(size_t size) __attribute__((returns_nonnull));
struct raft_buffer libraft_copy(struct bytes bytes);

static inline struct bytes libraft_bytes(struct raft_buffer buffer)
{
    return bytes_at(buffer.base, buffer.len);
}

/* What is stored and sent of an entry. A barrier's buffer is uninitialised memory. */
struct bytes libraft_entry_data(const struct raft_entry *entry);

raft_index libraft_last_index(const struct raft *raft);

static inline bool libraft_has_applied_all(const struct raft *raft)
{
    return raft->last_applied == libraft_last_index(raft);
}

/* 0 if the entry is past the end of the log, or a snapshot has replaced it. */
raft_term libraft_term_at(const struct raft *raft, raft_index index);

/* NULL if it is past the end of the log, or a snapshot has replaced it. */
const struct raft_entry *libraft_entry_at(const struct raft *raft, raft_index index);

/*
 * Replaces the library's configuration with these ids and roles, unless it has them already, which
 * returns false. A leader keeps what it knows of those who stay. Not for a candidate.
 */
bool libraft_set_servers(struct raft *raft, const struct raft_server *servers, unsigned count);

/* How far a leader knows that server's log to match its own. 0 if it is not one of its servers. */
raft_index libraft_match_index(const struct raft *raft, raft_id id);

/* Whether a message is an AppendEntries or an InstallSnapshot. */
bool libraft_is_from_leader(const struct raft_message *message);

/* The sender's term. */
raft_term libraft_message_term(const struct raft_message *message);

/* The bytes of a message's entries or snapshot. */
size_t libraft_message_size(const struct raft_message *message);

/* Frees what a received message owns, in place of handing it to the library. */
void libraft_message_deinit(struct raft_message *message);

/* Drops the first `count` entries of a received AppendEntries, and changes nothing else in it. */
void libraft_drop_entries(struct raft_append_entries *append, unsigned count);

/* Frees a snapshot that came from libraft_alloc, and all that it owns. Accepts NULL. */
void libraft_snapshot_close(struct raft_snapshot **snapshot);
