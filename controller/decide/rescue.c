#include "controller/decide/rescue.h"

/*
 * Whether a preview shows its log. While there is a leader, the operator asks the replica itself.
 */
static bool is_known(const struct partition_facts *facts, const struct replica_facts *replica)
{
    return replica->standing == STANDING_LIVE &&
           (replica->report != NULL || facts->record->leader != NO_LEADER);
}

struct grounds rescue_grounds(const struct partition_facts *facts, struct arena *arena)
{
    const struct partition_record *record = facts->record;
    struct grounds grounds = {.topic_id = record->topic_id,
                              .index = record->index,
                              .partition_epoch = record->partition_epoch,
                              .leader_epoch = record->leader_epoch};
    EACH (replica, facts->replicas) {
        *int64_array_push(&grounds.reporters, arena) =
            is_known(facts, replica) ? replica->broker_epoch : -1;
    }
    return grounds;
}

static bool grounds_hold(const struct partition_facts *facts, const struct grounds *seen,
                         struct arena *arena)
{
    const struct grounds now = rescue_grounds(facts, arena);
    bool hold = now.partition_epoch == seen->partition_epoch &&
                now.reporters.count == seen->reporters.count;
    for (size_t i = 0; hold && i < now.reporters.count; i++) {
        hold = now.reporters.items[i] == seen->reporters.items[i];
    }
    return hold;
}

/* The order is sent again when its answer is lost. */
static bool is_done(const struct partition_record *record, const struct grounds *seen,
                    int32_t leader)
{
    return record->leader_epoch - 1 == seen->leader_epoch && record->leader == leader &&
           (leader == NO_LEADER || record->lossy_epoch == record->leader_epoch);
}

static struct order_ruling refusal(enum kafka_error error, struct bytes reason)
{
    return (struct order_ruling){.error = error, .change.reason = reason};
}

static struct order_ruling depose(const struct partition_facts *facts, struct arena *arena)
{
    const struct replica_facts *leader = partition_replica(facts, facts->record->leader);
    if (leader == NULL || leader->standing == STANDING_LIVE) {
        return refusal(KAFKA_ELECTION_NOT_NEEDED, BYTES("it has no silent leader"));
    }
    const struct bytes reason = arena_format(arena, "an operator deposed broker %d, which %s",
                                             leader->broker_id, leader->trouble);
    const struct transition to = {.leader = NO_LEADER};
    return (struct order_ruling){.change = partition_advance(facts, to, reason, arena)};
}

static struct order_ruling elect(const struct partition_facts *facts, int32_t leader,
                                 struct arena *arena)
{
    const struct partition_record *record = facts->record;
    const struct replica_facts *chosen = partition_replica(facts, leader);
    if (chosen == NULL || !is_known(facts, chosen)) {
        return refusal(KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE,
                       arena_format(arena, "broker %d is not a replica that answers", leader));
    }
    struct transition to = {.leader = leader, .loss = LOSS_ACCEPTED};
    if (leader == record->leader) {
        to.isr = record->isr;
    } else {
        brokers_add(&to.isr, leader, arena);
    }
    const struct bytes reason = arena_format(
        arena, "an operator chose the log of broker %d; committed records may have been lost",
        leader);
    struct partition_change change = partition_advance(facts, to, reason, arena);

    /* Followers take leave to cut only from an epoch that is newer than their records. */
    change.next.lossy_epoch = change.next.leader_epoch = record->leader_epoch + 1;
    return (struct order_ruling){.change = change};
}

struct order_ruling decide_rescue(const struct partition_facts *facts, const struct grounds *seen,
                                  int32_t leader, struct arena *arena)
{
    if (is_done(facts->record, seen, leader)) {
        return (struct order_ruling){.error = KAFKA_NONE};
    }
    if (!grounds_hold(facts, seen, arena)) {
        return refusal(KAFKA_INVALID_UPDATE_VERSION,
                       BYTES("it has changed since the preview, so nothing was done"));
    }
    return leader == NO_LEADER ? depose(facts, arena) : elect(facts, leader, arena);
}
