/* The control batch that ends a producer's transaction in one partition. */
#pragma once

#include "protocol/batch.h"

#define MARKER_SIZE ((size_t)78)

struct marker {
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t coordinator_epoch;
    int64_t timestamp_ms;
    bool is_commit;
};

/* Writes Kafka's MARKER_SIZE bytes to `out`, which the batch borrows. Its base offset is 0. */
struct batch marker_make(const struct marker *marker, uint8_t *out);

/* False for any other batch, such as a control batch that is empty, unknown or malformed. */
bool marker_read(const struct batch *batch, struct marker *marker);
