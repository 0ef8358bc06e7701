/* What a log knows of one producer, and how that judges its next batch. A plain value. */
#pragma once

#include "storage/log/producers.h"

enum {
    /* Clients keep at most this many batches in flight, so they retry no older one. */
    PRODUCER_RETRY_WINDOW = 5,

    /* A cut of all that is in flight then leaves a whole window, and needs no scan of the log. */
    PRODUCER_BATCHES_MAX = 2 * PRODUCER_RETRY_WINDOW,
};

struct sent_batch {
    int64_t base_offset;
    int64_t max_timestamp_ms;
    int32_t span;
    int32_t base_sequence; /* -1 in a coordinator's. */
    int16_t epoch;
};

struct producer {
    int64_t last_append_wall_ms;
    struct producer_phase phase;
    bool has_older; /* Batches before these may have been forgotten. */
    size_t count;
    struct sent_batch batches[PRODUCER_BATCHES_MAX]; /* Oldest first. */
};

/* One of which nothing is known. */
extern const struct producer unknown_producer;

void producer_remember(struct producer *producer, const struct batch_header *batch);

/* Of its last batch or marker; -1 if it has neither. */
int64_t producer_last_offset(const struct producer *producer);

struct sequence_verdict producer_check(const struct producer *producer,
                                       const struct batch_header *batch);
struct marker_verdict producer_check_marker(const struct producer *producer,
                                            const struct marker *marker);
struct producer_standing producer_describe(const struct producer *producer, int64_t id);

void producer_encode(const struct producer *producer, struct buffer *out);
struct producer producer_decode(struct cursor *in);
