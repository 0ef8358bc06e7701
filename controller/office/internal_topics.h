/*
 * Creates the coordinators' topics ahead of need, so that a first group or transaction does not
 * depend on a controller, and gives them the replicas that they lack as the cluster gains brokers.
 */
#pragma once

#include "controller/office/members.h"

#define INTERNAL_TOPIC_COUNT 2

struct internal_topic {
    struct bytes name;
    struct internal_topic_wish wish; /* Of the last broker to open a session. Zeroed before. */
};

struct internal_topics {
    const struct term *term;
    struct internal_topic items[INTERNAL_TOPIC_COUNT];
    struct timer patience;
    bool has_waited;
    bool may_grow; /* To be set when a broker's standing has changed. */
};

void internal_topics_init(struct internal_topics *topics, const struct term *term);
void internal_topics_deinit(struct internal_topics *topics);

/* Whether the topics could be made as a broker wishes. */
bool internal_topics_check(const struct internal_topics *topics,
                           const struct broker_registration_request *registration,
                           struct error *err);

/* A broker has opened a session. Its wishes have been checked. */
void internal_topics_note(struct internal_topics *topics,
                          const struct broker_registration_request *registration);

void internal_topics_plan(struct internal_topics *topics, const struct members *members,
                          struct batch *batch);
