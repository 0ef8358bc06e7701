/* One replica, as those who write to it and read from it see it. Loop thread only. */
#pragma once

#include "broker/partition/waitlist.h"
#include "storage/log/log.h"

struct partition;

struct log_id partition_id(const struct partition *partition);
struct bytes partition_topic_name(const struct partition *partition);
int32_t partition_leader_epoch(const struct partition *partition);
bool partition_is_leader(const struct partition *partition);

/* The rest is for a partition that leads. */

/* To read from. */
struct log *partition_log(const struct partition *partition);
int64_t partition_high_watermark(const struct partition *partition);

/* The log's end when this leadership began. The high watermark may be stale until it gets there. */
int64_t partition_epoch_start(const struct partition *partition);

/* Wakes `waiter` when the high watermark reaches its offset, or the leadership ends. */
void partition_await(struct partition *partition, struct waiter *waiter);

enum acks {
    ACKS_NONE = 0,
    ACKS_LEADER = 1,
    ACKS_ALL = -1
};

/* Where a batch went, and in which leadership. */
struct append_receipt {
    struct log_id id;
    int32_t leader_epoch;
    int64_t base_offset;
    int64_t end_offset;
};

/*
 * Appends a valid batch. A duplicate of an idempotent one gets its original's offsets. With an
 * error, nothing was appended. A partition that does not lead may be asked too, and refuses.
 */
enum kafka_error partition_append(struct partition *partition, const struct batch *batch,
                                  enum acks acks, struct append_receipt *receipt);

enum commit_status {
    COMMIT_PENDING,
    COMMIT_DONE,    /* The high watermark passed it, in the leadership that appended it. */
    COMMIT_UNKNOWN, /* That leadership has ended. */
};

/* `partition` is what partitions_find gives for the receipt now, so it may be NULL. */
enum commit_status partition_commit_status(const struct partition *partition,
                                           const struct append_receipt *receipt);
