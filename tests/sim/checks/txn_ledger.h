/*
 * The transactions of a run, and how each one ended. Every answer that shows an outcome is
 * evidence: an acknowledged commit, a record that a reader is given or told to skip, a group's
 * offset. The run fails when two pieces disagree. Like the ledger, it learns only from responses.
 */
#pragma once

#include "common/arena.h"
#include "protocol/messages/fetch.h"
#include "tests/sim/checks/ledger.h"

/* A last stable offset, and what came with it. */
struct stable_sight {
    int64_t start_offset;
    int64_t stable_offset;
    int64_t high_watermark;
};

struct txn_subject_partition {
    struct {
        ARRAY_OF(struct stable_sight);
    } sights;
    int64_t final_start;
};

/* A topic that transactions write to. */
struct txn_subject {
    struct txn_ledger *txns;
    struct ledger *ledger;
    bool is_gone; /* Its deletion has been asked for. */
    struct txn_subject_partition *partitions;
};

/* A transactional id. */
struct txn_author {
    struct bytes name;
    int64_t producer_id;   /* -1 until one is granted. */
    int16_t granted_epoch; /* The highest, which fences all below it. */
    int32_t group;         /* Where its next offsets go, from 1. */
};

enum txn_verdict {
    VERDICT_UNKNOWN,
    VERDICT_COMMITTED,
    VERDICT_ABORTED,
};

struct txn_write {
    struct txn_subject *subject;
    int32_t partition;
    int32_t key;
    int64_t offset; /* -1 until it is acknowledged or read. */
    bool is_in_final_read;
};

struct txn_entry {
    int32_t number; /* Also the offset that it commits for its group. */
    struct txn_author *author;
    int16_t epoch;

    /*
     * Under the older protocol, an EndTxn of an earlier transaction in its epoch may still arrive,
     * and end it at any point. It must not hang, but nothing else is promised.
     */
    bool is_exposed;

    bool is_commit_asked;
    enum txn_verdict verdict;
    const char *evidence;
    int32_t group; /* That has acknowledged its offset, or 0. */
    struct {
        ARRAY_OF(struct txn_write);
    } writes;
};

/* Zeroed, with `sim` set, is empty. It owns all that its functions return. */
struct txn_ledger {
    struct sim *sim;
    struct arena arena;
    int32_t author_count;
    int32_t group_count;
    struct {
        ARRAY_OF(struct txn_subject *);
    } subjects;
    struct {
        ARRAY_OF(struct txn_entry *);
    } entries;
};

void txn_ledger_deinit(struct txn_ledger *txns);

/* Sets `ledger->subject`. Readers that start later may read committed. */
void txn_ledger_enlist(struct txn_ledger *txns, struct ledger *ledger);

/* The first topic that was enlisted, which lasts. The groups' offsets are for its partition 0. */
const struct ledger *txn_ledger_source(const struct txn_ledger *txns);
struct txn_author *txn_ledger_add_author(struct txn_ledger *txns);
struct string txn_ledger_group_id(int32_t group);

/* What producers do and hear */

/* InitProducerId has succeeded. */
void txn_ledger_grant(struct txn_ledger *txns, struct txn_author *author, int64_t producer_id,
                      int16_t epoch);
struct txn_entry *txn_ledger_begin(struct txn_ledger *txns, struct txn_author *author,
                                   int16_t epoch);

/* Adds a write to the transaction, and its record to `builder`. */
void txn_ledger_build_record(struct txn_entry *entry, struct txn_write write,
                             struct batch_builder *builder, int64_t timestamp_ms);

/* The write of that index was acknowledged, or read. */
void txn_ledger_place(struct txn_entry *entry, size_t index, int64_t offset);

/* Just before the first EndTxn that commits. */
void txn_ledger_ask_commit(struct txn_ledger *txns, struct txn_entry *entry);

/* `evidence` is a literal, which completes "it was committed (or aborted), since...". */
void txn_ledger_judge(struct txn_ledger *txns, struct txn_entry *entry, enum txn_verdict verdict,
                      const char *evidence);

/* What readers are told */

/*
 * A stable offset of the group, or -1, from a coordinator that knows of the offsets of every
 * transaction up to `known`.
 */
void txn_ledger_see_offset(struct txn_ledger *txns, int32_t group, int64_t offset, int32_t known);
void txn_ledger_see_stable(struct txn_subject *subject, int32_t partition,
                           struct stable_sight sight);

/* Takes an answer to a read_committed fetch. Returns how many records a consumer would skip. */
size_t txn_ledger_read(struct txn_subject *subject, const struct fetch_response_partition *answer);

/* When no transaction is open, takes all of a partition from `start`, as read_committed answers. */
void txn_ledger_settle(struct txn_subject *subject, int32_t partition, int64_t start,
                       struct fetch_response_partition_array answers);

/* After every partition and group is settled: each committed transaction must have been whole. */
void txn_ledger_audit(const struct txn_ledger *txns);
