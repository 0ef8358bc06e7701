/* The APIs that a transaction's coordinator answers, and the one that finds any coordinator. */
#pragma once

#include "broker/group/groups.h"
#include "broker/txn/transactions.h"
#include "net/request.h"
#include "protocol/messages/add_offsets_to_txn.h"
#include "protocol/messages/add_partitions_to_txn.h"
#include "protocol/messages/describe_transactions.h"
#include "protocol/messages/end_txn.h"
#include "protocol/messages/find_coordinator.h"
#include "protocol/messages/init_producer_id.h"
#include "protocol/messages/list_transactions.h"

/* All are borrowed. */
struct txn_access {
    const struct image *image;
    struct cluster *cluster;
    struct groups *groups;
    struct transactions *transactions;
};

enum api_outcome api_find_coordinator(struct txn_access *access, struct request *request,
                                      const struct find_coordinator_request *in,
                                      struct find_coordinator_response *out);

enum api_outcome api_init_producer_id(struct txn_access *access, struct request *request,
                                      const struct init_producer_id_request *in,
                                      struct init_producer_id_response *out);

enum api_outcome api_add_partitions_to_txn(struct txn_access *access, struct request *request,
                                           const struct add_partitions_to_txn_request *in,
                                           struct add_partitions_to_txn_response *out);

enum api_outcome api_add_offsets_to_txn(struct txn_access *access, struct request *request,
                                        const struct add_offsets_to_txn_request *in,
                                        struct add_offsets_to_txn_response *out);

enum api_outcome api_end_txn(struct txn_access *access, struct request *request,
                             const struct end_txn_request *in, struct end_txn_response *out);

enum api_outcome api_list_transactions(struct txn_access *access, struct request *request,
                                       const struct list_transactions_request *in,
                                       struct list_transactions_response *out);

enum api_outcome api_describe_transactions(struct txn_access *access, struct request *request,
                                           const struct describe_transactions_request *in,
                                           struct describe_transactions_response *out);
