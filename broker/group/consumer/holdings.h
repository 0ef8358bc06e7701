/* A set of partitions, in order of topic id and then of index. Zeroed is empty. */
#pragma once

#include "metadata/image.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "protocol/messages/consumer_protocol.h"

struct holding {
    struct uuid topic_id;
    int32_t partition;
    int32_t epoch; /* In which it was given to its member, where that matters. */
};

struct holdings {
    ARRAY_OF(struct holding);
};

/* The topic and the partition, as a map's key. */
static inline struct bytes holding_key(const struct holding *holding)
{
    return bytes_at(holding, offsetof(struct holding, epoch));
}

/* Makes a set of items that were pushed in any order, and perhaps twice. */
void holdings_sort(struct holdings *holdings);

/* NULL if absent. */
const struct holding *holdings_find(const struct holdings *holdings, const struct holding *wanted);

/* These two ignore the epochs. */
bool holdings_equal(const struct holdings *a, const struct holdings *b);
bool holdings_overlap(const struct holdings *a, const struct holdings *b);

/* As the consumer protocol writes them. */
struct holdings holdings_from_ids(struct topic_partitions_array topics);
struct topic_partitions_array holdings_to_ids(const struct holdings *holdings, struct arena *arena);

/* As the classic protocol does. Both leave out topics that are not in the image. */
struct holdings holdings_from_names(struct named_partitions_array topics,
                                    const struct image *image);
struct bytes holdings_to_classic_assignment(const struct holdings *holdings,
                                            const struct image *image, struct arena *arena);
