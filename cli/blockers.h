/* The transactions that are open in a topic's partitions, and whether anybody will end them. */
#pragma once

#include "cli/transactions.h"
#include "protocol/messages/describe_producers.h"

/* Its memory is the invocation's. */
struct blocker {
    int32_t index;
    struct describe_producers_response_producer producer;
    const struct transaction *owner; /* Of the id that has this producer; or NULL. */
    bool is_hanging;                 /* No coordinator will send a marker for it. */
};

/*
 * Fills `found` with a struct blocker for each transaction that stays open throughout the call, in
 * order of partition and first offset.
 */
bool blockers_gather(struct route *route, struct int32_array indexes, struct map *found);

/* A section with only its heading, and the adding of a row to it. */
struct section blockers_begin_section(void);
void blocker_add_row(const struct blocker *blocker, struct section *section);
