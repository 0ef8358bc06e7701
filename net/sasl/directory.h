/*
 * Who may log in with a password, and decoys that stand in for those who may not, so that neither a
 * challenge nor the time of an answer shows whether a user exists. Loop thread only.
 */
#pragma once

#include "common/arena.h"
#include "common/scram.h"
#include "metadata/image.h"

struct directory {
    const struct image *image;
    struct scram_digest decoy_key;
};

/* Borrows `image`. All of a cluster's brokers give the same `secret`, and so the same decoys. */
void directory_init(struct directory *directory, const struct image *image, struct bytes secret);
void directory_deinit(struct directory *directory);

/* False while a broker that has just started has yet to be told of the users. */
bool directory_is_ready(const struct directory *directory);

/*
 * If there is none, false, and one that looks real and matches no password. `credential` borrows
 * from `arena`, or from the image until its next change.
 */
bool directory_find(const struct directory *directory, struct bytes user,
                    enum scram_mechanism mechanism, struct arena *arena,
                    struct scram_credential *credential);
