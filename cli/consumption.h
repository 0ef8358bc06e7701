/* Reads a topic, alone or in a group: which partitions, from where, and until when. */
#pragma once

#include "cli/position.h"
#include "protocol/record.h"

struct consumption {
    struct bytes topic;
    struct bytes group; /* Null to read alone. */
    struct position from;
    bool stops_at_end;
    bool reads_committed;
    int64_t records_left;

    /* False ends it, with the router's failure set. Only what has been flushed is committed. */
    bool (*deliver)(void *context, int32_t index, const struct record *record);
    bool (*flush)(void *context);
    void *context;
};

bool consumption_run(const struct consumption *consumption, struct router *router);
