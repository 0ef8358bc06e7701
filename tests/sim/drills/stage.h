/*
 * The usual cast of a drill, and steps that several drills take. Everything in this folder runs
 * both on the simulator and against real daemons, so a step waits for its own effect. A fixed wait
 * only gives something that must not happen its chance.
 */
#pragma once

#include "protocol/messages/produce.h"
#include "tests/sim/drill/private.h"
#include "tests/unit/harness.h"

#define DRILL_SUITE(name, ...) LOOP_SUITE(name, 3, __VA_ARGS__)

/* Longer than a session and a follower's lag together, on default settings. */
#define STAGE_LULL_MS 4500

/* Settings under which only a follower's lag changes an ISR, and soon. */
#define STAGE_LAG_ONLY                                                                             \
    "broker.session.timeout.ms=20000 broker.heartbeat.interval.ms=100 replica.lag.time.max.ms=300"

struct stage {
    struct drill *drill;
    struct sim *sim;
    struct drill_topic *orders;
    struct drill_node *a; /* Brokers 1, 2 and 3. */
    struct drill_node *b;
    struct drill_node *c;
    struct drill_node *controller; /* The one that was active at the start. */
};

/* Creates `orders` from `spec`, and commits STAGE_RECORDS records. */
#define STAGE_RECORDS 100
struct stage stage_open(struct drill_shape shape, const char *spec);

/* On the default cluster and settings. */
struct stage stage_open_plain(int seed, const char *spec);

/* Faults */

void stage_cut(struct drill_node *a, struct drill_node *b);
void stage_heal(struct drill_node *a, struct drill_node *b);
void stage_hang_disk(struct drill_node *node);
void stage_lose_unsynced(struct drill_node *node);

/* Kills the followers one by one, so that broker 1 is the last in sync. */
void stage_leave_a_alone(const struct stage *stage);

/* Leaves a stopped broker only the first batch of `orders`, so that what remains looks sound. */
void stage_cut_log(struct drill_node *broker);

/* Stops it and cuts its log as an old backup would: nothing in the folder shows the loss. */
void stage_roll_back(struct drill_node *broker);

/*
 * Cuts the power of every node, replaces the disk of `wiped` unless it is NULL, and restarts all.
 */
void stage_blackout(const struct stage *stage, struct drill_node *wiped);

/* Waits */

/* Until some node has written a diagnostic that contains `text`. */
void stage_await_line(const struct stage *stage, const char *text);

/*
 * Until the Metadata of `broker` itself shows that leader, NULL for none, and an ISR of that size.
 */
void stage_await_view(const struct stage *stage, struct drill_node *broker,
                      struct drill_node *leader, size_t isr_size);

/* Until sim_bytes_carried has reached `total`. */
void stage_await_bytes(struct drill_node *from, struct drill_node *to, uint16_t port,
                       uint64_t total);
uint64_t stage_bytes(struct drill_node *from, struct drill_node *to, uint16_t port);

/* Writes of one batch to one broker, with no retry */

struct drill_call *stage_send_write(const struct stage *stage, struct drill_connection *connection,
                                    enum acks acks, int32_t count);

/* KAFKA_NETWORK_EXCEPTION if the connection ended. */
enum kafka_error stage_outcome(struct drill_call *write);

/* With acks=1. If `copier` is not NULL, also waits until that follower has been sent the batch. */
void stage_append(const struct stage *stage, struct drill_node *leader, struct drill_node *copier,
                  int32_t count);

/* Commits one record through an ordinary producer, and reports the time that it took. */
void stage_time_write(const struct stage *stage, const char *what, int64_t target_ms);

/* Where the files of `orders` end on a broker that is down. */
int64_t stage_stored_end(struct drill_node *broker);

/* Returns how many records `ballast log salvage` would then read there. */
int64_t stage_stop_and_salvage(struct drill_node *broker);

/* A numbered producer and a live consumer of `orders` */

struct load {
    struct drill_topic *topic;
    struct producer *producer;
    struct consumer *consumer;
    int64_t goal;
};

/* Returns once records flow. */
struct load load_start(const struct stage *stage);

/* Until more records have been committed, and consumed. */
void load_await_flow(struct load *load);

/* Waits for the flow, and for every record sent to be acknowledged. */
void load_finish(struct load *load);
