/*
 * One transactional id at its coordinator: does what rules.h says. Loop thread only.
 *
 * It has one write under way at most, and judges nothing meanwhile. So each ruling rests on all
 * that the log will ever hold before it.
 */
#pragma once

#include "broker/coordinator/shard.h"
#include "broker/txn/call.h"
#include "broker/txn/post/delivery.h"
#include "broker/txn/stored.h"

#define TXN_MAX_CALLS 1024

/* What all the ids of a broker share. The pointers are borrowed. */
struct txn_commons {
    struct loop *loop;
    const struct settings *settings;
    struct cluster *cluster;
    struct post *post;
    size_t id_weight;       /* About the memory that the ids take, without their partitions. */
    size_t partition_count; /* Of all the ids. */
};

/* The ids of one shard. */
struct txn_table {
    struct txn_commons *commons;
    struct shard *shard;
    struct map txns;
};

enum txn_markers {
    TXN_MARKERS_UNSENT,
    TXN_MARKERS_SENT,
    TXN_MARKERS_LANDED,
};

struct txn {
    struct txn_table *table;
    struct string id;

    /* Only txn_apply changes these. */
    struct txn_state stored;
    struct partition_set partitions;

    struct list calls; /* In the order of their coming. */
    struct task step;
    struct instant due; /* When to act unasked. */
    struct timer timer;

    bool has_tried_commit; /* For txn_facts. */
    bool is_writing;
    struct shard_write write;

    enum txn_markers markers;
    struct marker_delivery delivery;
};

/* Finds the id, or makes it a dead one. That lasts until it next has nothing to do. */
struct txn *txn_obtain(struct txn_table *table, struct bytes id);

/* Answers its calls with NOT_COORDINATOR. */
void txn_close(struct txn **txn);

void txn_apply(struct txn *txn, const struct txn_record *record);

/* Its shard has loaded: from now on it sends markers, times out and expires. */
void txn_activate(struct txn *txn);

/* As transactions_ask. */
void txn_take_call(struct txn *txn, struct txn_call *call);

/* What is stored, except that a decision whose markers have landed is complete. */
struct txn_state txn_state(const struct txn *txn);

/* The partitions of its transaction that have no marker yet. */
struct txn_partition_array txn_unmarked_partitions(const struct txn *txn, struct arena *arena);
