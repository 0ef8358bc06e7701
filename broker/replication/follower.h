/* What a follower does to its log with each answer from its leader. Loop thread only. */
#pragma once

#include "broker/partition/partition.h"
#include "protocol/internal/replica_fetch.h"

enum follow_step {
    FOLLOW_ON,       /* The stream goes on. */
    FOLLOW_RESTART,  /* Start a new stream, once the log is not busy. */
    FOLLOW_LATER,    /* Start a new stream after a pause. */
    FOLLOW_WITHDRAW, /* The same, and that stream takes back all that has been confirmed. */
    FOLLOW_HALT,     /* Do nothing more in this leader epoch. */
};

/* `answer` belongs to the partition's current stream. Nothing in it is trusted. */
enum follow_step follower_take(struct partition *partition,
                               const struct replica_fetch_response_partition *answer,
                               struct diag *diag);
