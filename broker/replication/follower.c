#include "broker/replication/follower.h"

#include <inttypes.h>

#include "broker/partition/rack_reads.h"
#include "broker/replication/divergence.h"

#define NAME_FORMAT "%.*s-%d"
#define NAME_ARG(partition)                                                                        \
    BYTES_ARG(partition_topic_name(partition)), partition_id(partition).index

static struct repair plan_repair(struct partition *partition, struct epoch_end leaders)
{
    const struct log *log = partition_log(partition);
    const int64_t committed_end = partition_high_watermark(partition);
    return divergence_plan_repair(&(struct divergence){
        .leaders = leaders,
        .own_epoch_end = log_epoch_end(log, leaders.epoch).end_offset,
        .own = {log_end_offset(log) > log_first_offset(log) ? log_last_epoch(log) : -1,
                log_end_offset(log)},
        .committed_end = committed_end,
        .committed_epoch =
            committed_end > log_first_offset(log) ? log_epoch_at(log, committed_end - 1) : -1,
        .lossy_epoch = partition_record(partition)->lossy_epoch,
        .doubtful_epoch = partition_record(partition)->doubtful_epoch,
    });
}

/*
 * For before the log gives up offsets that may be committed. False until the leader has said that
 * nothing relies on them. It can remain a suspect witness, so until it has them again it counts as
 * damaged, also after a crash.
 */
static bool begin_giving_up(struct partition *partition,
                            const struct replica_fetch_response_partition *answer)
{
    struct log *log = partition_log(partition);
    if (answer->is_released) {
        log_expect_loss(log, MIN(answer->high_watermark, log_end_offset(log)));
    } else {
        partition_note_damage(partition);
    }
    return answer->is_released;
}

static enum follow_step repair(struct partition *partition, struct epoch_end leaders,
                               const struct replica_fetch_response_partition *answer,
                               struct diag *diag)
{
    struct log *log = partition_log(partition);
    struct repair plan = plan_repair(partition, leaders);
    const int32_t leader = partition_record(partition)->leader;
    if (plan.offset < 0 || (plan.action != REPAIR_RESET && plan.offset >= log_end_offset(log))) {
        return FOLLOW_LATER;
    }
    const int64_t committed_end = MAX(partition_high_watermark(partition), log_first_offset(log));
    if (plan.action != REPAIR_REFUSE && plan.offset < committed_end &&
        !begin_giving_up(partition, answer)) {
        return FOLLOW_WITHDRAW;
    }
    switch (plan.action) {
    case REPAIR_CUT:
        diag_info(diag,
                  NAME_FORMAT ": dropping uncommitted offsets from %" PRId64 " to %" PRId64
                              ", which leader %d does not have",
                  NAME_ARG(partition), plan.offset, log_end_offset(log), leader);
        log_cut(log, plan.offset, false);
        return FOLLOW_RESTART;
    case REPAIR_CUT_ASIDE:
        /* The records that go may be why compaction has removed earlier ones. */
        if (plan.offset < log_high_watermark(log) &&
            log_compaction(log).thinned_end > log_first_offset(log)) {
            plan.offset = MIN(plan.offset, log_first_offset(log));
        }
        diag_warn(diag,
                  NAME_FORMAT ": setting aside offsets from %" PRId64 " to %" PRId64
                              ", which may be committed and which leader %d does not have",
                  NAME_ARG(partition), plan.offset, log_end_offset(log), leader);
        log_cut(log, plan.offset, true);
        return FOLLOW_RESTART;
    case REPAIR_RESET:
        diag_info(diag, NAME_FORMAT ": starting again from offset %" PRId64 ", as leader %d does",
                  NAME_ARG(partition), plan.offset, leader);
        log_reset(log, plan.offset);
        return FOLLOW_RESTART;
    case REPAIR_REFUSE:
        diag_error(diag,
                   NAME_FORMAT ": leader %d lacks committed offsets from %" PRId64 " to %" PRId64
                               "; this replica keeps them and stops following",
                   NAME_ARG(partition), leader, plan.offset, log_high_watermark(log));
        return FOLLOW_HALT;
    }
    UNREACHABLE();
}

