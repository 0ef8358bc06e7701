/* Stands in front of a handler of a running node, and counts a visitor's requests in its place. */
#pragma once

#include "net/server.h"

struct sentry {
    struct address visitor;
    size_t reached_count;

    /* Set by sentry_post. */
    struct address listener;
    struct route real;
    void *real_context;
    struct bound_route *post;
};

/*
 * At one route of the two internal listeners that were opened last: false past their last. These
 * are the nodes' own tables, so no API can be left out.
 */
bool sentry_post(struct sentry *sentry, size_t index);
void sentry_withdraw(struct sentry *sentry);
