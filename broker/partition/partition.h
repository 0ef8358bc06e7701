/* One replica, as those who write to it and read from it see it. Loop thread only. */
#pragma once

#include "broker/partition/fetch_report.h"
#include "broker/partition/waitlist.h"
#include "protocol/acks.h"
#include "protocol/internal/cluster_records.h"
#include "storage/log/log.h"

struct partition;

struct log_id partition_id(const struct partition *partition);
struct bytes partition_topic_name(const struct partition *partition);
int32_t partition_leader_epoch(const struct partition *partition);
const struct partition_record *partition_record(const struct partition *partition);
const struct topic_settings *partition_settings(const struct partition *partition);
bool partition_is_leader(const struct partition *partition);
bool partition_is_follower(const struct partition *partition);

/*
 * Whether it leads, and may act on that for clients. A leader that has lost the controllers and
 * its followers too has probably been replaced. It serves again when it hears from either.
 */
bool partition_is_serving(const struct partition *partition);

/*
 * A peer has seen this leader epoch. A leadership of an older one ends, which observers are told.
 */
void partition_note_newer_epoch(struct partition *partition, int32_t leader_epoch);

/* Of a leader, to read from; of a follower, to copy into. */
struct log *partition_log(const struct partition *partition);

/* Wakes `waiter` at the next event that log_watch names. Its offset is not used. */
void partition_await_log(struct partition *partition, struct waiter *waiter);

/* Has the controller stop trusting this replica. Does nothing if it does not trust it now. */
void partition_note_damage(struct partition *partition);

/* A follower keeps records that its leader lacks, and copies nothing for as long as this role
 * lasts. */
void partition_halt(struct partition *partition);
bool partition_is_halted(const struct partition *partition);

/* Of a leader; of a follower, as far as it has heard and its log reaches. */
int64_t partition_high_watermark(const struct partition *partition);

/*
 * The last stable offset: every transaction with a record below it has a committed marker. It
 * uncovers records only when the high watermark moves.
 */
int64_t partition_stable_end(const struct partition *partition);

/* The isolation level of a consumer that reads only that far. */
#define READ_COMMITTED 1

/* How far a consumer may read, at that level or the other. */
int64_t partition_readable_end(const struct partition *partition, bool is_committed_only);

/*
 * Wakes `waiter` when the high watermark reaches its offset, or there is no more hope of that. A
 * follower also wakes it when it may have ceased to serve consumers.
 */
void partition_await(struct partition *partition, struct waiter *waiter);

/* The rest is for a partition that leads. */

/* The log's end when this leadership began. The high watermark may be stale until it gets there. */
int64_t partition_epoch_start(const struct partition *partition);

/* Wakes `waiter` when the end of the log reaches its offset, records are deleted, a probe is made,
 * or the leadership ends. */
void partition_await_append(struct partition *partition, struct waiter *waiter);

/* Whether the high watermark waits for that follower: it is in the ISR, or about to be. */
bool partition_waits_for(const struct partition *partition, int32_t broker_id);

/* Whether it is waited for, or could be elected without a look at its log. */
bool partition_relies_on(const struct partition *partition, int32_t broker_id);

void partition_note_fetch(struct partition *partition, int32_t broker_id,
                          struct fetch_report report);

/* Deletes the records before `offset`, which is not past the high watermark, on every replica. */
void partition_delete_before(struct partition *partition, int64_t offset);

/* Whether that is durable on the whole ISR. If not, `waiter` is woken when it is, or cannot be. */
bool partition_has_deleted(struct partition *partition, int64_t offset, struct waiter *waiter);

/* A follower's stream. Its owner takes `node` off its list when that, or the leadership, ends. */
struct audience {
    struct list_node node;
    const struct instant *heard_at; /* When the last request came on its connection. */
};

void partition_add_audience(struct partition *partition, struct audience *audience);

/* Where a batch went, or which probe was made, and in which leadership. */
struct append_receipt {
    struct log_id id;
    int32_t leader_epoch;
    int64_t base_offset;
    int64_t end_offset;
    bool is_duplicate;
    int64_t probe; /* 0 for a batch. */

    /* The time that the leader gave it, or -1. As in Kafka, a duplicate gets its original's highest
     * timestamp, whoever gave that. */
    int64_t timestamp_ms;
};

/*
 * Appends a valid batch that is in no transaction, under the leader's time if its topic has
 * LogAppendTime. A duplicate of an idempotent one gets its original's offsets. With an error,
 * nothing was appended. A partition that does not lead may be asked too, and refuses.
 */
enum kafka_error partition_append(struct partition *partition, const struct batch *batch,
                                  enum acks acks, struct append_receipt *receipt);

/*
 * Asks the followers whether a serving leader has been replaced unawares. If not, the receipt
 * commits. NOT_ENOUGH_REPLICAS: the ISR is too small to tell.
 */
enum kafka_error partition_probe(struct partition *partition, struct append_receipt *receipt);
int64_t partition_last_probe(const struct partition *partition);

enum commit_status {
    COMMIT_PENDING,
    COMMIT_DONE,    /* The high watermark passed it, in the leadership that appended it. */
    COMMIT_UNKNOWN, /* That leadership has ended, or has stopped serving. */
};

/* `partition` is what partitions_find gives for the receipt now, so it may be NULL. */
enum commit_status partition_commit_status(const struct partition *partition,
                                           const struct append_receipt *receipt);

/* For a receipt that is pending. Wakes `waiter` when it may have ceased to be. */
void partition_await_commit(struct partition *partition, const struct append_receipt *receipt,
                            struct waiter *waiter);
