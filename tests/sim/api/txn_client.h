/* A transactional producer in a simulated cluster. What these return belongs to the drill. */
#pragma once

#include "protocol/messages/add_partitions_to_txn.h"
#include "protocol/messages/describe_transactions.h"
#include "protocol/messages/end_txn.h"
#include "protocol/messages/init_producer_id.h"
#include "tests/sim/api/asks.h"

#define TXN_CLIENT_TIMEOUT_MS 60000

enum txn_protocol {
    TXN_V1, /* Produce 11 and EndTxn 4. */
    TXN_V2, /* Produce 12 and EndTxn 5. */
};

/* A copy is a zombie: it keeps the epoch and the sequences that it had. */
struct txn_client {
    struct drill *drill;
    struct bytes id;
    enum txn_protocol protocol;
    int32_t timeout_ms;
    struct drill_node *coordinator;
    struct drill_node *avoided; /* A broker, of three, that may not answer or may be out of date. */

    int64_t producer_id;
    int16_t epoch;
    struct txn_sequence {
        struct uuid topic_id;
        int32_t partition;
        int32_t next;
    } sequences[8];
    size_t sequence_count;
};

/* With its coordinator found, and its producer id and epoch. */
struct txn_client txn_client_of(struct drill *drill, const char *id, enum txn_protocol protocol);

/* Waits for a coordinator that is not `avoided` and has loaded the id. */
void txn_find_coordinator(struct txn_client *client);

/*
 * Each of these four sends one request to the coordinator, and takes up any new epoch.
 * txn_init names the client's id and epoch: set both to -1 first to start as a new instance.
 */
enum kafka_error txn_init(struct txn_client *client);
enum kafka_error txn_add(const struct txn_client *client, struct ask partition);
enum kafka_error txn_add_offsets(const struct txn_client *client, const char *group_id);
enum kafka_error txn_end(struct txn_client *client, bool commits);

struct init_producer_id_request *txn_init_request(const struct txn_client *client);
struct add_partitions_to_txn_request *txn_add_request(const struct txn_client *client,
                                                      struct ask partition);
struct end_txn_request *txn_end_request(const struct txn_client *client, bool commits);

/* One transactional batch of `count` records, which uses up their sequence numbers. */
struct produce_request *txn_produce_request(struct txn_client *client, struct ask partition,
                                            int32_t count);
int16_t txn_produce_version(const struct txn_client *client);

/* Sends that to `partition.broker`, and nothing else. A refusal gives the sequence numbers back. */
const struct produce_response_partition *txn_produce(struct txn_client *client,
                                                     struct ask partition, int32_t count);

/* Adds the partition if the protocol needs that, and produces. Fails on any error. */
void txn_write(struct txn_client *client, struct ask partition, int32_t count);

/* Ends the transaction, and waits until its markers have landed. Fails on any error. */
void txn_finish(struct txn_client *client, bool commits);

const struct describe_transactions_response_state *txn_describe(const struct txn_client *client);

/* `state` is as DescribeTransactions names it, such as "CompleteAbort". */
void txn_await_state(const struct txn_client *client, const char *state);

/* Where readers of committed records stop. */
int64_t txn_stable_offset(struct ask partition);
