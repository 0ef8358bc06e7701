/*
 * An idempotent producer for one topic. It gathers a batch for each partition, and sends them all.
 */
#pragma once

#include "cli/route.h"
#include "protocol/record.h"

struct writer_options {
    enum codec codec;
    struct bytes headers; /* As in a batch_builder. Borrowed. */
    int32_t header_count;
};

struct writer;

/* NULL if it fails. Partitions that are added later are not used. */
struct writer *writer_open(struct route *route, struct writer_options options);
void writer_close(struct writer **writer);

/* Sends what has been gathered first, if that partition's batch has no room for the record. */
bool writer_add(struct writer *writer, int32_t index, struct bytes key, struct bytes value);

/* Returns once all that was added is acknowledged with acks=all. */
bool writer_flush(struct writer *writer);

int64_t writer_acknowledged(const struct writer *writer);
