/*
 * Keeps each partition's leader and ISR in line with how its brokers stand, and carries its move
 * on, by asking decide/ whenever an input has changed. A healthy partition costs nothing here.
 *
 * All that it does follows from the state, so a new controller picks up half-done work by looking
 * at every partition once.
 */
#pragma once

#include "controller/office/members.h"

struct elections {
    const struct term *term;
    const struct members *members;
    struct map dockets; /* Of partitions that are due for a decision, or waiting for something. */
    struct list due;
    bool has_reviewed_all;
    struct map inquiries; /* By broker. */
};

void elections_init(struct elections *elections, const struct term *term,
                    const struct members *members);
void elections_deinit(struct elections *elections);

/* A partition's record has been committed or deleted. */
void elections_review(struct elections *elections, struct key partition);

/* The partitions that have a replica on one of these; the first time, all. */
void elections_review_brokers(struct elections *elections, struct int32_array broker_ids);

/* A broker's record has been committed. */
void elections_note_broker(struct elections *elections, int32_t broker_id);

/* Takes the troubles that a heartbeat reports. They are repeated for as long as they last. */
void elections_hear(struct elections *elections, const struct broker_heartbeat_request *heartbeat);

/* Decides what is due, until the batch is full. */
void elections_plan(struct elections *elections, struct batch *batch);

bool elections_are_settled(const struct elections *elections);

/* How the replicas of a partition stand and, if it has no leader, what they say of their logs. */
struct partition_facts elections_facts(const struct elections *elections,
                                       const struct partition_record *record, struct arena *arena);
