/*
 * How a node shows that it holds the cluster's secret, in the exchange of net/handshake.schema, and
 * what else is derived from a secret. Any thread.
 */
#pragma once

#include "common/cluster_key.h"
#include "common/error.h"

/* The side is part of a proof, so that one cannot be sent back to its maker. */
enum proof_side {
    PROOF_OF_CALLER = 1,
    PROOF_OF_LISTENER = 2,
};

/* What makes a proof good for one connection only. */
struct challenges {
    struct uuid of_caller;
    struct uuid of_listener;

    /* From TLS's exporter, or zeros. Whoever relays between two sessions has two of these. */
    uint8_t channel[32];
};

struct proof {
    uint8_t data[CLUSTER_SECRET_SIZE];
};

static inline struct bytes proof_bytes(const struct proof *proof)
{
    return bytes_at(proof->data, sizeof proof->data);
}

/* HMAC-SHA256. Each use of a secret has its own `label`, so none gives away another. */
struct proof proof_derive(const uint8_t secret[static CLUSTER_SECRET_SIZE], const char *label,
                          struct bytes subject);

/* Takes the same time wherever `offered` is wrong. */
bool proof_matches(struct bytes offered, const struct proof *right);

/* Of the side, the cluster's id and the challenges, under a secret that the key must have. */
struct proof proof_make(const struct cluster_key *key, int32_t secret_number, enum proof_side side,
                        const struct challenges *challenges);

/* Fails, and says why, unless the key has that secret and `offered` was made with it. */
bool proof_check(struct bytes offered, const struct cluster_key *key, int32_t secret_number,
                 enum proof_side side, const struct challenges *challenges, struct error *err);

/* Fails, naming both ids, unless `peer_cluster_id` is the key's. */
bool proof_check_cluster(const struct cluster_key *key, struct uuid peer_cluster_id,
                         struct error *err);

/* Fails, naming both, unless the key has the secret that a peer uses. */
bool proof_check_number(const struct cluster_key *key, int32_t secret_number, struct error *err);

/* How either side explains a wrong proof. */
#define PROOF_MISMATCH "it has this cluster's id, but the wrong secret"

/* And secrets with different numbers. */
#define PROOF_OUTDATED "one of the two has missed a rotation, and needs `ballast secret install`"
#define PROOF_UNKNOWN_SECRET "it lacks the secret that this side uses: " PROOF_OUTDATED
#define PROOF_RETIRED "the secret that it had proved has been retired"

/* No frame of the exchange is longer. */
#define PROOF_FRAME_MAX_SIZE ((size_t)256)
