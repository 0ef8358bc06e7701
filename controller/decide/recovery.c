#include "controller/decide/recovery.h"

#include <inttypes.h>

struct tally {
    const struct replica_facts *longest_witness;
    const struct replica_facts *best_replica;
    struct int32_array missing_witnesses;
    int32_t intact_witness_count;
    int64_t high_watermark; /* The highest that any replica knows. */
    bool is_answer_due;     /* A live replica has not answered yet. */
};

/*
 * Witnesses agree on all that is committed, so the longest is complete if any is. Epochs would
 * mislead here: a log can reach a newer epoch and still have lost its tail.
 */
static bool is_longer(const struct log_report *a, const struct log_report *b)
{
    return a->end_offset != b->end_offset ? a->end_offset > b->end_offset
                                          : b->is_damaged && !a->is_damaged;
}

/* Other replicas can have long tails that were never committed, so there the epoch comes first. */
static bool is_more_recent(const struct log_report *a, const struct log_report *b)
{
    return a->last_epoch != b->last_epoch ? a->last_epoch > b->last_epoch : is_longer(a, b);
}

static struct tally count_reports(const struct partition_facts *facts, struct arena *arena)
{
    struct tally tally = {0};
    EACH (replica, facts->replicas) {
        const bool is_witness = brokers_contain(facts->record->witnesses, replica->broker_id);
        const bool is_live = replica->standing == STANDING_LIVE;
        const struct log_report *report = replica->report;
        if (report == NULL || !is_live) {
            tally.is_answer_due |= is_live;
            if (is_witness) {
                brokers_add(&tally.missing_witnesses, replica->broker_id, arena);
            }
            continue;
        }
        tally.high_watermark = MAX(tally.high_watermark, report->high_watermark);
        if (tally.best_replica == NULL || is_more_recent(report, tally.best_replica->report)) {
            tally.best_replica = replica;
        }
        if (is_witness) {
            tally.intact_witness_count += !report->is_damaged;
            if (tally.longest_witness == NULL || is_longer(report, tally.longest_witness->report)) {
                tally.longest_witness = replica;
            }
        }
    }
    return tally;
}

static struct partition_change elect(const struct partition_facts *facts,
                                     const struct replica_facts *winner, enum loss loss,
                                     struct arena *arena)
{
    struct transition to = {.leader = winner->broker_id, .loss = loss};
    brokers_add(&to.isr, winner->broker_id, arena);
    const struct bytes reason = arena_format(
        arena, "broker %d has the %s, which ends at offset %" PRId64 "%s", winner->broker_id,
        loss == LOSS_ACCEPTED ? "best log that is left" : "longest log among the witnesses",
        winner->report->end_offset,
        loss != LOSS_NONE ? "; committed records may have been lost" : "");
    return partition_advance(facts, to, reason, arena);
}

static struct bytes explain_wait(const struct partition_facts *facts, const struct tally *tally,
                                 struct arena *arena)
{
    if (facts->record->is_fresh) {
        const struct bytes replicas = brokers_format(facts->record->replicas, arena);
        return arena_format(arena, "waiting for any of brokers %.*s", BYTES_ARG(replicas));
    }
    if (tally->missing_witnesses.count > 0) {
        const struct bytes missing = brokers_format(tally->missing_witnesses, arena);
        return arena_format(arena,
                            "waiting for brokers %.*s, which may alone hold committed records",
                            BYTES_ARG(missing));
    }
    const struct bytes witnesses = brokers_format(facts->record->witnesses, arena);
    return arena_format(arena,
                        "waiting for an operator: brokers %.*s have all lost records, and "
                        "unclean.leader.election.enable is false",
                        BYTES_ARG(witnesses));
}

struct partition_change decide_recovery(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    const struct tally tally = count_reports(facts, arena);
    const bool is_relaxed = record->durability == DURABILITY_RELAXED || record->is_syncing;
    const bool all_answered = tally.missing_witnesses.count == 0;

    /* A replica that is no witness can still know a high watermark that shows a loss. */
    const bool may_decide = facts->has_waited || (all_answered && !tally.is_answer_due);
    if (may_decide && tally.best_replica != NULL) {
        /* While fewer than min_isr replicas lose data, any min_isr witnesses include a whole log.
         */
        const bool are_enough = tally.intact_witness_count >= (all_answered ? 1 : record->min_isr);
        if (are_enough && tally.longest_witness != NULL &&
            tally.longest_witness->report->end_offset >= tally.high_watermark) {
            return elect(facts, tally.longest_witness, is_relaxed ? LOSS_POSSIBLE : LOSS_NONE,
                         arena);
        }
        if (facts->unclean_election || (is_relaxed && all_answered)) {
            return elect(facts, tally.best_replica, LOSS_ACCEPTED, arena);
        }
    }
    return (struct partition_change){.reason = explain_wait(facts, &tally, arena)};
}
