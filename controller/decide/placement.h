/* Which brokers hold a new topic's partitions, or further replicas of an old one's. */
#pragma once

#include "metadata/image.h"

/* A registered broker. */
struct site {
    int32_t broker_id;
    struct bytes rack; /* Brokers without one count as one rack. */
    bool is_live;
    size_t replica_count;
    size_t replicas_max;    /* 0: it states no limit. */
    size_t preferred_count; /* Of partitions whose first replica it is. */
};

struct sites {
    struct site *items;
    size_t count;
};

/*
 * Returns each partition's replicas, the preferred leader first, and adds them to the sites'
 * counts. `factor` is at most the number of sites. The aims, most important first:
 *
 *   1. a partition's replicas are in as many racks as there are;
 *   2. live brokers come before others;
 *   3. the topic's leaders and replicas are spread evenly;
 *   4. so are the cluster's;
 *   5. the partitions that one broker leads fail over to different brokers.
 */
struct int32_array *decide_placement(struct sites sites, size_t partition_count, size_t factor,
                                     struct arena *arena);

/* Likewise for partitions that are added to `topic`, whose present ones count for the third aim. */
struct int32_array *decide_added_placement(struct sites sites, const struct image_topic *topic,
                                           size_t partition_count, size_t factor,
                                           struct arena *arena);

/* `replicas`, and after them live sites until there are `factor` or no more, by the same aims. */
struct int32_array decide_growth(struct sites sites, struct int32_array replicas, size_t factor,
                                 struct arena *arena);
