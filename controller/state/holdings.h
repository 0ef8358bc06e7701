/* Which partitions each broker has a replica of, so that its fate costs no look at the others. */
#pragma once

#include "metadata/image.h"

struct broker_load {
    int64_t replica_count;
    int64_t preferred_count; /* Of partitions whose first replica it is. */
};

/* Zeroed is empty. */
struct holdings {
    struct map by_broker;
};

/* Just before `image` takes `next` in place of `old`. A record that is absent has no replicas. */
void holdings_note(struct holdings *holdings, const struct image *image,
                   const struct partition_record *old, const struct partition_record *next);

struct broker_load holdings_load(const struct holdings *holdings, int32_t broker_id);

/* For the caller to free. A partition that left the broker and came back can be in it twice. */
struct partition_list holdings_list(const struct holdings *holdings, const struct image *image,
                                    int32_t broker_id);

void holdings_deinit(struct holdings *holdings);
