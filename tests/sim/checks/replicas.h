/* Compares replicas by their segment files, which it reads with no help from storage/. */
#pragma once

#include "common/array.h"
#include "platform/file.h"
#include "tests/sim/sim.h"

/* A replica's batches, joined in order. */
struct replica {
    const char *holder;
    struct buffer batches;
    int64_t start_offset;
    int64_t end_offset;
};

/* Fails unless the folder's segments hold whole, sound batches with no gap between them. */
void replica_load(struct replica *replica, struct sim *sim, struct dir *data, const char *holder,
                  const char *folder);

/* Fails unless the offsets that both hold have the same epochs and, but for what compaction has
 * removed from either, the same bytes. */
void replica_compare(const struct replica *a, const struct replica *b, struct sim *sim,
                     const char *folder);

void replica_deinit(struct replica *replica);
