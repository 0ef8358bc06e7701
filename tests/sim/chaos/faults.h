/* The faults of a random run. Each lasts for a span of its own, so they overlap. */
#pragma once

#include "tests/sim/chaos/plan.h"

struct faults;

/* Draws how likely each kind of fault is in this run; some never come. Borrows `plan`. */
struct faults *faults_open(const struct plan *plan);
void faults_close(struct faults **faults);

/* Starts one fault, if the one it draws stays within the promise. A NULL `target` is drawn too. */
bool faults_inject(struct faults *faults, const struct sim_node *target);

/* Holds back the requests that a broker has just sent to other brokers, or their replies. */
void faults_stall(struct faults *faults, const struct drill_node *broker, enum sim_stall stall,
                  int32_t span_ms);

/* Cuts the power of every node, if that stays within the promise. */
bool faults_black_out(struct faults *faults);

/* In a healed cluster, sets the clocks' rates right, and waits until what the faults destroyed has
 * been made good. */
void faults_await_repairs(struct faults *faults);

/* Ends the faults that are due, and restarts nodes. Call it often. Time may pass. */
void faults_tend(struct faults *faults);
