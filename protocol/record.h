/* The records inside a batch: reading, checking and building them. */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "protocol/batch.h"
#include "protocol/inflater.h"

#define NO_TIMESTAMP (-1)

struct record {
    int64_t offset;
    int64_t timestamp_ms;
    struct bytes key;
    struct bytes value;
    struct bytes headers; /* For record_take_header. */
};

struct record_header {
    struct bytes key;
    struct bytes value;
};

struct record_reader {
    struct batch_header header;
    struct cursor cursor;
    int32_t left;
    int64_t next_offset; /* The lowest that the next record may have. */
};

/* The records borrow from `batch`, or from `inflater` until its next use. */
enum kafka_error record_reader_init(struct record_reader *reader, const struct batch *batch,
                                    struct inflater *inflater);

/*
 * False after the last record, and at a malformed one, which sets `reader->cursor.failed`. The
 * offsets that it gives ascend, and lie inside the batch.
 */
bool record_reader_next(struct record_reader *reader, struct record *record);

/* Takes the first header off a record that was read. False if it has none left. */
bool record_take_header(struct record *record, struct record_header *header);

struct batch_verdict {
    enum kafka_error error;
    const char *reason; /* Static text for the client; NULL with no error. */

    /* With no error: the lowest of the records' timestamps, or INT64_MAX if none has one. */
    int64_t min_timestamp_ms;
    bool has_keyless_record;

    /* With no error: decompressed. They borrow from the batch, or from the inflater until its next
     * use. */
    struct bytes records;
};

/*
 * All of Kafka's checks on the bytes that a client produced to one partition: exactly one batch,
 * its CRC, flags and producer fields, and every record. A batch whose maximum timestamp is wrong is
 * corrected in a copy in `arena`; otherwise `*batch` borrows from `produced`.
 */
struct batch_verdict batch_validate(struct bytes produced, struct inflater *inflater,
                                    struct arena *arena, struct batch *batch);

/* The size of the largest of a valid batch's `records`, without its length. */
size_t records_largest(struct bytes records);

/* Builds one uncompressed batch. Zeroed is empty. */
struct batch_builder {
    struct buffer buffer;
    int32_t record_count;
    int64_t base_timestamp_ms;
    int64_t max_timestamp_ms;

    /* What record_put_header has made, for each record that is added. Borrowed. */
    struct bytes headers;
    int32_t header_count;

    bool is_transactional;
};

void record_put_header(struct buffer *headers, struct record_header header);

struct producer_stamp {
    int64_t id;
    int16_t epoch;
    int32_t base_sequence;
};

#define NO_PRODUCER ((struct producer_stamp){-1, -1, -1})

void batch_builder_add(struct batch_builder *builder, int64_t timestamp_ms, struct bytes key,
                       struct bytes value);

/* Needs a record. The batch has base offset 0, and borrows from the builder. */
struct batch batch_builder_finish(struct batch_builder *builder, struct producer_stamp producer);
void batch_builder_deinit(struct batch_builder *builder);
