/*
 * Carries letters between transaction coordinators and the leaders of partitions: question.h one
 * way, delivery.h the other. Loop thread only.
 *
 * A letter is addressed to a partition, and follows its leadership until it has a final answer. So
 * it may arrive more than once, and also after it was cancelled. Those of one turn to one broker
 * share a message, but no letter waits for another's answer.
 */
#pragma once

#include "broker/cluster/cluster.h"

struct post;
struct tray;

/* Borrows `cluster`. */
struct post *post_open(struct cluster *cluster);

/* Every letter has ended or was cancelled. Accepts NULL. */
void post_close(struct post **post);

/* Before the loop runs: where the letters go that this broker sends to itself. */
void post_set_own_tray(struct post *post, struct tray *tray);

const struct cluster *post_cluster(const struct post *post);
