/*
 * The last batches, the last marker and the open transaction of each idempotent producer in a log.
 * A plain value; zeroed is empty.
 */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "common/map.h"
#include "storage/log/log.h"

/*
 * Of one log. Any client can invent ids, so past this the longest silent tenth is forgotten. Those
 * that have a marker are counted apart, and those with an open transaction not at all.
 */
#define PRODUCERS_MAX 10000

struct producers {
    struct map by_id;
    struct map by_open_offset; /* Those with an open transaction. */
    size_t marked_count;       /* Of the others, those that have a marker. */

    /* Not stored. While it stays the same, no producer's last marker has been forgotten. */
    uint64_t forgotten_marker_count;
};

/* All that a marker changes about its producer. */
struct producer_phase {
    int64_t open_offset; /* Of the first batch of its open transaction; or -1. */
    int16_t open_epoch;

    /* Of its last marker; each -1 or false if it has none. */
    int64_t marker_offset;
    int64_t marker_ms;
    int32_t coordinator_epoch;
    int16_t marker_epoch;
    bool has_committed;
};

void producer_phase_encode(const struct producer_phase *phase, struct buffer *out);
struct producer_phase producer_phase_decode(struct cursor *in);

/* For any batch but a control batch. */
void producers_note(struct producers *producers, const struct batch_header *batch, int64_t wall_ms);

/* Returns the phase that the marker ends. */
struct producer_phase producers_note_marker(struct producers *producers,
                                            const struct marker *marker, int64_t offset,
                                            int64_t wall_ms);

/* Takes back the producer's last marker, given what noting it returned. A cut must follow. */
void producers_undo_marker(struct producers *producers, int64_t id, struct producer_phase ended,
                           int64_t wall_ms);

/* Where the oldest open transaction begins; INT64_MAX if there is none. */
int64_t producers_open_offset(const struct producers *producers);

/* These are log_check_sequence and log_check_marker. */
struct sequence_verdict producers_check(const struct producers *producers,
                                        const struct batch_header *batch);
struct marker_verdict producers_check_marker(const struct producers *producers,
                                             const struct marker *marker);

/* A producer, as of its last batch or marker. */
struct producer_standing {
    int64_t id;
    int16_t epoch;
    int32_t last_sequence; /* -1 if it has none at this epoch. */
    int64_t last_timestamp_ms;
    int64_t transaction_offset; /* Where its open transaction begins; or -1. */

    /* Of its last marker; each -1 or false if it has none. */
    int32_t coordinator_epoch;
    int64_t marker_ms;
    bool has_committed;
};

/* Of an unknown producer, all but the id is -1 or false. */
struct producer_standing producers_find(const struct producers *producers, int64_t id);

struct producer_standings {
    struct producer_standing *items;
    size_t count;
};

/* In order of id. */
struct producer_standings producers_list(const struct producers *producers, struct arena *arena);

/*
 * Forgets the batches at or after `offset`, and the transactions that they began. That is exact for
 * a producer that loses at most five, which is all that it can have in flight. One that loses ten
 * or more may go on with any sequence. The markers from there on must have been taken back.
 */
void producers_cut(struct producers *producers, int64_t offset);

/* Forgets the producers that have appended nothing since `wall_ms`, unless in a transaction. */
void producers_expire(struct producers *producers, int64_t wall_ms);

struct batch_offsets {
    ARRAY_OF(int64_t); /* Ascending. */
};

/* Fills `offsets`, which is empty, with the base offset of every batch and marker remembered. */
void producers_list_batches(const struct producers *producers, struct batch_offsets *offsets);
bool batch_offsets_contain(const struct batch_offsets *offsets, int64_t offset);

void producers_encode(const struct producers *producers, struct buffer *out);
void producers_decode(struct producers *producers, struct cursor *in);
void producers_deinit(struct producers *producers);
