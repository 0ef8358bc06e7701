/* What the simulated clients share: their machine, the brokers' addresses, and their counts. */
#pragma once

#include "common/map.h"
#include "tests/sim/sim.h"

#define SITE_BROKER_LIMIT 9

/* As Fetch and ListOffsets number them. */
enum isolation {
    ISOLATION_UNCOMMITTED,
    ISOLATION_COMMITTED,
};

struct site_counts {
    uint64_t seconds;
    uint64_t faults;
    uint64_t records_acknowledged;
    uint64_t records_consumed;
    uint64_t records_from_followers;
    uint64_t batches_resent;
    uint64_t batches_out_of_order;
    uint64_t hints_followed;
    uint64_t requests_timed_out;
    uint64_t incremental_fetches;
    uint64_t offsets_not_available;
    uint64_t offsets_out_of_range;
    uint64_t offsets_committed;
    uint64_t deletions_acknowledged;
    uint64_t generations_joined;
    uint64_t epochs_reached;
    uint64_t offsets_deleted;
    uint64_t transactions_committed;
    uint64_t transactions_committed_v2;
    uint64_t transactions_aborted;
    uint64_t transactions_abandoned;
    uint64_t transactions_refused;
    uint64_t transactions_exposed;
    uint64_t zombies_refused;
    uint64_t ends_repeated;
    uint64_t requests_delayed;
    uint64_t offsets_unstable;
    uint64_t records_skipped;
    uint64_t records_skipped_at_followers;
};

struct site {
    struct sim *sim;
    struct loop *loop;
    int32_t broker_count;
    struct address brokers[SITE_BROKER_LIMIT + 1]; /* By id, from 1. */
    uint32_t faulty_disks;    /* A bit for each broker that has had cause for a STORAGE_ERROR. */
    bool has_lost_checkpoint; /* Some broker has. */
    struct map producer_ids;  /* Those granted so far, each pointing at the site. */
    struct site_counts counts;
};

static inline void site_note_producer_id(struct site *site, int64_t id)
{
    if (map_put(&site->producer_ids, bytes_at(&id, sizeof id), site) != NULL) {
        sim_fail(site->sim, "producer id %ld was granted twice", id);
    }
}

/* In [least, most]. */
static inline int32_t site_pick(struct site *site, int32_t least, int32_t most)
{
    return least + (int32_t)sim_random_below(site->sim, (uint64_t)(most - least) + 1);
}

static inline bool site_chance(struct site *site, int32_t percent)
{
    return site_pick(site, 0, 99) < percent;
}

/* One of the arguments, which are numbers. */
#define SITE_CHOOSE(site, ...)                                                                     \
    ((const int32_t[]){__VA_ARGS__})[sim_random_below(                                             \
        (site)->sim, sizeof((const int32_t[]){__VA_ARGS__}) / sizeof(int32_t))]
