/* Reads the records of one topic's partitions, a round of fetches at a time. */
#pragma once

#include "cli/route.h"
#include "protocol/record.h"

struct reader {
    struct route *route;
    struct inflater *inflater;

    /* By partition: the offset to go on from, and the one at which to stop. */
    int64_t *offsets;
    int64_t *ends;

    int64_t records_left;
    bool reads_committed;

    /* False ends the reading, with the router's failure set. */
    bool (*deliver)(void *context, int32_t index, const struct record *record);
    void *context;

    bool is_idle; /* The last round brought nothing. */
    struct int32_array strays;
};

/* Returns soon, with records or without. A partition that has lost its place is moved to the
 * nearest. */
bool reader_read(struct reader *reader, struct int32_array indexes);
