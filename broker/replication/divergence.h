/* Where a reader's log parts from its leader's, and what a follower may do about it. Pure. */
#pragma once

#include "storage/log/log.h"

/*
 * The leader's side. The reader's log ends at `fetch_offset`, in `last_epoch` (-1 if it is empty),
 * and `leaders` is what log_epoch_end says of that epoch in the leader's log.
 */
bool divergence_is_found(int64_t fetch_offset, int32_t last_epoch, struct epoch_end leaders,
                         int64_t leader_end_offset);

struct divergence {
    struct epoch_end leaders;
    int64_t own_epoch_end; /* Where `leaders.epoch` ends in the follower's log. */

    struct epoch_end own; /* The epoch of the follower's last record, or -1, and its log's end. */

    int64_t committed_end;   /* The high watermark that the follower knows, within its log. */
    int32_t committed_epoch; /* Of the last record before that; -1 if the log holds none. */
    int32_t lossy_epoch;
    int32_t doubtful_epoch;
};

enum repair_action {
    REPAIR_CUT,
    REPAIR_CUT_ASIDE, /* The records may be committed ones that an election lost. Keep a copy. */
    REPAIR_RESET,     /* The leader has nothing as old as the follower's log to compare with it. */
    REPAIR_REFUSE,    /* Committed records would go: this may be their last copy (KAFKA-3924). */
};

struct repair {
    enum repair_action action;
    int64_t offset;
};

/* One step. The follower then fetches again, and repeats until the logs agree. */
struct repair divergence_plan_repair(const struct divergence *divergence);
