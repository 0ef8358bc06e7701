/*
 * A cluster of real daemons under a numbered producer, a live consumer and a prober, and the verbs
 * that scenarios are written in. Each wait has a generous deadline, and fails the drill if it
 * passes.
 *
 * Brokers 1 and 2 each lead a numbered partition, and broker 1 leads the prober's too. Broker 3
 * only follows.
 */
#pragma once

#include "tests/drills/failover/nodes.h"

/* In ms. 0 stands for no target. */
struct trial_targets {
    int64_t failover_ms;
    int64_t client_gap_ms;
};

/* Returns once records flow. Borrows its arguments; `client_settings` are librdkafka's. */
struct trial *trial_open(const char *cluster_script, const char *folder,
                         const struct arguments *arguments, const char *const *client_settings);

/*
 * Stops the clients and the cluster, checks what they hold, and prints the times and the verdict.
 * A missed target is reported, and is no failure.
 */
void trial_close(struct trial **trial, struct trial_targets targets);

struct nodes *trial_nodes(struct trial *trial);

/* The leader of the first numbered partition, and a broker that leads none. */
struct node *trial_leader(struct trial *trial);
struct node *trial_follower(struct trial *trial);

struct node *trial_active_controller(struct trial *trial);

/* `victims` end with NULL. */
void trial_signal(struct trial *trial, struct node *const *victims, int signal_number);

/*
 * Waits until a running controller is in office and new records pass from producer to consumer.
 * The prober's longest gap since trial_signal counts as a failover time.
 */
void trial_await_failover(struct trial *trial);

/* Revives every node, then waits until every ISR is whole and records flow. */
void trial_heal(struct trial *trial);

/* Lets the clients run, and goes on watching. */
void trial_hold(struct trial *trial, int64_t span_ms);

/*
 * The same with no core idle. Fails if a broker is fenced, or if a leader or the controller moves.
 */
void trial_hold_under_pressure(struct trial *trial, int64_t span_ms);
