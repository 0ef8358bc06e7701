/*
 * What a client has been told about one partition of keyed records, and what compaction may
 * therefore have taken from it. Like the ledger, it learns only from responses and files.
 */
#pragma once

#include "tests/sim/checks/ledger.h"
#include "tests/sim/checks/replicas.h"

/* Names a record. Tombstones of one key look alike. */
struct keyed_write {
    uint32_t key;    /* From 1. */
    uint32_t serial; /* 0 for a tombstone. */
};

struct key_fate {
    int64_t end_offset; /* After its last record that is known; or 0. */
    bool is_in_doubt;   /* A write that got no answer may have come later. */
};

/* Zeroed, with a ledger to object through, is empty. */
struct key_ledger {
    struct ledger *ledger;
    bool may_compact;
    bool may_purge; /* Tombstones may go for their age. */

    int64_t acknowledged_end;
    struct {
        ARRAY_OF(struct keyed_write); /* The key is 0 where nothing is known. */
    } by_offset;
    struct {
        ARRAY_OF(struct key_fate);
    } by_key;
};

void key_ledger_deinit(struct key_ledger *keys);

void keyed_write_build(struct batch_builder *builder, struct keyed_write write, size_t padding,
                       int64_t timestamp_ms);

void key_ledger_acknowledge(struct key_ledger *keys, struct keyed_write write, int64_t offset);
void key_ledger_doubt(struct key_ledger *keys, struct keyed_write write);

struct keyed_reading {
    int64_t next_offset;
    size_t surplus; /* Tombstones, and records that a later one replaces. */
};

/* Takes batches that were read from `offset`. What they lack must be compaction's to take. */
struct keyed_reading key_ledger_read(struct key_ledger *keys, int64_t offset, struct bytes batches);

/* Reads all of it. No key may end with an older record than was written for it. */
void key_ledger_audit(struct key_ledger *keys, const struct replica *replica);
