#include "controller/quorum/guard.h"

/*
 * The library takes an entry that its snapshot has replaced for one that it lacks, and appends it
 * at the end of its log. Every leader has the committed entries, so the message can start after
 * them. False if it disagrees about the last one, at which the library would shut down.
 */
static bool skip_committed(const struct raft *raft, struct raft_append_entries *append)
{
    if (append->prev_log_index > raft->commit_index) {
        return true;
    }
    const raft_term committed_term = libraft_term_at(raft, raft->commit_index);
    const raft_index overlap = raft->commit_index - append->prev_log_index;
    if (overlap <= append->n_entries) {
        const raft_term term =
            overlap == 0 ? append->prev_log_term : append->entries[overlap - 1].term;
        if (term != committed_term) {
            return false;
        }
    }
    libraft_drop_entries(append, (unsigned)MIN(overlap, append->n_entries));
    append->prev_log_index = raft->commit_index;
    append->prev_log_term = committed_term;
    return true;
}

static bool guard_append(struct guard *guard, const struct raft *raft,
                         struct raft_append_entries *append)
{
    if (!skip_committed(raft, append)) {
        return false;
    }
    guard->matched_index = append->prev_log_index + append->n_entries;

    /* The library commits up to the end of its own log, though that may be a stale tail. */
    append->leader_commit = MIN(append->leader_commit, guard->matched_index);
    return true;
}

static bool guard_snapshot(struct guard *guard, const struct raft *raft,
                           struct raft_install_snapshot *snapshot)
{
    guard->matched_index = snapshot->last_index;
    guard->snapshot_term = snapshot->last_term;

    const raft_term own_term = libraft_term_at(raft, snapshot->last_index);
    if (own_term == 0 || own_term == snapshot->last_term) {
        return true;
    }

    /*
     * The library takes an entry of a later term for a match, though a deposed leader wrote it. It
     * would acknowledge the snapshot, keep its log, and never catch up. So it is shown a term that
     * is later still, until guard_installing.
     */
    snapshot->last_term = own_term + 1;
    return snapshot->last_index > raft->commit_index;
}

void guard_installing(const struct guard *guard, struct raft *raft, struct raft_snapshot *snapshot)
{
    snapshot->term = guard->snapshot_term;
    raft->log.snapshot.last_term = guard->snapshot_term;
}

bool guard_incoming(struct guard *guard, const struct raft *raft, struct raft_message *message)
{
    *guard = (struct guard){0};
    if (!libraft_is_from_leader(message)) {
        return true;
    }
    const raft_term term = libraft_message_term(message);
    if (term < raft->current_term) {
        return true; /* It is only answered, and shows nothing about this log. */
    }
    if (term == raft->current_term && raft->state == RAFT_LEADER) {
        return false;
    }
    return message->type == RAFT_IO_APPEND_ENTRIES
               ? guard_append(guard, raft, &message->append_entries)
               : guard_snapshot(guard, raft, &message->install_snapshot);
}

void guard_outgoing(const struct guard *guard, const struct raft *raft,
                    struct raft_message *message)
{
    /* The library acknowledges its whole log, with any stale tail that the leader has not seen. */
    if (message->type == RAFT_IO_APPEND_ENTRIES_RESULT) {
        struct raft_append_entries_result *result = &message->append_entries_result;
        if (result->rejected == 0) {
            result->last_log_index = MIN(result->last_log_index, guard->matched_index);
        }
    }

    /*
     * The library answers a pre-vote in the candidate's own term. A candidate with the best log and
     * an old term would never learn of the newer one, and nobody could win.
     */
    if (message->type == RAFT_IO_REQUEST_VOTE_RESULT) {
        struct raft_request_vote_result *result = &message->request_vote_result;
        result->term = MAX(result->term, raft->current_term);
    }
}
