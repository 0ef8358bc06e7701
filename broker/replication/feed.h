/*
 * A leader's side of one follower's connection: a stream for each partition, and the fetches that
 * wait for something to send. Work is in proportion to what has changed. Loop thread only.
 */
#pragma once

#include "broker/partition/partitions.h"
#include "broker/replication/throttle.h"
#include "net/request.h"
#include "protocol/internal/replica_fetch.h"

struct feed;

/* Borrows its arguments. All the feeds of a broker draw on the same `allowance`. */
struct feed *feed_open(struct loop *loop, const struct cluster_view *view,
                       struct partitions *partitions, struct allowance *allowance);
void feed_close(struct feed **feed);

/* Takes in the follower's positions, and starts or ends streams to match. */
void feed_take_report(struct feed *feed, const struct replica_fetch_request *report);

/* Required as soon as a partition's role changes, since a stream borrows its partition. */
void feed_end_stream(struct feed *feed, struct partition *partition);

/* Embedded in a parked fetch, which takes `node` off its list with list_remove to stop waiting. */
struct feed_waiter {
    struct list_node node;
    struct task *wake;
};

bool feed_has_news(const struct feed *feed);

/* The waiter that has waited longest is woken, and stays linked, whenever there is news. */
void feed_await(struct feed *feed, struct feed_waiter *waiter);

/* Fills `out`, which must then be sent: the streams move on past what it holds. */
void feed_fill(struct feed *feed, struct request *request, struct replica_fetch_response *out);
