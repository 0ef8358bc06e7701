/*
 * A leader's rules: where the high watermark stands, and who belongs in the ISR. Pure.
 *
 * The leader never changes the ISR itself. It makes one proposal at a time, which lives in its
 * followers' memberships, and ends only when a newer partition record arrives.
 */
#pragma once

#include "broker/partition/fetch_report.h"
#include "common/instant.h"

enum isr_membership {
    ISR_OUT,
    ISR_CLOSING, /* Out, and nearly caught up: the high watermark waits a moment for it. */
    ISR_JOINING, /* Proposed. The controller may have admitted and elected it already. */
    ISR_IN,
    ISR_LEAVING, /* Proposed. It counts until the controller has removed it. */
};

struct follower_progress {
    int32_t broker_id;
    enum isr_membership membership;

    bool has_fetched; /* In this leader epoch, and without diverging. */
    int64_t broker_epoch;
    int64_t sent_at_us; /* Of its last report. */
    int64_t probe;      /* The latest that it has echoed. */
    int64_t start_offset;
    int64_t durable_end;
    int64_t deleted_end; /* What it has durably deleted at a client's request. */

    /* The run named by `broker_epoch` is registered, and neither fenced nor shutting down. */
    bool is_eligible;
    int64_t joining_broker_epoch;

    /* Lag is the time for which it has been short of these, once the leader's end and probe. */
    int64_t target;
    int64_t target_probe;
    struct instant target_set_at;
    int64_t last_lag_ms; /* What it took to reach its last target. */

    /* It has come as near to the end of the log as it will. */
    bool is_close;
    struct instant close_since;

    /* How long it must stay close to be let in, after repeated removals for lag. */
    int64_t probation_ms;
    bool was_removed;
    struct instant removed_at;
};

struct leader {
    int64_t end_offset;
    int64_t durable_end;
    int64_t deleted_end;       /* Durable. A follower joins only when it has got as far. */
    int64_t heard_deleted_end; /* The highest that a follower has reported. */
    int64_t high_watermark;
    int64_t epoch_start;
    int64_t probe;
    int32_t min_isr;
    int64_t lag_max_ms;

    bool is_fresh;       /* Some member of the ISR may have no log yet. */
    bool is_established; /* The leader's own log is on disk. */
    bool is_syncing;     /* What was committed before this epoch may be in page caches only. */

    bool is_proposing;
    bool proposal_ends_fresh;
    bool proposal_ends_syncing;
    bool is_backing_off; /* After a refusal, until the next tick. */

    struct instant progress_at; /* When the ISR last changed, or a follower outside it gained. */

    struct follower_progress *followers;
    size_t follower_count;
};

struct leader_effects {
    bool watermark_moved;
    bool propose_isr;
};

/* A follower that nothing is known about, and that has from `now` to show itself. */
struct follower_progress leader_new_follower(const struct leader *leader, int32_t broker_id,
                                             struct instant now);

/* These take in a fact. Call leader_decide after any change of input. */
void leader_on_append(struct leader *leader, int64_t end_offset, struct instant now);
void leader_on_probe(struct leader *leader, int64_t probe, struct instant now);
void leader_on_fetch(struct leader *leader, struct follower_progress *follower,
                     struct fetch_report report, struct instant now);

/*
 * Restarts the followers' lag: the leader was stalled, so the time that passed is not their fault.
 */
void leader_forgive_lag(struct leader *leader, struct instant now);

struct leader_effects leader_decide(struct leader *leader, struct instant now);

/* The offset before which every replica that could take over has deleted; -1 if that is unknown. */
int64_t leader_agreed_deleted_end(const struct leader *leader);

/*
 * The latest probe that every replica which could take over has echoed, or 0. So no successor had
 * begun when that probe was made.
 */
int64_t leader_confirmed_probe(const struct leader *leader);

/* Whether its ISR is short and has stayed so with no follower gaining on it. */
bool leader_is_stranded(const struct leader *leader, struct instant now);

/* Whether time alone could change a decision. If not, the partition needs no timer. */
bool leader_needs_tick(const struct leader *leader);

/* The leader included. */
int32_t leader_committed_isr_size(const struct leader *leader);

/* Whether the open proposal has this follower in its ISR. */
bool leader_proposes(const struct follower_progress *follower);
