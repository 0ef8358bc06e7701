/* What an operator can ask of one partition: a move, its cancellation, or an election. */
#pragma once

#include "controller/decide/partition.h"
#include "controller/decide/placement.h"

struct order_ruling {
    /* LEADER_NOT_AVAILABLE: the election is under way, and asking again will end it. */
    enum kafka_error error;

    /* An error can come with a change too. Without one, the reason explains the error. */
    struct partition_change change;
};

/* Counts the replicas that it adds in `sites`. */
struct order_ruling decide_move(const struct partition_record *record, struct int32_array target,
                                bool may_change_factor, struct sites sites, struct arena *arena);

struct order_ruling decide_cancellation(const struct partition_record *record, struct arena *arena);

/* These two are for a partition in which decide_leadership has nothing to change. */
struct order_ruling decide_preferred_election(const struct partition_facts *facts,
                                              struct arena *arena);

/* Decides as if the topic allowed unclean elections, and so may lose committed records. */
struct order_ruling decide_unclean_election(const struct partition_facts *facts,
                                            struct arena *arena);
