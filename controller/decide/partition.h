/*
 * What every decision about a partition's leader and ISR is made from, and the one function that
 * turns such a decision into the next record. Like all of decide/, it has no side effects.
 */
#pragma once

#include "metadata/topic.h"

#define NO_LEADER (-1)

enum standing {
    STANDING_LIVE,
    STANDING_SILENT,  /* Fenced, but it may well be running and replicating. */
    STANDING_LEAVING, /* In a controlled shutdown. */
    STANDING_GONE,    /* Fenced, and the process is known to have ended. */
};

/* What a replica said of its log while the partition was frozen without a leader. */
struct log_report {
    int64_t end_offset;
    int64_t high_watermark;
    int64_t deleted_end;
    int32_t last_epoch;
    bool is_damaged;
    bool is_flawed; /* It has a bad batch, which starts at `sound_end`. */
    int64_t sound_end;
};

struct replica_facts {
    int32_t broker_id;
    int64_t broker_epoch;
    enum standing standing;
    const char *trouble;     /* Unless it is live: words that follow "broker 1". */
    bool may_have_lost_data; /* It is being replaced by a run that did not follow a clean stop. */
    const struct log_report *report; /* From this run, at this leader epoch; or NULL. */
};

struct partition_facts {
    const struct partition_record *record;
    struct {
        struct replica_facts *items; /* In the order of `record->replicas`. */
        size_t count;
    } replicas;
    bool unclean_election;
    int32_t topic_min_isr; /* As in the topic's record. */

    /*
     * With no leader: no report has come for a while. With one: the preferred leader has been in
     * the ISR for long enough to take over.
     */
    bool has_waited;
};

enum loss {
    LOSS_NONE,
    LOSS_POSSIBLE, /* Followers may be cut below a high watermark that they know. */
    LOSS_ACCEPTED, /* Also, the new leader's log becomes the only witness. */
};

struct transition {
    int32_t leader;
    struct int32_array isr;
    enum loss loss;
    bool ends_fresh;
    bool ends_syncing;
};

struct partition_change {
    bool is_needed;
    struct partition_record next;
    struct bytes reason; /* Without a change, what a partition with no leader is waiting for. */
};

/* NULL unless that broker is a replica. */
const struct replica_facts *partition_replica(const struct partition_facts *facts,
                                              int32_t broker_id);

/* Derives the epochs, the witnesses and the suspects. The result borrows from its arguments. */
struct partition_change partition_advance(const struct partition_facts *facts,
                                          struct transition transition, struct bytes reason,
                                          struct arena *arena);

/* One line for the operator. Null if the leader epoch, the ISR and the assignment stay. */
struct bytes partition_describe_change(struct bytes topic_name, const struct partition_record *old,
                                       const struct partition_change *change, struct arena *arena);

static inline bool partition_is_below_min_isr(const struct partition_record *record)
{
    return (int64_t)record->isr.count < record->min_isr;
}

/* Whether there is nothing to decide about it, for as long as all its replicas are live. */
static inline bool partition_is_at_rest(const struct partition_record *record)
{
    return record->isr.count == record->replicas.count &&
           record->leader == record->replicas.items[0] && !partition_is_moving(record);
}

static inline void brokers_add(struct int32_array *brokers, int32_t broker_id, struct arena *arena)
{
    *int32_array_push(brokers, arena) = broker_id;
}

/* These two keep the order of `brokers`. */
struct int32_array brokers_among(struct int32_array brokers, struct int32_array others,
                                 struct arena *arena);
struct int32_array brokers_except(struct int32_array brokers, struct int32_array others,
                                  struct arena *arena);

/* The live replicas that are in `among`, in order of preference. */
struct int32_array partition_live_among(const struct partition_facts *facts,
                                        struct int32_array among, struct arena *arena);
