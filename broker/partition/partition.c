#include "broker/partition/partition_private.h"

struct log_id partition_id(const struct partition *partition)
{
    return (struct log_id){partition->record.topic_id, partition->record.index};
}

struct bytes partition_topic_name(const struct partition *partition)
{
    return string_bytes(partition->topic_name);
}

int32_t partition_leader_epoch(const struct partition *partition)
{
    return partition->record.leader_epoch;
}

const struct partition_record *partition_record(const struct partition *partition)
{
    return &partition->record;
}

const struct topic_settings *partition_settings(const struct partition *partition)
{
    return &partition->settings;
}

bool partition_is_leader(const struct partition *partition)
{
    return partition->role == ROLE_LEADER;
}

bool partition_is_follower(const struct partition *partition)
{
    return partition->role == ROLE_FOLLOWER;
}

void partition_halt(struct partition *partition)
{
    partition->is_halted = true;
    waitlist_drain(&partition->on_watermark);
}

bool partition_is_halted(const struct partition *partition)
{
    return partition->is_halted;
}

struct log *partition_log(const struct partition *partition)
{
    ASSERT(partition->role != ROLE_IDLE);
    return partition->log;
}

void partition_await_log(struct partition *partition, struct waiter *waiter)
{
    waitlist_add(&partition->on_log_change, waiter);
}

int64_t partition_high_watermark(const struct partition *partition)
{
    if (partition_is_leader(partition)) {
        return partition->leadership.rules.high_watermark;
    }
    /* A crash can leave the stored watermark past the end, where other records are now to go. */
    const struct log *log = partition_log(partition);
    return MIN(log_high_watermark(log), log_end_offset(log));
}

int64_t partition_stable_end(const struct partition *partition)
{
    return MIN(log_stable_offset(partition_log(partition)), partition_high_watermark(partition));
}

int64_t partition_readable_end(const struct partition *partition, bool is_committed_only)
{
    return is_committed_only ? partition_stable_end(partition)
                             : partition_high_watermark(partition);
}

int64_t partition_epoch_start(const struct partition *partition)
{
    ASSERT(partition_is_leader(partition));
    return partition->leadership.rules.epoch_start;
}

static void await(struct waitlist *list, int64_t reached, struct waiter *waiter)
{
    waitlist_add(list, waiter);
    waitlist_advance(list, reached);
}

void partition_await(struct partition *partition, struct waiter *waiter)
{
    await(&partition->on_watermark, partition_high_watermark(partition), waiter);
}

void partition_await_append(struct partition *partition, struct waiter *waiter)
{
    ASSERT(partition_is_leader(partition));
    await(&partition->leadership.on_append, partition->leadership.rules.end_offset, waiter);
}

enum commit_status partition_commit_status(const struct partition *partition,
                                           const struct append_receipt *receipt)
{
    if (partition == NULL || !partition_is_leader(partition) ||
        partition->role_epoch != receipt->leader_epoch) {
        return COMMIT_UNKNOWN;
    }
    if (receipt->probe > 0 ? leader_confirmed_probe(&partition->leadership.rules) >= receipt->probe
                           : partition_high_watermark(partition) >= receipt->end_offset) {
        return COMMIT_DONE;
    }
    return partition_is_serving(partition) ? COMMIT_PENDING : COMMIT_UNKNOWN;
}

void partition_await_commit(struct partition *partition, const struct append_receipt *receipt,
                            struct waiter *waiter)
{
    if (receipt->probe > 0) {
        waiter->offset = receipt->probe;
        waitlist_add(&partition->leadership.on_confirmation, waiter);
    } else {
        waiter->offset = receipt->end_offset;
        partition_await(partition, waiter);
    }
}
