/* Decompresses the records of a batch, in any of Kafka's codecs. One thread at a time. */
#pragma once

#include "protocol/batch.h"
#include "protocol/kafka_error.h"

/* Decompression contexts and scratch space, kept between batches. */
struct inflater;

/* A batch that would inflate past `limit_bytes` is refused. */
struct inflater *inflater_open(size_t limit_bytes);
void inflater_close(struct inflater **inflater);

/*
 * `*plain` borrows from `inflater` until its next use. Fails with MESSAGE_TOO_LARGE past the limit,
 * and otherwise with INVALID_RECORD. Scratch grows with what comes out, not with what is claimed.
 */
enum kafka_error inflater_run(struct inflater *inflater, enum codec codec, struct bytes compressed,
                              struct bytes *plain);

/* Gives back the scratch space of an unusually large batch. Counts as a use. */
void inflater_trim(struct inflater *inflater);
