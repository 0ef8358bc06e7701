/*
 * Bringing a decision's marker to each partition of its transaction. Loop thread only.
 *
 * It goes on for as long as it takes, at whoever leads, until each partition has committed the
 * marker, has seen a later epoch of the producer, or has been deleted.
 */
#pragma once

#include "broker/txn/post/letter.h"
#include "protocol/marker.h"

/* Embedded in its transaction, which cancels it before going away. Zeroed is idle. */
struct marker_delivery {
    bool is_done;

    /* It is done because a partition knows a later coordinator, which takes over. */
    bool is_fenced;

    struct marker marker;
    struct task *wake;
    struct letter *letters;
    size_t count;
    size_t pending_count;
};

/*
 * Copies its arguments, and schedules `wake` when it is done. `metadata_version` is the highest of
 * those at which the partitions were added. One that is under way is cancelled first.
 */
void marker_delivery_start(struct marker_delivery *delivery, struct post *post,
                           const struct marker *marker, struct txn_partition_array partitions,
                           int64_t metadata_version, struct task *wake);

/* Whether the partition at that index of `partitions` may still lack the marker. */
bool marker_delivery_awaits(const struct marker_delivery *delivery, size_t index);

/* Safe to repeat. One that is done holds nothing. */
void marker_delivery_cancel(struct marker_delivery *delivery);
