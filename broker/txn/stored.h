/* A transactional id's state and partitions, to records and back. */
#pragma once

#include "broker/coordinator/draft.h"
#include "broker/txn/partition_set.h"
#include "broker/txn/rules.h"

#define TXN_PAGE_PARTITIONS 256

/*
 * Holds any change, of the longest id and the widest transaction. It does not follow
 * message.max.bytes, since a transaction whose end could not be stored would stay open for good.
 */
#define TXN_BATCH_MAX_BYTES (1024 * KIB)

/* From what is stored to `next`. */
struct txn_change {
    struct txn_state next;
    bool keeps_partitions;      /* It is the same transaction, and not yet complete. */
    struct partition_set added; /* None of them is among those kept. */
};

/* Adds the change's records as one part. `stored` are the id's partitions before it. */
void txn_change_draft(const struct txn_change *change, struct bytes id,
                      const struct partition_set *stored, struct draft *draft);

/* Adds a record that says nothing, and that compaction removes. */
void txn_draft_blank(struct draft *draft);

/* What one record says. Whatever compaction leaves out, the last of them give the true state. */
struct txn_record {
    struct bytes id; /* Null if the record says nothing. */
    bool has_state;
    struct txn_state state;

    /* For partition_set_overwrite. */
    size_t position;
    struct txn_partition_array partitions;
};

/* `*out` borrows from `record` and from `arena`. */
bool txn_record_read(const struct record *record, struct arena *arena, struct txn_record *out,
                     struct error *err);
