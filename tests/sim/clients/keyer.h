/*
 * A client of one partition of keyed records. One request at a time, it writes values and
 * tombstones, deletes the oldest records, and reads the log from its start again and again.
 */
#pragma once

#include "tests/sim/checks/key_ledger.h"
#include "tests/sim/clients/site.h"

struct keyer_habits {
    int32_t pause_max_ms;
    int32_t padding_max_bytes;
    bool deletes;       /* With DeleteRecords. */
    bool has_retention; /* So the start may move unasked. */
};

struct keyer;

/* Borrows `keys`. */
struct keyer *keyer_open(struct site *site, struct key_ledger *keys, struct keyer_habits habits);
void keyer_close(struct keyer **keyer);

/* From now on it only reads. */
void keyer_finish(struct keyer *keyer);

/* A reading from the start to the high watermark. */
struct sweep {
    int64_t start_offset;
    int64_t end_offset;
    size_t surplus; /* As in keyed_reading. */
};

/* The last that began after keyer_finish, and is complete; or NULL. */
const struct sweep *keyer_final_sweep(const struct keyer *keyer);
