/*
 * What makes a process a member of a cluster. `ballast format` puts it in each data folder.
 *
 * The secret is replaced in three steps, each of which every node takes before any takes the next.
 * So whatever secret one node calls with, all the others hold.
 */
#pragma once

#include "common/uuid.h"

#define CLUSTER_SECRET_SIZE 32

/* The value is what the spare secret's number differs by. */
enum rotation_stage {
    ROTATION_SWITCHED = -1, /* The last secret is still accepted. */
    ROTATION_SETTLED = 0,
    ROTATION_ANNOUNCED = 1, /* The next secret is accepted already. */
};

struct cluster_key {
    struct uuid cluster_id;
    uint8_t secret[CLUSTER_SECRET_SIZE]; /* The one to call with. */
    int32_t number;                      /* Of that secret. Each rotation adds one. */
    enum rotation_stage stage;
    uint8_t spare[CLUSTER_SECRET_SIZE];

    /* For the salts of users that do not exist. It is never replaced, or they would stand out. */
    struct uuid decoy_seed;
};

/* Whether a key can have these two, which come from outside. */
bool cluster_key_may_be_at(int64_t number, int64_t stage);

/* NULL unless the key has a secret of that number. */
const uint8_t *cluster_key_secret(const struct cluster_key *key, int32_t number);

/* The number of the secret that a rotation is bringing in, or else of the only one. */
static inline int32_t cluster_key_newest(const struct cluster_key *key)
{
    return key->stage == ROTATION_ANNOUNCED ? key->number + 1 : key->number;
}

/* Rises by one with each step of a rotation. */
int64_t cluster_key_progress(int32_t number, enum rotation_stage stage);
bool cluster_key_is_ahead(const struct cluster_key *key, const struct cluster_key *other);

/* Whether both are of one cluster, and have the same secret wherever they have the same number. */
bool cluster_keys_agree(const struct cluster_key *a, const struct cluster_key *b);

/* The first step. It drops any spare secret. */
void cluster_key_announce(struct cluster_key *key, const uint8_t next[static CLUSTER_SECRET_SIZE]);

/* The second step or the third, whichever is due. */
void cluster_key_advance(struct cluster_key *key);

/* Use as `cluster_key_describe(number, stage).text`: "secret 2, with 1 accepted too". */
struct cluster_key_text {
    char text[64];
};

struct cluster_key_text cluster_key_describe(int32_t number, enum rotation_stage stage);
