/*
 * Creates __consumer_offsets ahead of need, so that a first group does not depend on a controller,
 * and gives it the replicas that it lacks as the cluster gains brokers.
 */
#pragma once

#include "controller/office/members.h"

struct offsets_topic {
    const struct term *term;
    struct topic_shape shape; /* Zeroed until a broker has said what it expects. */
    int32_t segment_bytes;
    struct timer patience;
    bool has_waited;

    int32_t full_factor; /* What the last broker to open a session wants, given enough brokers. */
    bool may_grow;       /* To be set when a broker's standing has changed. */
};

void offsets_topic_init(struct offsets_topic *offsets, const struct term *term);
void offsets_topic_deinit(struct offsets_topic *offsets);

/* What a broker expects of the topic, with no more replicas than the cluster was formatted for. */
struct topic_shape offsets_topic_shape(const struct offsets_topic *offsets,
                                       const struct broker_registration_request *registration);

/* A broker has opened a session. Its shape has been checked. */
void offsets_topic_note(struct offsets_topic *offsets,
                        const struct broker_registration_request *registration);

void offsets_topic_plan(struct offsets_topic *offsets, const struct members *members,
                        struct batch *batch);
