#include "broker/partition/position.h"

#include "broker/partition/partition_private.h"

static void describe_log(const struct log *log, struct describe_replica_response *out)
{
    out->has_log = true;
    out->has_disk_failed = log_store_has_failed(log_store_of(log));
    out->is_disk_full = log_store_space(log_store_of(log)).level != SPACE_AMPLE;
    out->is_damaged = log_is_damaged(log);
    out->is_flawed = log_is_flawed(log);
    out->end_offset = log_end_offset(log);
    out->durable_end = log_durable_end(log);
    out->high_watermark = log_high_watermark(log);
    out->last_epoch = log_last_epoch(log);
}

static void describe_followers(const struct leader *rules, struct arena *arena,
                               struct describe_replica_response *out)
{
    for (size_t i = 0; i < rules->follower_count; i++) {
        const struct follower_progress *follower = &rules->followers[i];
        if (follower->has_fetched) {
            *describe_replica_response_follower_array_push(&out->followers, arena) =
                (struct describe_replica_response_follower){follower->broker_id,
                                                            follower->durable_end};
        }
    }
}

void position_describe(const struct partition *partition, struct arena *arena,
                       struct describe_replica_response *out)
{
    out->is_serving = partition_is_serving(partition);
    out->is_halted = partition_is_halted(partition);
    out->has_disk_failed = partition_is_offline(partition);
    if (partition->log != NULL) {
        describe_log(partition->log, out);
    }
    if (partition_is_leader(partition)) {
        describe_followers(&partition->leadership.rules, arena, out);
    }
}
