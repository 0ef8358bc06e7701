/* The clients of a random run, and the topics that come and go under them. */
#pragma once

#include "tests/sim/chaos/plan.h"

struct workload;

/* Creates the lasting topics, and starts their clients. Borrows `plan`. */
/* `guest` is a topic with clients of its own, which is moved like the others; or NULL. */
struct workload *workload_open(const struct plan *plan, struct drill_topic *guest);
void workload_close(struct workload **workload);

/* Makes the next attempt in the life of a passing topic: create, use, delete. Time may pass. */
void workload_churn(struct workload *workload);

/* Asks once to move a partition, which may be moving already, or to cancel that. Time may pass. */
void workload_move(struct workload *workload);

/* A producer quits with batches in flight, and one that no partition knows takes its place. Less
 * often, a transactional one is replaced too. */
void workload_replace_producer(struct workload *workload);

/* In a healed cluster, waits until every client has made progress and has nothing outstanding. */
void workload_finish(struct workload *workload);

/* Asks some broker to keep some replica in some data folder. */
void workload_move_between_folders(struct workload *workload);
