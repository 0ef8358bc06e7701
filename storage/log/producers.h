/* The last batches of each idempotent producer in a log. A plain value; zeroed is empty. */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "common/map.h"
#include "storage/log/log.h"

/* Of one log. Any client can invent ids, so past this the longest silent tenth is forgotten. */
#define PRODUCERS_MAX 10000

struct producers {
    struct map by_id;
};

void producers_note(struct producers *producers, const struct batch_header *batch, int64_t wall_ms);

/* This is log_check_sequence. */
struct sequence_verdict producers_check(const struct producers *producers,
                                        const struct batch_header *batch);

/* A producer, as of its last batch. */
struct producer_standing {
    int64_t id;
    int16_t epoch;
    int32_t last_sequence;
    int64_t last_timestamp_ms;
};

struct producer_standings {
    struct producer_standing *items;
    size_t count;
};

/* In order of id. */
struct producer_standings producers_list(const struct producers *producers, struct arena *arena);

/*
 * Forgets the batches at or after `offset`. That is exact for a producer that loses at most five,
 * which is all that it can have in flight. One that loses ten or more becomes a new producer.
 */
void producers_cut(struct producers *producers, int64_t offset);

/* Forgets the producers that have appended nothing since `wall_ms`. */
void producers_expire(struct producers *producers, int64_t wall_ms);

struct batch_offsets {
    ARRAY_OF(int64_t); /* Ascending. */
};

/* Fills `offsets`, which is empty, with the base offset of every batch that is remembered. */
void producers_list_batches(const struct producers *producers, struct batch_offsets *offsets);
bool batch_offsets_contain(const struct batch_offsets *offsets, int64_t offset);

void producers_encode(const struct producers *producers, struct buffer *out);
void producers_decode(struct producers *producers, struct cursor *in);
void producers_deinit(struct producers *producers);