/* The leader has all that is committed, in its own compacted form. */
static enum follow_step copy_again(struct partition *partition,
                                   const struct replica_fetch_response_partition *answer,
                                   struct diag *diag)
{
    struct log *log = partition_log(partition);
    const int32_t leader = partition_record(partition)->leader;
    const bool is_all = answer->copy_from < 0;
    if (is_all ? answer->first_offset < 0 : answer->copy_from != log_patch_wanted(log)) {
        return FOLLOW_LATER;
    }
    if (!begin_giving_up(partition, answer)) {
        return FOLLOW_WITHDRAW;
    }
    if (is_all) {
        diag_info(diag,
                  NAME_FORMAT ": copying all of it again, since leader %d has removed tombstones "
                              "that this replica never saw",
                  NAME_ARG(partition), leader);
        log_reset(log, answer->first_offset);
        return FOLLOW_RESTART;
    }
    diag_warn(diag,
              NAME_FORMAT ": setting aside offsets from %" PRId64 " to copy them again, since "
                          "leader %d has no patch for the bad batch there",
              NAME_ARG(partition), answer->copy_from, leader);
    log_cut(log, answer->copy_from, true);
    return FOLLOW_RESTART;
}

/* This log may end among the offsets that the leader has made one empty batch of. */
static void fit_empty_batch(struct batch *batch, int64_t end_offset, uint8_t *data)
{
    struct batch_header header = batch->header;
    if (header.record_count == 0 && header.base_offset < end_offset &&
        end_offset < header.end_offset && batch_crc_holds(batch)) {
        header.base_offset = end_offset;
        header.producer_id = -1;
        *batch = batch_make_empty(&header, data);
    }
}

/* NULL if the batch may be appended. */
static const char *find_fault(const struct partition *partition, const struct batch *batch)
{
    const struct log *log = partition_log(partition);
    if (batch->header.base_offset != log_end_offset(log)) {
        return "does not start at the end of this log";
    }
    if (batch->header.leader_epoch < MAX(log_last_epoch(log), 0) ||
        batch->header.leader_epoch > partition_leader_epoch(partition)) {
        return "has a leader epoch out of order";
    }
    return batch_crc_holds(batch) ? NULL : "fails its CRC";
}

static enum follow_step append(struct partition *partition,
                               const struct replica_fetch_response_partition *answer,
                               struct diag *diag)
{
    struct log *log = partition_log(partition);
    const int64_t known_watermark = partition_high_watermark(partition);
    if (answer->records.bytes.size > 0) {
        log_note_source(log, answer->clean_end);
    }

    /*
     * What is committed already waits for no sync of this replica, so it need not hold up others.
     */
    log_defer_syncs(log, log_end_offset(log) < answer->high_watermark);
    const char *fault = NULL;
    struct batch batch = {0};
    for (struct bytes rest = answer->records.bytes; rest.size > 0 && fault == NULL;) {
        if (batch_take(&rest, &batch) != BATCH_OK) {
            fault = "is malformed";
            break;
        }
        uint8_t fitted[BATCH_HEADER_SIZE];
        fit_empty_batch(&batch, log_end_offset(log), fitted);
        fault = find_fault(partition, &batch);
        if (fault == NULL) {
            log_append(log, &batch);
        }
    }
    log_defer_syncs(log, log_end_offset(log) < answer->high_watermark);
    partition_follow_watermark(
        partition, MAX(known_watermark, MIN(answer->high_watermark, log_end_offset(log))));
    if (answer->deleted_end <= log_high_watermark(log)) {
        log_delete_before(log, answer->deleted_end);
    }
    if (fault == NULL) {
        return FOLLOW_ON;
    }

    diag_warn(diag, NAME_FORMAT ": leader %d sent a batch for offset %" PRId64 " that %s",
              NAME_ARG(partition), partition_record(partition)->leader, log_end_offset(log), fault);
    const int64_t end = log_end_offset(log);
    if (log_first_offset(log) == end && batch.header.base_offset >= 0 &&
        batch.header.base_offset < end && end < batch.header.end_offset) {
        /* An empty log has no epoch to show that it ends in the middle of the leader's batch. */
        if (!begin_giving_up(partition, answer)) {
            return FOLLOW_WITHDRAW;
        }
        log_reset(log, batch.header.base_offset);
    }
    return FOLLOW_LATER;
}

enum follow_step follower_take(struct partition *partition,
                               const struct replica_fetch_response_partition *answer,
                               struct diag *diag)
{
    if (answer->leader_epoch != partition_leader_epoch(partition)) {
        return FOLLOW_LATER;
    }
    if (answer->error_code == KAFKA_OFFSET_OUT_OF_RANGE &&
        answer->first_offset > log_end_offset(partition_log(partition))) {
        return repair(partition, (struct epoch_end){-1, answer->first_offset}, answer, diag);
    }
    if (answer->error_code != KAFKA_NONE) {
        return FOLLOW_LATER;
    }
    if (answer->is_diverged) {
        return repair(partition,
                      (struct epoch_end){answer->diverging_epoch, answer->diverging_end_offset},
                      answer, diag);
    }
    return answer->is_outdated ? copy_again(partition, answer, diag)
                               : append(partition, answer, diag);
}
