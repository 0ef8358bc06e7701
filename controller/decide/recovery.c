#include "controller/decide/recovery.h"

#include <inttypes.h>

struct tally {
    const struct replica_facts *longest_witness;
    const struct replica_facts *best_replica;
    struct int32_array missing_witnesses;
    struct int32_array missing_replicas; /* Witnesses or not. */
    struct int32_array missing_last_followers;
    int32_t intact_witness_count;
    bool has_intact_last_follower;
    int64_t high_watermark; /* The highest that any replica knows. */
    bool is_answer_due;     /* A live replica has not answered yet. */
    bool is_witness_due;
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
        const bool is_last_follower =
            brokers_contain(facts->record->last_followers, replica->broker_id);
        const bool is_live = replica->standing == STANDING_LIVE;
        const struct log_report *report = replica->report;
        if (report == NULL || !is_live) {
            tally.is_answer_due |= is_live;
            tally.is_witness_due |= is_live && is_witness;
            brokers_add(&tally.missing_replicas, replica->broker_id, arena);
            if (is_witness) {
                brokers_add(&tally.missing_witnesses, replica->broker_id, arena);
            }
            if (is_last_follower) {
                brokers_add(&tally.missing_last_followers, replica->broker_id, arena);
            }
            continue;
        }
        tally.has_intact_last_follower |= is_last_follower && !report->is_damaged;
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

/*
 * A witness can have lost its tail without knowing. Logs that end in the same epoch agree, so a
 * longer one holds all that the witness has, and electing it can only keep more. But one that has
 * missed a deletion would undo it, and had stopped copying by then, so its surplus is uncommitted.
 */
static const struct replica_facts *furthest_beyond(const struct partition_facts *facts,
                                                   const struct replica_facts *witness)
{
    const struct log_report *base = witness->report;
    const struct replica_facts *furthest = witness;
    EACH (replica, facts->replicas) {
        const struct log_report *report = replica->report;
        if (report != NULL && replica->standing == STANDING_LIVE && !report->is_damaged &&
            (report->last_epoch == base->last_epoch || base->end_offset == 0) &&
            report->deleted_end >= base->deleted_end && is_more_recent(report, furthest->report)) {
            furthest = replica;
        }
    }
    return furthest;
}

static const char *merit(const struct partition_facts *facts, const struct replica_facts *winner,
                         enum loss loss)
{
    if (loss == LOSS_ACCEPTED) {
        return "the best log that is left";
    }
    return brokers_contain(facts->record->witnesses, winner->broker_id)
               ? "the longest log among the witnesses"
               : "a longer copy of the witnesses' log";
}

static struct partition_change elect(const struct partition_facts *facts,
                                     const struct replica_facts *winner, enum loss loss,
                                     struct arena *arena)
{
    struct transition to = {.leader = winner->broker_id, .loss = loss};
    brokers_add(&to.isr, winner->broker_id, arena);
    const struct bytes reason =
        arena_format(arena, "broker %d has %s, which ends at offset %" PRId64 "%s",
                     winner->broker_id, merit(facts, winner, loss), winner->report->end_offset,
                     loss != LOSS_NONE ? "; committed records may have been lost" : "");
    return partition_advance(facts, to, reason, arena);
}

static bool may_be_unsynced(const struct partition_record *record)
{
    return record->durability == DURABILITY_RELAXED || record->is_syncing;
}

/* A log can lose its tail and show no trace, so the report of a sole witness must be borne out. */
static bool lacks_second_report(const struct tally *tally)
{
    return tally->missing_last_followers.count > 0 && !tally->has_intact_last_follower;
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
    if (tally->intact_witness_count > 0 && lacks_second_report(tally)) {
        const struct bytes followers = brokers_format(tally->missing_last_followers, arena);
        return arena_format(
            arena, "waiting for brokers %.*s, to check that brokers %.*s have lost no records",
            BYTES_ARG(followers), BYTES_ARG(witnesses));
    }
    const struct bytes missing = brokers_format(tally->missing_replicas, arena);
    if (may_be_unsynced(facts->record)) {
        return arena_format(arena,
                            "waiting for brokers %.*s, which may hold what brokers %.*s have lost",
                            BYTES_ARG(missing), BYTES_ARG(witnesses));
    }
    const struct bytes hope =
        tally->missing_replicas.count > 0 || tally->best_replica == NULL
            ? arena_format(arena, "brokers %.*s may hold them, and have not answered",
                           BYTES_ARG(missing))
            : arena_format(arena, "broker %d has the best log", tally->best_replica->broker_id);
    return arena_format(arena, "waiting for an operator: brokers %.*s have lost records; %.*s",
                        BYTES_ARG(witnesses), BYTES_ARG(hope));
}

static bool are_reports_enough(const struct partition_facts *facts, const struct tally *tally)
{
    const struct partition_record *record = facts->record;

    /* A relaxed topic accepts a loss by itself, so it first hears every replica. */
    if (may_be_unsynced(record) && tally->intact_witness_count == 0) {
        return tally->missing_replicas.count == 0;
    }
    if (tally->missing_witnesses.count == 0) {
        return !lacks_second_report(tally);
    }
    /* While fewer than min_isr replicas lose data, any min_isr witnesses include a whole log. */
    return tally->intact_witness_count >= MAX(record->min_isr, 2);
}

static bool seems_whole(const struct tally *tally)
{
    return tally->longest_witness != NULL && tally->intact_witness_count > 0 &&
           tally->longest_witness->report->end_offset >= tally->high_watermark;
}

static bool is_beyond_repair(const struct partition_facts *facts, const struct log_report *flawed)
{
    EACH (replica, facts->replicas) {
        const struct log_report *report = replica->report;
        if (report != NULL && report != flawed && report->end_offset > flawed->sound_end) {
            return false;
        }
    }
    return flawed->is_flawed;
}

/*
 * No follower could get past a bad batch that only its leader has. If the other witnesses are
 * enough to show that it was never committed, its log counts as lost.
 */
static struct partition_facts without_hopeless_logs(const struct partition_facts *facts,
                                                    struct arena *arena)
{
    struct partition_facts rest = *facts;
    rest.replicas.items = arena_alloc(arena, facts->replicas.count, sizeof(struct replica_facts));
    for (size_t i = 0; i < facts->replicas.count; i++) {
        struct replica_facts *replica = &rest.replicas.items[i];
        *replica = facts->replicas.items[i];
        if (replica->report != NULL && is_beyond_repair(facts, replica->report)) {
            struct log_report *lost = ARENA_NEW(arena, struct log_report);
            *lost = (struct log_report){.high_watermark = replica->report->high_watermark,
                                        .last_epoch = -1,
                                        .is_damaged = true};
            replica->report = lost;
        }
    }
    const struct tally tally = count_reports(&rest, arena);
    return are_reports_enough(&rest, &tally) && seems_whole(&tally) ? rest : *facts;
}

struct partition_change decide_recovery(const struct partition_facts *reported, struct arena *arena)
{
    const struct partition_facts usable = without_hopeless_logs(reported, arena);
    const struct partition_facts *facts = &usable;
    const struct tally tally = count_reports(facts, arena);
    const bool is_relaxed = may_be_unsynced(facts->record);
    const bool all_answered = tally.missing_witnesses.count == 0;

    /* A replica that is no witness can still know a high watermark that shows a loss. */
    const bool may_decide = facts->has_waited || (all_answered && !tally.is_answer_due);
    if (may_decide && tally.best_replica != NULL) {
        const bool are_enough = are_reports_enough(facts, &tally);
        const bool is_whole = seems_whole(&tally);
        const struct replica_facts *winner =
            is_whole ? furthest_beyond(facts, tally.longest_witness) : tally.best_replica;
        if (are_enough && is_whole) {
            struct partition_change change =
                elect(facts, winner, is_relaxed ? LOSS_POSSIBLE : LOSS_NONE, arena);
            if (tally.intact_witness_count == 1) {
                change.next.doubtful_epoch = change.next.leader_epoch;
            }
            return change;
        }
        if ((facts->unclean_election && !tally.is_witness_due) ||
            (is_relaxed && all_answered && are_enough)) {
            return elect(facts, winner, LOSS_ACCEPTED, arena);
        }
    }
    return (struct partition_change){.reason = explain_wait(facts, &tally, arena)};
}
