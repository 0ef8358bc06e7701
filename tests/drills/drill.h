/*
 * A cluster of real daemons under a numbered producer, a live consumer and a prober, and the verbs
 * that scenarios are written in. Each wait has a generous deadline, and fails the drill if it
 * passes.
 *
 * Brokers 1 and 2 each lead a numbered partition, and broker 1 leads the prober's too. Broker 3
 * only follows.
 */
#pragma once

#include "tests/drills/nodes.h"

/* In ms. 0 stands for no target. */
struct drill_targets {
    int64_t failover_ms;
    int64_t client_gap_ms;
};

/* Returns once records flow. Borrows its arguments; `client_settings` are librdkafka's. */
struct drill *drill_open(const char *cluster_script, const char *folder,
                         const struct arguments *arguments, const char *const *client_settings);

/*
 * Stops the clients and the cluster, checks what they hold, and prints the times and the verdict.
 * A missed target is reported, and is no failure.
 */
void drill_close(struct drill **drill, struct drill_targets targets);

struct nodes *drill_nodes(struct drill *drill);

/* The leader of the first numbered partition, and a broker that leads none. */
struct node *drill_leader(struct drill *drill);
struct node *drill_follower(struct drill *drill);

struct node *drill_active_controller(struct drill *drill);

/* `victims` end with NULL. */
void drill_signal(struct drill *drill, struct node *const *victims, int signal_number);

/*
 * Waits until a running controller is in office and new records pass from producer to consumer.
 * The prober's longest gap since drill_signal counts as a failover time.
 */
void drill_await_failover(struct drill *drill);

/* Revives every node, then waits until every ISR is whole and records flow. */
void drill_heal(struct drill *drill);

/* Lets the clients run, and goes on watching. */
void drill_hold(struct drill *drill, int64_t span_ms);

/* The same with no core idle. Fails if a broker is fenced, or if a leader or the controller moves.
 */
void drill_hold_under_pressure(struct drill *drill, int64_t span_ms);
