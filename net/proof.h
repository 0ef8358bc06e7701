/* How a node shows that it holds the cluster's secret, in the exchange of net/handshake.schema. */
#pragma once

#include "common/cluster_key.h"
#include "common/error.h"

/* The side is part of a proof, so that one cannot be sent back to its maker. */
enum proof_side {
    PROOF_OF_CALLER = 1,
    PROOF_OF_LISTENER = 2,
};

struct challenges {
    struct uuid of_caller;
    struct uuid of_listener;
};

struct proof {
    uint8_t data[32];
};

/* HMAC-SHA256, under the secret, of the side, the cluster's id and both challenges. */
struct proof proof_make(const struct cluster_key *key, enum proof_side side,
                        const struct challenges *challenges);

/* Takes the same time wherever `offered` is wrong. */
bool proof_is_valid(struct bytes offered, const struct cluster_key *key, enum proof_side side,
                    const struct challenges *challenges);

/* Fails, naming both ids, unless `peer_cluster_id` is the key's. */
bool proof_check_cluster(const struct cluster_key *key, struct uuid peer_cluster_id,
                         struct error *err);

/* How either side explains a wrong proof. */
#define PROOF_MISMATCH "it has this cluster's id, but the wrong secret"

/* No frame of the exchange is longer. */
#define PROOF_FRAME_MAX_SIZE ((size_t)256)
