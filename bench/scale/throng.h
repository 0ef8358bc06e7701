/* Many consumer groups, each with one committed offset and one member of the consumer protocol. */
#pragma once

#include "bench/scale/pool.h"

struct throng {
    struct pool *pool;
    struct bytes topic; /* Borrowed. It exists. */
    size_t count;
};

/* Each of these returns once every group has done it. */
bool throng_commit(const struct throng *throng, struct error *err);
bool throng_join(const struct throng *throng, struct error *err);
bool throng_fetch_offsets(const struct throng *throng, struct error *err);

/* Fails unless the brokers list as many groups in all. */
bool throng_list(const struct throng *throng, struct error *err);
