/* Kafka's record batch, format 2: the unit that is produced, stored, replicated and fetched. */
#pragma once

#include "common/bytes.h"

#define BATCH_HEADER_SIZE ((size_t)61)

/* The base offset, length and leader epoch: all that a leader stamps. It lies outside the CRC. */
#define BATCH_STAMP_SIZE ((size_t)16)

enum codec {
    CODEC_NONE,
    CODEC_GZIP,
    CODEC_SNAPPY,
    CODEC_LZ4,
    CODEC_ZSTD
};

struct batch_header {
    size_t size; /* Of the whole batch. */
    int64_t base_offset;
    int64_t end_offset; /* One past the last record's. */
    int32_t leader_epoch;
    uint32_t crc;
    enum codec codec;
    bool has_log_append_time;
    bool is_transactional;
    bool is_control;
    int64_t base_timestamp_ms;
    int64_t max_timestamp_ms;
    int64_t producer_id; /* -1 without idempotence. */
    int16_t producer_epoch;
    int32_t base_sequence;
    int32_t record_count;
};

struct batch {
    struct batch_header header;
    struct bytes bytes; /* All `header.size` of them. */
};

enum batch_status {
    BATCH_OK,
    BATCH_SHORT,      /* The bytes end too soon. */
    BATCH_OLD_FORMAT, /* Message format 0 or 1. */
    BATCH_MALFORMED,  /* An impossible length, format, codec or offset range. */
};

/* Needs only the first BATCH_HEADER_SIZE bytes. */
enum batch_status batch_parse_header(struct bytes bytes, struct batch_header *header);

/* Takes the first whole batch off `*rest`, which is unchanged on failure. Checks no CRC. */
enum batch_status batch_take(struct bytes *rest, struct batch *batch);

/* Compaction has taken records from it. Its offsets span what they always did. */
static inline bool batch_is_thinned(const struct batch_header *header)
{
    return header->record_count < header->end_offset - header->base_offset;
}

/*
 * Writes the BATCH_HEADER_SIZE bytes that `batch` has with fewer records, but for length and CRC.
 */
void batch_thin_header(const struct batch *batch, int32_t record_count, int64_t max_timestamp_ms,
                       uint8_t *out);

/*
 * Writes a batch of no records, which takes BATCH_HEADER_SIZE bytes. It has the offsets, leader
 * epoch and producer of `like`, no time, and is no part of a transaction.
 */
struct batch batch_make_empty(const struct batch_header *like, uint8_t *out);

/* A copy that is no part of a transaction. `out` may be the batch's own bytes. */
struct batch batch_as_plain(const struct batch *batch, uint8_t *out);

bool batch_crc_holds(const struct batch *batch);

/* Writes the first BATCH_STAMP_SIZE bytes of the batch that `header` describes. */
void batch_stamp(const struct batch_header *header, uint8_t *out);

/* A copy, in the `batch->header.size` bytes at `out`, whose records all bear the leader's time. */
struct batch batch_with_append_time(const struct batch *batch, int64_t wall_ms, uint8_t *out);
