/*
 * What clients have been told about one topic, and the promises that follow from it. Each function
 * that takes a new fact fails the run if it contradicts an earlier one.
 *
 * The ledger learns only from responses, so it shares no state and no reasoning with the brokers.
 */
#pragma once

#include "common/array.h"
#include "protocol/record.h"
#include "tests/sim/sim.h"

/* Names a record, and starts its value. A writer numbers its records to each partition from 0. */
struct mark {
    uint32_t writer; /* 0 for a record that no producer of clients/ made. */
    uint32_t number; /* Then the checksum of its value. */
};

struct ledger {
    struct sim *sim;
    struct string name;
    struct uuid topic_id;
    int32_t partition_count;
    bool has_retention;          /* Old records may go. */
    bool is_compacted;           /* A fetch may skip offsets. */
    bool is_waived;              /* The run goes beyond the promise, so contradictions pass. */
    size_t waived_count;         /* How many have. */
    struct txn_subject *subject; /* NULL unless transactions write to it. */

    struct partition_ledger *partitions;
    struct {
        ARRAY_OF(bool);
    } writer_is_ordered;
};

void ledger_init(struct ledger *ledger, struct sim *sim, struct bytes name, struct uuid topic_id,
                 int32_t partition_count);
void ledger_deinit(struct ledger *ledger);

/* Every writer's records appear at most once. An ordered one's appear in order, with no gap. */
uint32_t ledger_add_writer(struct ledger *ledger, bool is_ordered);

/* Adds a record that carries `mark`, and `padding` more bytes. */
void ledger_build_record(struct batch_builder *builder, struct mark mark, size_t padding,
                         int64_t timestamp_ms);

/* `count` records from `first` on were acknowledged with acks=all. */
void ledger_acknowledge(struct ledger *ledger, int32_t partition, struct mark first, int32_t count,
                        int64_t base_offset);

/* They were refused with an error that means "not written", and will not be sent again. */
void ledger_refuse(struct ledger *ledger, int32_t partition, struct mark first, int32_t count);

/* Takes the records of a fetch from `offset`, and returns the offset after them. */
int64_t ledger_consume(struct ledger *ledger, int32_t partition, int64_t offset,
                       struct bytes records, int64_t high_watermark);

void ledger_see_leader(struct ledger *ledger, int32_t partition, int32_t epoch, int32_t leader);

/* The highest watermark shown so far by the leaders of epochs [first_epoch, last_epoch]. */
int64_t ledger_watermark(const struct ledger *ledger, int32_t partition, int32_t first_epoch,
                         int32_t last_epoch);

/* `floor` is what ledger_watermark gave when the request was sent. */
void ledger_see_watermark(struct ledger *ledger, int32_t partition, int32_t epoch,
                          int64_t watermark, int64_t floor);

/* The offset after the last record that was acknowledged or consumed. */
int64_t ledger_committed_end(const struct ledger *ledger, int32_t partition);

/* The partition holds [start, end) now, and all of that has just been consumed. */
void ledger_settle(struct ledger *ledger, int32_t partition, int64_t start, int64_t end);

/* Fails the run, unless the ledger is waived. */
void ledger_object(struct ledger *ledger, int32_t partition, const char *format, ...)
    PRINTF_LIKE(3);
