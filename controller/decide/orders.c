#include "controller/decide/orders.h"

#include "controller/decide/election.h"
#include "controller/decide/move.h"
#include "controller/decide/new_topic.h"

static struct order_ruling refusal(enum kafka_error error, struct bytes reason)
{
    return (struct order_ruling){.error = error, .change.reason = reason};
}

static enum kafka_error check_target(const struct partition_record *record,
                                     struct int32_array target, bool may_change_factor,
                                     struct sites sites, struct error *err)
{
    if (!replicas_check(target, sites, err)) {
        error_wrap(err, "the new assignment");
        return KAFKA_INVALID_REPLICA_ASSIGNMENT;
    }
    if (!may_change_factor && (int64_t)target.count != partition_factor(record)) {
        error_set(err, "the replication factor would change from %d to %zu",
                  partition_factor(record), target.count);
        return KAFKA_INVALID_REPLICATION_FACTOR;
    }
    size_t added_count = 0;
    EACH (id, target) {
        added_count += !brokers_contain(record->replicas, *id);
    }
    return added_count > 0 ? cluster_check_room(sites, added_count, err) : KAFKA_NONE;
}

struct order_ruling decide_move(const struct partition_record *record, struct int32_array target,
                                bool may_change_factor, struct sites sites, struct arena *arena)
{
    struct error err;
    const enum kafka_error error = check_target(record, target, may_change_factor, sites, &err);
    if (error != KAFKA_NONE) {
        return refusal(error, arena_copy(arena, bytes_of(err.message)));
    }
    EACH (site, sites) {
        site->replica_count += brokers_contain(target, site->broker_id) &&
                               !brokers_contain(record->replicas, site->broker_id);
    }
    return (struct order_ruling){.change = move_aim(record, target, arena)};
}

struct order_ruling decide_cancellation(const struct partition_record *record, struct arena *arena)
{
    if (!partition_is_moving(record)) {
        return refusal(KAFKA_NO_REASSIGNMENT_IN_PROGRESS, BYTES_NULL);
    }
    return (struct order_ruling){.change = move_aim(record, record->former_order, arena)};
}

struct order_ruling decide_preferred_election(const struct partition_facts *facts,
                                              struct arena *arena)
{
    const struct replica_facts *preferred = &facts->replicas.items[0];
    if (preferred->broker_id == facts->record->leader) {
        return refusal(KAFKA_ELECTION_NOT_NEEDED, BYTES_NULL);
    }
    if (!preferred_leader_is_ready(facts)) {
        const bool is_live = preferred->standing == STANDING_LIVE;
        return refusal(KAFKA_PREFERRED_LEADER_NOT_AVAILABLE,
                       arena_format(arena, "broker %d %s", preferred->broker_id,
                                    is_live ? "is not in sync" : preferred->trouble));
    }
    struct partition_facts impatient = *facts;
    impatient.has_waited = true;
    return (struct order_ruling){.change = decide_leadership(&impatient, arena)};
}

struct order_ruling decide_unclean_election(const struct partition_facts *facts,
                                            struct arena *arena)
{
    const struct replica_facts *leader = partition_replica(facts, facts->record->leader);
    if (leader != NULL && leader->standing == STANDING_LIVE) {
        return refusal(KAFKA_ELECTION_NOT_NEEDED, BYTES_NULL);
    }
    struct partition_facts unclean = *facts;
    unclean.unclean_election = true;
    const struct partition_change change = decide_leadership(&unclean, arena);
    if (change.is_needed) {
        /* A silent leader is deposed first, since logs are compared only while none can grow. */
        const bool is_elected = change.next.leader != NO_LEADER;
        return (struct order_ruling){is_elected ? KAFKA_NONE : KAFKA_LEADER_NOT_AVAILABLE, change};
    }
    if (partition_live_among(facts, facts->record->replicas, arena).count == 0) {
        return refusal(KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE, BYTES("none of its replicas is live"));
    }
    return refusal(KAFKA_LEADER_NOT_AVAILABLE, BYTES("its replicas are describing their logs"));
}
