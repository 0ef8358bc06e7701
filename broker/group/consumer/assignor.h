/*
 * The rules that share out partitions. They know members and topics only by their indexes.
 * A cohort is the members that have one subscription.
 */
#pragma once

#include "protocol/message_array.h"

#define NOBODY (-1)

struct shared_topic {
    struct int32_array cohorts; /* Those that subscribe to it, in order. At least one. */

    /* For each partition: going in, a subscriber that has it now or NOBODY; coming out, its new
     * member. */
    struct int32_array owners;
};

struct share_out {
    struct shared_topic *topics;
    size_t topic_count;
    struct int32_array *cohorts; /* The members of each, in order. At least one. */
    size_t cohort_count;
    size_t member_count;
    struct arena *arena; /* For the assignor's own use. */
};

/*
 * Evens out the members' counts, and moves as few partitions as it can for that. If all subscribe
 * alike, the counts differ by one at most and no move is needless. Otherwise it moves partitions
 * until none has a subscriber with two fewer than its member, for a bounded number of rounds.
 */
void assign_uniformly(const struct share_out *share_out);

/*
 * Gives each topic's subscribers, in their order, a run of its partitions each. So topics with the
 * same subscribers and as many partitions are split alike, which a join of streams needs.
 */
void assign_ranges(const struct share_out *share_out);

/* For qsort and bsearch. */
int compare_indexes(const void *first, const void *second);
