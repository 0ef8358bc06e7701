/* Compresses the records of a batch, in any of Kafka's codecs. One thread at a time. */
#pragma once

#include "common/buffer.h"
#include "common/settings/topic_settings.h"
#include "protocol/batch.h"

struct compression {
    enum codec codec;

    /* As in Kafka's compression.CODEC.level, and within its range. Zero is the codec's default. */
    int32_t level;
};

/* By the names of a producer's compression.type. False if there is no such codec. */
bool codec_find(const char *name, enum codec *codec);

/* How a topic with these settings stores a batch that came in `codec`. */
struct compression compression_for(const struct compression_settings *settings, enum codec codec);

/* Whether it is no slower than its codec's default level. */
bool compression_is_quick(struct compression compression);

/* Compression contexts, kept between batches. */
struct deflater;

struct deflater *deflater_open(void);
void deflater_close(struct deflater **deflater);

/* Adds `plain` to `out` in a form that every Kafka client reads. CODEC_NONE copies it. */
void deflater_run(struct deflater *deflater, struct compression compression, struct bytes plain,
                  struct buffer *out);

/*
 * Adds a whole batch to `out`: the first BATCH_HEADER_SIZE bytes of `header`, with the codec,
 * length and CRC made right, and then the uncompressed `records`, compressed. Neither may lie in
 * `out`. The result borrows from `out`.
 */
struct batch deflater_pack(struct deflater *deflater, struct compression compression,
                           struct bytes header, struct bytes records, struct buffer *out);
