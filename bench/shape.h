/* The shape of a produce workload. */
#pragma once

#include "protocol/batch.h"
#include "tests/client/arguments.h"
#include "tests/client/writes.h"

#define SHAPE_USAGE                                                                                \
    "[partitions=12] [batches=1] [records=1] [size=1024] [connections=1] [in-flight=5]\n"          \
    "    [corpus=FILE [codec=none]]"

struct shape {
    int32_t partition_count;
    int32_t batches_per_request; /* Each for another of the broker's partitions. */
    struct batch_shape batch;
    int32_t connections_per_broker; /* To each broker that leads a partition. */
    int32_t max_in_flight;          /* On each connection. */

    const char *corpus_path; /* If set, values are pieces of that file, and not random. */
    enum codec codec;        /* Needs a corpus. */
};

/* Reads operands like those of SHAPE_USAGE, which shows the defaults. */
bool shape_parse(struct shape *shape, const struct arguments *arguments);
