/* What transaction coordinators and the leaders of partitions ask of each other. */
#pragma once

#include "broker/txn/post/trays.h"
#include "net/request.h"

enum api_outcome api_txn_post(struct trays *trays, struct request *request,
                              const struct txn_post_request *in, struct txn_post_response *out);
