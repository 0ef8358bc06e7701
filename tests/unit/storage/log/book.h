/* All the keyed records that a log was given, to judge what compaction has left of them. */
#pragma once

#include "tests/unit/storage/log/rig.h"

enum {
    BOOK_KEYS = 4096,
    NO_KEY = -1,
};

struct book_entry {
    int32_t key;
    bool is_tombstone;
    int64_t timestamp_ms;

    /* Set by book_append. */
    uint64_t value;
    int32_t leader_epoch;
};

/* Zeroed is empty. */
struct book {
    ARRAY_OF(struct book_entry); /* By offset. */

    /* Of the next batch. */
    enum codec codec;
    int32_t leader_epoch;
    const struct producer_stamp *producer;
};

/* Appends one batch. A time of 0 is the present. */
void book_append(struct book *book, struct rig *rig, struct log *log,
                 const struct book_entry *entries, size_t count);

#define BOOK_APPEND(book, rig, log, ...)                                                           \
    book_append(book, rig, log, (struct book_entry[]){__VA_ARGS__},                                \
                sizeof((struct book_entry[]){__VA_ARGS__}) / sizeof(struct book_entry))

/* What a log holds. */
struct census {
    size_t records;
    size_t tombstones;
    size_t empty_batches;
    unsigned codecs; /* A bit for each. */
};

/*
 * Reads the whole log, which must not be appended to meanwhile. Fails the test unless its batches
 * are contiguous and have the book's epochs, each record is the book's, the last one of each key is
 * there, and a key whose tombstone has gone has no record at all. False if the process ended.
 */
bool book_check(const struct book *book, struct rig *rig, struct log *log, struct census *census);
