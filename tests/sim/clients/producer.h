/*
 * A pipelining producer of numbered records. An idempotent one resends each batch until it is
 * acknowledged. Any other sends a batch once, so that every refusal can be held to its word.
 */
#pragma once

#include "tests/sim/checks/ledger.h"
#include "tests/sim/clients/site.h"

struct producer;

struct producer_habits {
    int16_t acks; /* -1 or 1. */
    bool is_idempotent;
    int32_t partition_count; /* It writes to the topic's first so many. */
    int64_t record_limit;    /* It stops when so many are acknowledged. */
    int32_t pause_max_ms;    /* Between bursts. */
    int32_t batch_max_records;
    int32_t padding_max_bytes;
    int32_t timeout_ms;
};

struct producer *producer_open(struct site *site, struct ledger *ledger,
                               struct producer_habits habits);
void producer_close(struct producer **producer);

/* From now on it makes one more batch for each partition, and sees each acknowledged. */
void producer_finish(struct producer *producer);

/* It has reached its limit or has finished, and nothing is outstanding. */
bool producer_is_done(const struct producer *producer);
