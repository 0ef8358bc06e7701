/* acks=all Produce requests, with no producer id, so that one request can be sent many times. */
#pragma once

#include "protocol/messages/produce.h"
#include "tests/client/topics.h"

#define PRODUCE ((struct dialect){&produce_api, 9})

/* What a request carries to each of its partitions: one batch of incompressible values. */
struct batch_shape {
    int32_t record_count;
    size_t value_size;
};

/* What these return lives in `arena`. */
struct int32_array writes_one_partition(int32_t partition, struct arena *arena);
struct bytes writes_make_value(size_t size, struct arena *arena);
struct produce_request writes_make_request(const struct topic *topic, struct int32_array partitions,
                                           struct batch_shape shape, struct arena *arena);

/* Fails, naming the partition, unless `response` reports success for just what `request` held. */
bool writes_check_response(const struct produce_request *request,
                           const struct produce_response *response, struct error *err);

/*
 * Sends `request` to `broker` and checks the answer. Opens `connection` if it is closed, and closes
 * it if it breaks.
 */
bool writes_try(struct connection *connection, const struct address *broker,
                const struct produce_request *request, struct error *err);
