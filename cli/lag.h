/* How far groups are from the ends of their topics. Each topic is looked up once. */
#pragma once

#include "cli/coordinator.h"
#include "common/map.h"

#define NO_OFFSET (-1)

struct topic_ends {
    struct route route;
    int64_t *ends; /* By partition. NO_OFFSET for one that has no leader. */
    size_t count;
};

struct gauge {
    struct router *router;
    struct map topics; /* Of struct topic_ends. */
};

/* NULL if it fails. The topic is named by `id` or, if that is none, by `name`. */
const struct topic_ends *gauge_topic(struct gauge *gauge, struct uuid id, struct bytes name);
void gauge_deinit(struct gauge *gauge);

int64_t topic_end(const struct topic_ends *topic, int32_t index);

/* NO_OFFSET if either is. */
int64_t lag_between(int64_t committed, int64_t end);

/* NO_OFFSET only if both are. */
int64_t lag_add(int64_t total, int64_t lag);
