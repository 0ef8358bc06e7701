/* Many topics of one size, with factor 3, that are created, written to and deleted together. */
#pragma once

#include "bench/scale/pool.h"
#include "common/map.h"
#include "protocol/messages/metadata.h"

#define METADATA ((struct dialect){&metadata_api, 9})

/* Zeroed has no topics. */
struct flock {
    struct pool *pool;
    struct arena arena;
    struct map topics; /* By name, to an array of what is known of each partition. */
    int32_t partition_count;
    size_t unwritten_count;
};

/* Only names the topics: "loadgen-PID-NAME-N". */
void flock_init(struct flock *flock, struct pool *pool, const char *name, int32_t topic_count,
                int32_t partition_count);
void flock_deinit(struct flock *flock);

/* With `validate_only` the controllers commit an entry, and make nothing. */
bool flock_create(struct flock *flock, bool validate_only, struct error *err);

/*
 * Returns once each partition has acknowledged a new acks=all write. Fails if an offset shows that
 * an earlier one was lost.
 */
bool flock_write(struct flock *flock, struct error *err);

/* Returns once every broker says that each partition has a whole ISR. */
bool flock_await_whole(struct flock *flock, struct error *err);

/* Returns once no broker lists any of the topics. */
bool flock_delete(struct flock *flock, struct error *err);

/* For all the topics of the cluster. */
static inline struct metadata_request metadata_of_all(void)
{
    return (struct metadata_request){.topics.is_null = true};
}
