/* One topic's partitions and their leaders, and requests that go to each leader for its share. */
#pragma once

#include "cli/router.h"

struct route_partition {
    int32_t leader;
    bool is_due; /* In a visit: it has not been answered for yet. */
};

/* Its memory is the invocation's. */
struct route {
    struct router *router;
    struct bytes name;
    struct uuid id;
    bool may_create;
    size_t least_count; /* A broker that knows of fewer partitions is behind. */

    struct route_partition *items;
    size_t count;
    bool is_stale;
    bool is_refused;
};

/* The caller has set the router, and the name or the id. Again later, it finds added partitions. */
bool route_load(struct route *route);

/* All of the topic's partitions or, with --partition, that one. */
bool route_choose(struct route *route, struct int32_array *indexes);
struct int32_array route_all(const struct route *route);

/* Fails unless `text` is the number of one of its partitions. */
bool route_parse_index(const struct route *route, struct bytes text, int32_t *index);

struct visit {
    const struct api *api;
    void *context;

    /* The request to one leader. */
    const void *(*ask)(void *context, struct int32_array indexes, struct arena *arena);

    /* Calls route_settle for each partition that it names. False ends the visit at once. */
    bool (*hear)(void *context, const void *response);
};

/* Asks all the leaders side by side, and again about what failed for a passing reason. */
bool route_visit(struct route *route, struct int32_array indexes, const struct visit *visit);

/* Whether that is the success which the partition was due. A lasting error fails the visit. */
bool route_settle(struct route *route, int32_t index, enum kafka_error code, struct bytes message);
