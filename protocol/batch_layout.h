/* Where the fields of a batch's header lie. Private to protocol/. */
#pragma once

#include "protocol/batch.h"

enum batch_position {
    BATCH_AT_BASE_OFFSET = 0,
    BATCH_AT_LENGTH = 8, /* Of all that follows it. */
    BATCH_AT_LEADER_EPOCH = 12,
    BATCH_AT_FORMAT = 16, /* The older formats have theirs here too. */
    BATCH_AT_CRC = 17,    /* Of all that follows it. */
    BATCH_AT_ATTRIBUTES = 21,
    BATCH_AT_LAST_OFFSET_DELTA = 23,
    BATCH_AT_BASE_TIMESTAMP = 27,
    BATCH_AT_MAX_TIMESTAMP = 35,
    BATCH_AT_PRODUCER_ID = 43,
    BATCH_AT_PRODUCER_EPOCH = 51,
    BATCH_AT_BASE_SEQUENCE = 53,
    BATCH_AT_RECORD_COUNT = 57,
};

enum batch_attribute {
    BATCH_CODEC_MASK = 0x07,
    BATCH_LOG_APPEND_TIME = 0x08,
    BATCH_TRANSACTIONAL = 0x10,
    BATCH_CONTROL = 0x20,
};

#define BATCH_FORMAT 2

/* Java clients put this in front of their snappy blocks, followed by two 32-bit versions. */
#define XERIAL_MAGIC BYTES("\x82SNAPPY\0")
#define XERIAL_HEADER_SIZE 16

/* Gives the CRC to a batch that is otherwise whole and well formed. The result borrows `data`. */
struct batch batch_seal(uint8_t *data, size_t size);
