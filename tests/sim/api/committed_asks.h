/* What a partition shows of its transactions, for tests. What these return belongs to the drill. */
#pragma once

#include "protocol/messages/describe_producers.h"
#include "tests/sim/api/txn_client.h"

/* As fetch_from, with read_committed. */
struct fetch_request *committed_from(struct ask ask, int64_t offset);
const struct fetch_response_partition *read_committed(struct ask ask, int64_t offset);

/* The first offsets in its list of aborted transactions, as in "0 7". */
const char *aborted_offsets(struct drill *drill, const struct fetch_response_partition *answer);

/* ListOffsets, with read_committed. */
int64_t ask_committed_offset(struct ask ask, int64_t timestamp_ms);
int64_t ask_stable_offset(struct ask ask);
void await_stable_offset(struct ask ask, int64_t offset);

/* NULL if that replica does not know the client's producer. */
const struct describe_producers_response_producer *ask_producer(struct ask ask,
                                                                const struct txn_client *client);

/* Five brokers, of which three hold the one partition of the coordinators' topic. */
struct apart {
    struct drill *drill;
    struct ask orders;   /* On the other two, at its leader... */
    struct ask follower; /* ...and at its follower. */
};

/* `spec` has the topic's settings. */
struct apart apart_open(const char *spec);

/* Holds back all that the client's coordinator sends to that broker. */
void hold_coordinator(const struct txn_client *client, struct ask ask);
