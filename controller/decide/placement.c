#include "controller/decide/placement.h"

#include "common/assert.h"
#include "controller/decide/partition.h"

#define RANK_SIZE 4

/* The lowest wins, compared from the first figure on. */
struct rank {
    size_t figures[RANK_SIZE];
};

/* A site, while one topic is being placed. */
struct candidate {
    struct site *site;
    struct candidate *rack_head; /* The first candidate in its rack. */
    size_t topic_replicas;
    size_t topic_leaders;
    size_t turn; /* How many partitions it was given to lead before the present one. */

    /* For the present partition. */
    bool is_chosen;
    size_t chosen_in_rack; /* Kept by the rack's head. */
};

struct candidates {
    struct candidate *items;
    size_t count;
};

struct contest {
    struct candidate *winner;
    struct rank rank;
};

static void enter(struct contest *contest, struct candidate *candidate, struct rank rank)
{
    size_t i = 0;
    while (i < RANK_SIZE - 1 && rank.figures[i] == contest->rank.figures[i]) {
        i++;
    }
    if (contest->winner == NULL || rank.figures[i] < contest->rank.figures[i]) {
        *contest = (struct contest){candidate, rank};
    }
}

static struct candidate *award_replica(struct contest contest)
{
    ASSERT(contest.winner != NULL);
    contest.winner->topic_replicas++;
    contest.winner->site->replica_count++;
    return contest.winner;
}

static struct candidates list_candidates(struct sites sites, struct arena *arena)
{
    struct candidate *all = arena_alloc(arena, sites.count, sizeof *all);
    for (size_t i = 0; i < sites.count; i++) {
        size_t head = 0;
        while (!bytes_equal(sites.items[head].rack, sites.items[i].rack)) {
            head++;
        }
        all[i] = (struct candidate){.site = &sites.items[i],
                                    .rack_head = &all[head],
                                    .turn = sites.items[i].preferred_count};
    }
    return (struct candidates){all, sites.count};
}

static size_t pick_leader(struct candidates all)
{
    struct contest contest = {0};
    EACH (candidate, all) {
        const struct site *site = candidate->site;
        enter(&contest, candidate,
              (struct rank){{!site->is_live, candidate->topic_leaders, site->preferred_count,
                             site->replica_count}});
    }
    struct candidate *leader = award_replica(contest);
    leader->topic_leaders++;
    leader->site->preferred_count++;
    return (size_t)(leader - all.items);
}

static void choose(struct candidate *candidate)
{
    candidate->is_chosen = true;
    candidate->rack_head->chosen_in_rack++;
}

static const struct site *pick_follower(struct candidates all, size_t leader)
{
    /* Ties go to a different neighbour each time, so that no group of brokers shares everything. */
    const size_t start = leader + 1 + all.items[leader].turn;
    struct contest contest = {0};
    for (size_t distance = 0; distance < all.count; distance++) {
        struct candidate *candidate = &all.items[(start + distance) % all.count];
        if (!candidate->is_chosen) {
            enter(&contest, candidate,
                  (struct rank){{candidate->rack_head->chosen_in_rack, !candidate->site->is_live,
                                 candidate->topic_replicas, candidate->site->replica_count}});
        }
    }
    choose(award_replica(contest));
    return contest.winner->site;
}

static void place_partition(struct candidates all, size_t leader, struct int32_array replicas)
{
    choose(&all.items[leader]);
    for (size_t i = 1; i < replicas.count; i++) {
        pick_follower(all, leader);
    }

    /* The second replica is next in line to lead, so the followers take turns at being it. */
    replicas.items[0] = all.items[leader].site->broker_id;
    size_t slot = all.items[leader].turn++;
    for (size_t distance = 0; distance < all.count; distance++) {
        struct candidate *candidate = &all.items[(leader + distance) % all.count];
        if (candidate->is_chosen && distance > 0 && replicas.count > 1) {
            replicas.items[1 + slot++ % (replicas.count - 1)] = candidate->site->broker_id;
        }
        candidate->is_chosen = false;
        candidate->chosen_in_rack = 0;
    }
}

static struct int32_array *place(struct candidates all, size_t partition_count, size_t factor,
                                 struct arena *arena)
{
    ASSERT(factor >= 1 && factor <= all.count);

    /* All leaders come first, so that the followers can even out what is left. */
    size_t *leaders = arena_alloc(arena, partition_count, sizeof *leaders);
    for (size_t index = 0; index < partition_count; index++) {
        leaders[index] = pick_leader(all);
    }
    struct int32_array *placed = arena_alloc(arena, partition_count, sizeof *placed);
    for (size_t index = 0; index < partition_count; index++) {
        int32_array_alloc(&placed[index], arena, factor);
        place_partition(all, leaders[index], placed[index]);
    }
    return placed;
}

struct int32_array *decide_placement(struct sites sites, size_t partition_count, size_t factor,
                                     struct arena *arena)
{
    return place(list_candidates(sites, arena), partition_count, factor, arena);
}

struct int32_array *decide_added_placement(struct sites sites, const struct image_topic *topic,
                                           size_t partition_count, size_t factor,
                                           struct arena *arena)
{
    const struct candidates all = list_candidates(sites, arena);
    for (int32_t index = 0; index < topic->record.partition_count; index++) {
        const struct int32_array replicas = partition_target(&topic->partitions[index]);
        EACH (candidate, all) {
            candidate->topic_replicas += brokers_contain(replicas, candidate->site->broker_id);
            candidate->topic_leaders += replicas.items[0] == candidate->site->broker_id;
        }
    }
    return place(all, partition_count, factor, arena);
}

struct int32_array decide_growth(struct sites sites, struct int32_array replicas, size_t factor,
                                 struct arena *arena)
{
    if (replicas.count >= factor) {
        return replicas;
    }
    const struct candidates all = list_candidates(sites, arena);
    size_t spare_count = 0;
    EACH (candidate, all) {
        if (brokers_contain(replicas, candidate->site->broker_id)) {
            choose(candidate);
        } else if (candidate->site->is_live) {
            spare_count++;
        } else {
            candidate->is_chosen = true; /* Out of the running, and no credit to its rack. */
        }
    }
    struct int32_array grown = brokers_except(replicas, (struct int32_array){0}, arena);
    for (; grown.count < factor && spare_count > 0; spare_count--) {
        brokers_add(&grown, pick_follower(all, 0)->broker_id, arena);
    }
    return grown;
}
