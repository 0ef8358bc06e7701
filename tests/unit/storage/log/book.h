/* All the keyed records that a log was given, to judge what compaction has left of them. */
#pragma once

#include "tests/unit/storage/log/rig.h"

enum {
    BOOK_KEYS = 4096,
    NO_KEY = -1,
};

enum book_role {
    BOOK_PLAIN,
    BOOK_IN_TRANSACTION,
    BOOK_COMMIT,
    BOOK_ABORT,
};

struct book_entry {
    int32_t key;
    bool is_tombstone;
    int64_t timestamp_ms;

    /* Set by book_append. */
    uint64_t value;
    int32_t leader_epoch;
    enum book_role role;
    int64_t producer_id;
};

/* Zeroed is empty. */
struct book {
    ARRAY_OF(struct book_entry); /* By offset. */

    /* Of the next batch. */
    enum codec codec;
    int32_t leader_epoch;
    const struct producer_stamp *producer;
    bool is_transactional;
};

/* Appends one batch. A time of 0 is the present. */
void book_append(struct book *book, struct rig *rig, struct log *log,
                 const struct book_entry *entries, size_t count);

#define BOOK_APPEND(book, rig, log, ...)                                                           \
    book_append(book, rig, log, (struct book_entry[]){__VA_ARGS__},                                \
                sizeof((struct book_entry[]){__VA_ARGS__}) / sizeof(struct book_entry))

/* Appends a marker: BOOK_COMMIT or BOOK_ABORT. */
void book_end(struct book *book, struct rig *rig, struct log *log, struct producer_stamp producer,
              enum book_role outcome);

/*
 * The role of the marker that ends the record there; its own if it is plain, or if there is none.
 */
enum book_role book_outcome(const struct book *book, int64_t offset);

/* What a log holds. */
struct census {
    size_t records;
    size_t tombstones;
    size_t transactional; /* Of the records. */
    size_t markers;
    size_t empty_batches;
    unsigned codecs; /* A bit for each. */
};

/*
 * Reads the whole log, which must not be appended to meanwhile. Fails the test unless its batches
 * are contiguous and have the book's epochs, each record is the book's, and none is missing from
 * the last stable offset on. Before that, a reader of committed records must get no other, the last
 * one of each key, and none of a key whose tombstone has gone. No ended transaction may hold that
 * offset back. False if the process ended.
 */
bool book_check(const struct book *book, struct rig *rig, struct log *log, struct census *census);
